"""Answers that no model writes: a skill's reply template, filled with what its tools returned."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.utils.translation import gettext as _

from access.errors import Refusal
from agents import approval
from agents.llm.calls import ToolCall
from agents.toolbox import Toolbox
from agents.turn import LiveTurn
from mcpbridge.envelope import OK, OUTCOME_UNKNOWN, Envelope
from mcpbridge.models import Confirmation
from skills.hooks import script
from skills.hooks.sandbox import HookFailed
from skills.hooks.standard import outcome_of
from skills.models import SkillVersion
from skills.replies import labelled, reply_for, templates
from skills.tools import Tool


def _how_to_add() -> str:
    return _(
        "An administrator can add one by setting OPENAI_BASE_URL, OPENAI_API_KEY and DEFAULT_MODEL,"
        " or OPENROUTER_API_KEY."
    )


def needs_a_model() -> Refusal:
    message = _("This agent needs a language model, and none is configured.")
    return Refusal(f"{message} {_how_to_add()}")


def runs_without_model(skill: SkillVersion, tools: Mapping[str, Tool]) -> bool:
    """Only a model fills in arguments. Leaving out an optional one would answer another thing."""
    needed = [tools.get(name) for name in skill.required_tools]
    return all(tool and not tool.parameters["properties"] for tool in needed)


async def answer_without_model(turn: LiveTurn, toolbox: Toolbox) -> None:
    if not turn.agent.uses_skills:
        raise needs_a_model()
    skill = toolbox.shelf.claimed
    if skill is None:
        return turn.say(_("No skill fits this message. Please try other words."))

    turn.follow_skill(skill.name)
    message = _("This is a job for the skill %(name)s, which needs a language model.")
    needs_model = f"{message % {'name': skill.name}} {_how_to_add()}"
    # A template cannot take in "and last month?".
    if toolbox.shelf.leans_on_last_turn or not runs_without_model(skill, toolbox.tools):
        return turn.say(needs_model)

    results: dict[str, Envelope] = {}
    for name in skill.required_tools:
        result = results[name] = await toolbox.run(ToolCall(name, name))
        if toolbox.proposed:
            return await approval.ask(turn, toolbox.proposed[0], {})
        if result["code"] == "T422":  # Another server's error text is not for customers.
            raise Refusal(_("The tool failed."))
        if result["code"] != OK:
            raise Refusal(await _filled(skill, toolbox, results) or result["message"])
    return turn.say(await _filled(skill, toolbox, results) or needs_model)


async def _filled(
    skill: SkillVersion, toolbox: Toolbox, results: Mapping[str, Envelope]
) -> str | None:
    values: dict[str, Any] = {}
    for result in results.values():
        data = result["data"] if result["code"] == OK else result
        values |= data if isinstance(data, dict) else {}
    values |= {name: result["data"] for name, result in results.items()}
    pairs = templates(skill)
    if script.is_bundled(skill):
        hooks = toolbox.shelf.hooks(skill)
        with suppress(HookFailed):
            chosen = (await hooks.finalize(dict(results))).get("phrase_templates")
            pairs = labelled([str(line) for line in chosen]) if isinstance(chosen, list) else pairs
    return reply_for(pairs, outcome_of(list(results.values())), values)


def outcome_unknown_text() -> str:
    return _("We cannot tell whether this went through. Please check before you try again.")


async def outcome_text(asked: Confirmation, result: Envelope, toolbox: Toolbox) -> str:
    """What the customer is told of an action when there is no model's report."""
    if result["code"] in OUTCOME_UNKNOWN:
        return outcome_unknown_text()
    if toolbox.shelf.claimed and (
        text := await _filled(toolbox.shelf.claimed, toolbox, {asked.tool: result})
    ):
        return text
    if result["code"] == OK:
        return _("What you confirmed has been done.")
    return _("This was not done: %(reason)s") % {"reason": result["message"]}
