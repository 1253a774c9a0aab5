import os

import django
from channels.routing import ProtocolTypeRouter

from config.lean import LeanFirstHandler

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
django.setup(set_prefix=False)

application = ProtocolTypeRouter({"http": LeanFirstHandler("config.urls_lean")})
