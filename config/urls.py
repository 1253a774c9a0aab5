from django.contrib import admin
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView
from rest_framework.routers import SimpleRouter

from desk.api_docs import ApiDocsView
from skills.api.views import SkillViewSet

api = SimpleRouter()
api.register("skills", SkillViewSet)

admin.site.site_header = admin.site.site_title = "skilldesk"
admin.site.site_url = None

urlpatterns = [
    path("", include("desk.chat.urls")),
    path("i18n/", include("django.conf.urls.i18n")),
    path("admin/", admin.site.urls),
    path("api/", include(api.urls)),
    path("api/", include("history.api.urls")),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", ApiDocsView.as_view()),
]
