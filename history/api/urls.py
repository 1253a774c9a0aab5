from django.urls import path

from history.api import views

# An id is the caller's own and may hold a slash, so the longer routes come first.
urlpatterns = [
    path("sessions/", views.SessionList.as_view()),
    path("sessions/<path:session>/turns/", views.TurnList.as_view()),
    path("sessions/<path:session>/turns/<int:pk>/", views.TurnDetail.as_view()),
    path("sessions/<path:session>/turns/<int:pk>/rating/", views.TurnRating.as_view()),
    path("sessions/<path:session>/uploads/", views.UploadList.as_view()),
    path("sessions/<path:session>/uploads/<int:pk>/", views.UploadDetail.as_view()),
    path("sessions/<path:session>/uploads/<int:pk>/file/", views.UploadFile.as_view()),
    path("sessions/<path:session>/", views.SessionDetail.as_view()),
    path("users/<path:user>/", views.UserDetail.as_view()),
]
