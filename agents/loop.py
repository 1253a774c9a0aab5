"""The one loop: route, then model and tools in turn until there is an answer."""

import asyncio
import json
import logging
from collections.abc import Sequence
from typing import Any

import msgspec
from django.utils import translation
from django.utils.translation import gettext as _

from access.errors import Refusal
from agents import approval, memory, skill_reading
from agents.language import language_of
from agents.llm.calls import ToolCall
from agents.llm.endpoint import Endpoint
from agents.model_calls import ModelCalls, refuse_unfinished
from agents.models import Strategy
from agents.prompt import Prompt
from agents.reflection import Reflection
from agents.research import chart_tools
from agents.templated import answer_without_model, needs_a_model, outcome_text, outcome_unknown_text
from agents.toolbox import PUT_OFF, Toolbox
from agents.turn import LiveTurn
from history.prompts import Message, Part
from mcpbridge.envelope import NO_ANSWER, OK, Envelope
from mcpbridge.models import Confirmation

logger = logging.getLogger(__name__)

NO_ROUNDS_LEFT = "No more tools can be called. Answer from what you have, and say what is missing."
# Their results tell a model nothing, so one that answered as it called them has no more to say.
AFTERTHOUGHTS = ("bio", "chart", chart_tools.HOSTED_CHART)


async def answer(turn: LiveTurn) -> None:
    toolbox = await Toolbox.of(turn)
    if asked := await approval.answered_by(turn):
        return await _carry_out(turn, toolbox, asked)
    if decision := turn.ask.decision:
        cancelled = _("Cancelled. Nothing was done.")
        return turn.say(_no_longer_open() if decision.approved else cancelled)
    endpoint = turn.agent.endpoint()
    if turn.agent.strategy == Strategy.REFLECTION:
        if endpoint is None:
            raise needs_a_model()
        return await Reflection(turn, endpoint).run()
    if turn.agent.uses_skills:
        await toolbox.shelf.route()
    if endpoint is None:
        return await answer_without_model(turn, toolbox)
    return await _converse(turn, toolbox, endpoint, [])


async def _converse(
    turn: LiveTurn, toolbox: Toolbox, endpoint: Endpoint, rounds: list[Message], done: str = ""
) -> None:
    """`done` words the outcome of an action that `rounds` holds."""
    agent = turn.agent
    notes = await memory.recall(turn) if "bio" in agent.tools else ""
    rules = skill_reading.RULES if agent.uses_skills else ""
    prompt = Prompt.of(turn, agent.prompt, rules, memory=notes)
    prompt.rounds = rounds
    model = ModelCalls(turn, endpoint, prompt, toolbox)
    has_answered = False
    for rounds_left in range(agent.max_rounds, -1, -1):
        reply = await model.ask(may_call=rounds_left > 0)
        if not (reply.calls and rounds_left):
            break
        turn.end_paragraph()
        results = await asyncio.gather(*map(toolbox.run, reply.calls, range(len(reply.calls))))
        if toolbox.proposed:
            proposal, call = toolbox.proposed
            # Some providers refuse a tool result unless the call comes back with its reasoning.
            echo = {**reply.echo(), "tool_calls": [c.as_sent() for c in (call, *toolbox.put_off)]}
            if done:  # Or the next question would look as if the yes had been missed.
                turn.say(done)
            return await approval.ask(turn, proposal, {"model": endpoint.label, "echo": echo})
        has_answered = bool(reply.text.strip()) and all(
            call.name in AFTERTHOUGHTS and result["code"] == OK
            for call, result in zip(reply.calls, results, strict=True)
        )
        if rounds_left == 1:
            results[-1] = {**results[-1], "rounds": NO_ROUNDS_LEFT}
        prompt.rounds += _round(reply.text, reply.echo(), results)
    if reply.calls and prompt.rounds:  # Ollama, for one, ignores tool_choice.
        turn.end_paragraph()
        reply = await ModelCalls(turn, endpoint, prompt.with_results_as_text()).ask()
    toolbox.shelf.settle()
    refuse_unfinished(reply, may_be_empty=has_answered)
    return chart_tools.show_if_none_is_placed(turn)


def _round(text: str, echo: dict[str, Any], results: Sequence[Envelope]) -> list[Message]:
    answers = (
        Message("tool", [Part(msgspec.json.encode(result).decode())], {"tool_call_id": call["id"]})
        for call, result in zip(echo["tool_calls"], results, strict=True)
    )
    return [Message("assistant", [Part(text)], echo), *answers]


async def _carry_out(turn: LiveTurn, toolbox: Toolbox, asked: Confirmation) -> None:
    """Run the stored call, with no routing, and have the model report it.

    From the moment that it may have started, every way out tells the customer where it stands.
    """
    translation.activate(language_of(asked.turn.question if asked.turn else ""))
    has_its_skill = not asked.skill or await toolbox.shelf.resume(asked.skill)
    call = ToolCall(asked.pk.hex[:9], asked.tool, [asked.arguments])
    standing = outcome_unknown_text()
    try:
        result = (
            await toolbox.run_approved(call, asked.pk) if asked.is_open and has_its_skill else None
        )
        if result is None:
            standing = await _why_nothing_ran(asked, toolbox)
        else:
            standing = await outcome_text(asked, result, toolbox)
            endpoint = turn.agent.endpoint()
            # A model would take no answer for a failure, where the action may have gone through.
            if endpoint and result["code"] not in NO_ANSWER:
                saved = json.loads(asked.context)
                same_model = saved.get("model") == endpoint.label
                echo = saved["echo"] if same_model else {"tool_calls": [call.as_sent()]}
                results = [result] + [PUT_OFF] * (len(echo["tool_calls"]) - 1)
                return await _converse(turn, toolbox, endpoint, _round("", echo, results), standing)
    except (Refusal, asyncio.CancelledError):
        pass
    except Exception:
        logger.exception("Turn %s failed after its action was approved.", turn.id)
    turn.end_paragraph()
    return turn.say(standing)


async def _why_nothing_ran(asked: Confirmation, toolbox: Toolbox) -> str:
    if earlier := await approval.stored_outcome(asked):
        again = _("This request has already been handled.")
        return f"{again} {await outcome_text(asked, earlier, toolbox)}"
    return _no_longer_open()


def _no_longer_open() -> str:
    return _("That request is no longer open, so nothing was done. Please ask again.")
