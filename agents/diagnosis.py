"""Tries a chat model as a turn would, and says what is missing."""

import secrets
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from agents.llm.client import complete
from agents.llm.endpoint import Endpoint
from agents.llm.errors import ModelError
from agents.llm.reply import Reply

_TOOL = {
    "type": "function",
    "function": {
        "name": "get_door_code",
        "description": "Returns the door code of a room.",
        "parameters": {
            "type": "object",
            "properties": {"room": {"type": "string"}},
            "required": ["room"],
        },
    },
}


@dataclass(frozen=True)
class Finding:
    check: str
    passed: bool
    remark: str = ""


class _Unheard:
    def say(self, text: str) -> None: ...

    def think(self, text: str) -> None: ...

    def retract(self) -> None: ...


async def diagnose(endpoint: Endpoint) -> AsyncIterator[Finding]:
    async def ask(messages: list[dict[str, Any]], **more: Any) -> Reply:
        cap = min(endpoint.max_tokens, endpoint.context_length // 4)
        request = {"messages": messages, endpoint.cap_field: cap, **more}
        return await complete(endpoint, request, _Unheard())

    check = _("A streamed reply")
    try:
        reply = await ask([{"role": "user", "content": "Say hello in one word."}])
        yield Finding(check, bool(reply.text.strip()), _about_text(reply))
        if reply.splitter.opening_was_missing and not endpoint.thinks_first:
            remark = _("Replies start inside a think block. Set MODEL_THINKS_FIRST=1, or tick it.")
            yield Finding(_("Reasoning kept apart"), False, remark)

        check = _("A tool call")
        messages = [{"role": "user", "content": "Use your tool to get the door code of room B."}]
        reply = await ask(messages, tools=[_TOOL])
        if not reply.calls or reply.calls[0].arguments is None:
            yield Finding(check, False, _tools_advice())
            return
        yield Finding(check, True)

        check = _("An answer from the tool's result")
        code = str(1000 + secrets.randbelow(9000))
        messages.append({"role": "assistant", "content": reply.text, **reply.echo()})
        messages += [{"role": "tool", "tool_call_id": c.id, "content": code} for c in reply.calls]
        reply = await ask(messages, tools=[_TOOL])
        yield Finding(check, bool(reply.text.strip()), _about_text(reply))
    except ModelError as error:
        yield Finding(check, False, f"{_advice(error)} ({error.detail})")


def _about_text(reply: Reply) -> str:
    if reply.text.strip():
        return " ".join(reply.text.split())[:80]
    if reply.finish_reason == "length":
        return _("The reply's limit was spent on reasoning. Raise MODEL_MAX_TOKENS.")
    return _("The model gave an empty answer. Please try again.")


def _tools_advice() -> str:
    return _(
        "The model made no usable tool call. Choose one that supports tools. vLLM needs"
        " --enable-auto-tool-choice and --tool-call-parser; llama.cpp needs --jinja."
    )


def _advice(error: ModelError) -> str:
    detail = error.detail.lower()
    if error.kind == "key":
        return _("The key was not accepted. Check OPENAI_API_KEY, or the key in the admin.")
    if error.kind in ("down", "broken"):
        return _("No usable answer. Check that the server is up, and the URL, often ending in /v1.")
    if "max_completion_tokens" in detail:
        return _("Set MODEL_MAX_TOKENS_FIELD to the name that this model takes.")
    if "reasoning_effort" in detail:
        return _('With tools, this model needs MODEL_EXTRA_BODY={"reasoning_effort": "none"}.')
    if error.kind == "request" and "tool" in detail:
        return _tools_advice()
    if detail.startswith("http 404") or (error.kind == "request" and "model" in detail):
        return _("Check the model id (DEFAULT_MODEL), and the URL, often ending in /v1.")
    if error.kind == "overflow":
        return _("Set MODEL_CONTEXT_LENGTH to the model's real context length.")
    return error.message
