"""The one loop: route, then model and tools in turn until there is an answer."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from access.errors import Refusal
from agents import approval
from agents.llm.calls import ToolCall
from agents.llm.endpoint import Endpoint
from agents.llm.errors import ModelError
from agents.llm.reply import Reply
from agents.model_calls import ModelCalls
from agents.prompt import Prompt, system_message
from agents.templated import answer_without_model, outcome_text
from agents.toolbox import SKILL_RULES, Toolbox
from agents.turn import LiveTurn
from history.prompts import Message, Part
from mcpbridge.envelope import OUTCOME_UNKNOWN, Envelope
from mcpbridge.models import Confirmation


async def answer(turn: LiveTurn) -> None:
    toolbox = await Toolbox.of(turn)
    if asked := await approval.answered_by(turn):
        return await _carry_out(turn, toolbox, asked)
    endpoint = turn.agent.endpoint()
    if turn.agent.uses_skills:
        await toolbox.route()
    if endpoint is None:
        return await answer_without_model(turn, toolbox)
    return await _converse(turn, toolbox, endpoint, [])


async def _converse(
    turn: LiveTurn, toolbox: Toolbox, endpoint: Endpoint, rounds: list[Message]
) -> None:
    agent = turn.agent
    system = system_message(agent.prompt, SKILL_RULES if agent.uses_skills else "")
    prompt = Prompt(system, turn.window, turn.question, rounds)
    model = ModelCalls(turn, endpoint, prompt, toolbox)
    for rounds_left in range(agent.max_rounds, -1, -1):
        reply = await model.ask(may_call=rounds_left > 0)
        if not (reply.calls and rounds_left):
            break
        turn.end_paragraph()
        results = await asyncio.gather(*map(toolbox.run, reply.calls, range(len(reply.calls))))
        if toolbox.proposed:
            proposal, call = toolbox.proposed
            # Some providers refuse a tool result unless the call comes back with its reasoning.
            echo = {**reply.echo(), "tool_calls": [call.as_sent()]}
            return await approval.ask(turn, proposal, {"model": endpoint.label, "echo": echo})
        prompt.rounds += _round(reply.text, reply.echo(), results)
    toolbox.settle_skill()
    return _refuse_unfinished(reply)


def _round(text: str, echo: dict[str, Any], results: Sequence[Envelope]) -> list[Message]:
    answers = (
        Message("tool", [Part(msgspec.json.encode(result).decode())], {"tool_call_id": call["id"]})
        for call, result in zip(echo["tool_calls"], results, strict=True)
    )
    return [Message("assistant", [Part(text)], echo), *answers]


async def _carry_out(turn: LiveTurn, toolbox: Toolbox, asked: Confirmation) -> None:
    """Run the stored call, with no routing, and have the model report it."""
    await toolbox.resume(asked.skill)
    call = ToolCall(asked.pk.hex[:9], asked.tool, [asked.arguments])
    result = None if asked.used_at else await toolbox.run_approved(call, asked.pk)
    if result is None:
        if earlier := await approval.stored_outcome(asked):
            again = _("This request has already been handled.")
            return turn.say(f"{again} {await outcome_text(asked, earlier, toolbox)}")
        return turn.say(_("That request is no longer open, so nothing was done. Please ask again."))

    try:
        endpoint = turn.agent.endpoint()
        if endpoint and result["code"] not in OUTCOME_UNKNOWN:
            saved = json.loads(asked.context)
            same_model = saved.get("model") == endpoint.label
            echo = saved["echo"] if same_model else {"tool_calls": [call.as_sent()]}
            return await _converse(turn, toolbox, endpoint, _round("", echo, [result]))
    except Refusal:
        turn.end_paragraph()  # The action has run, and the customer must hear so whatever failed.
    return turn.say(await outcome_text(asked, result, toolbox))


def _refuse_unfinished(reply: Reply) -> None:
    if reply.calls:
        raise Refusal(_("The agent used all its tool rounds without reaching an answer."))
    if reply.finish_reason == "length":
        raise Refusal(_("The answer was cut off at the model's length limit."))
    if reply.finish_reason == "content_filter":
        raise ModelError("refused")
    if not reply.text.strip():
        raise Refusal(_("The model gave an empty answer. Please try again."))
