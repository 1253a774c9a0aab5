from django.contrib.auth.views import redirect_to_login
from django.http import HttpResponseBase
from drf_spectacular.views import SpectacularSwaggerView
from rest_framework.exceptions import NotAuthenticated


class ApiDocsView(SpectacularSwaggerView):
    def handle_exception(self, exc: Exception) -> HttpResponseBase:  # type: ignore[override]
        """A browser cannot send a key, so it is asked to log in."""
        if isinstance(exc, NotAuthenticated) and "html" in self.request.headers.get("Accept", ""):
            return redirect_to_login(self.request.get_full_path())
        return super().handle_exception(exc)
