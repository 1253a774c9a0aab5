from django.core.validators import RegexValidator
from django.utils.translation import gettext_lazy as _

# URLField would refuse a host with no dot, such as a container's name. A password or a query
# is refused, because URLs are shown and stored in the clear.
validate_service_url = RegexValidator(
    r"^https?://[^\s/@?#]+(/[^\s?#]*)?\Z", _("Enter a valid URL.")
)
