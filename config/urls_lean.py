"""Async routes that take a key or are public, and so need no middleware: see config/lean.py."""

from django.urls import path

from agents.views import chat_stream
from desk.health import health, ready

urlpatterns = [
    path("chat/stream", chat_stream),
    path("agents/<slug:agent>/chat/stream", chat_stream),
    path("health", health),
    path("ready", ready),
]
