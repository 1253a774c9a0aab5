"""Answers with no model: a skill's reply template, filled with what its tools really return."""

import asyncio
from typing import Any

from django.utils.translation import gettext as _

from access.errors import Refusal
from agents.llm.calls import ToolCall
from agents.toolbox import Toolbox
from agents.turn import LiveTurn
from mcpbridge.gate import OK
from skills.models import SkillVersion
from skills.replies import reply_for
from skills.tools import registry


async def answer_without_model(turn: LiveTurn, toolbox: Toolbox) -> None:
    how_to_add = _(
        "An administrator can add one by setting OPENAI_BASE_URL, OPENAI_API_KEY and DEFAULT_MODEL,"
        " or OPENROUTER_API_KEY."
    )
    if not turn.agent.uses_skills:
        message = _("This agent needs a language model, and none is configured.")
        raise Refusal(f"{message} {how_to_add}")
    skill = toolbox.claimed
    if skill is None:
        return turn.say(_("No skill fits this message. Please try other words."))

    turn.follow_skill(skill.name)
    message = _("This is a job for the skill %(name)s, which needs a language model.")
    needs_model = f"{message % {'name': skill.name}} {how_to_add}"
    # A template cannot take in "and last month?", and would only repeat the last answer.
    reply = None if toolbox.leans_on_last_turn else await _from_template(skill, toolbox)
    return turn.say(reply or needs_model)


def _runs_unaided(name: str) -> bool:
    # Even an optional argument counts: leaving out "last month" would answer another question.
    tool = registry.get(name)
    return tool is not None and tool.read_only and not tool.parameters["properties"]


async def _from_template(skill: SkillVersion, toolbox: Toolbox) -> str | None:
    names = skill.required_tools
    if not all(map(_runs_unaided, names)):
        return None
    results = await asyncio.gather(*(toolbox.run(ToolCall(name, name)) for name in names))
    if failed := next((result for result in results if result["code"] != OK), None):
        raise Refusal(reply_for(skill, "failure", failed) or failed["message"])

    values: dict[str, Any] = {}
    for result in results:
        values |= result["data"] if isinstance(result["data"], dict) else {}
    values |= {name: result["data"] for name, result in zip(names, results, strict=True)}
    outcome = next((r["message"] for r in results if r["message"] != "success"), "success")
    return reply_for(skill, outcome, values)
