from django.contrib import admin

from desk.admin import inbox, skills
from desk.logins import SlowedLoginForm

__all__ = ["inbox", "skills"]

admin.site.login_form = SlowedLoginForm
