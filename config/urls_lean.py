"""Async routes that take a key or are public, and so need no middleware: see config/lean.py."""

from django.urls import path

from agents.wires import charts, generate, genos, openai
from desk.health import health, ready
from desk.metrics import metrics

urlpatterns = [
    path("chat/stream", genos.chat_stream),
    path("agents/<slug:agent>/chat/stream", genos.chat_stream),
    path("chat", genos.chat),
    path("agents/<slug:agent>/chat", genos.chat),
    path("api/gateway/workflow/<workflow>/run/v2", genos.run_workflow),
    path("api/gateway/workflow/<workflow>/healthcheck", health),
    path("v1/chat/completions", openai.chat_completions),
    path("v1/models", openai.models),
    path("v1/models/<name>", openai.models),
    path("generate", generate.generate),
    path("charts/<token>", charts.chart),
    path("health", health),
    path("ready", ready),
    path("metrics", metrics),
]
