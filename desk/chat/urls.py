from django.urls import path

from desk.chat import views

app_name = "chat"
urlpatterns = [
    path("", views.chat_page, name="page"),
    path("live/", views.live_page, name="live"),
    path("page/sessions/", views.session_list),
    path("page/welcome/", views.welcome),
    path("page/live/", views.recent_turns),
    path("page/turns/", views.turn_list),
    path("page/turns/<int:pk>/", views.one_turn),
    path("page/turns/<int:pk>/details/", views.turn_details),
]
