"""The one loop: route, then model and tools in turn until there is an answer."""

import asyncio
import logging
from typing import Any

import msgspec
from django.utils.translation import gettext as _

from access.errors import Refusal
from agents.llm.client import complete
from agents.llm.endpoint import Endpoint
from agents.llm.errors import ModelError
from agents.llm.reply import Reply
from agents.prompt import Briefing, Prompt, system_message
from agents.templated import answer_without_model
from agents.toolbox import SKILL_RULES, Toolbox
from agents.turn import LiveTurn
from history.models import StepKind
from history.prompts import Message, Part

logger = logging.getLogger(__name__)

OVERFLOW_RETRIES = 3


async def answer(turn: LiveTurn) -> None:
    agent = turn.agent
    endpoint = agent.endpoint()
    toolbox = Toolbox(turn)
    if agent.uses_skills:
        await toolbox.route()
    if endpoint is None:
        return await answer_without_model(turn, toolbox)

    system = system_message(agent.prompt, SKILL_RULES if agent.uses_skills else "")
    prompt = Prompt(system, turn.window, turn.question)
    model = _Model(turn, endpoint, prompt, toolbox)
    for rounds_left in range(agent.max_rounds, -1, -1):
        reply = await model.ask(may_call=rounds_left > 0)
        if not (reply.calls and rounds_left):
            break
        turn.end_paragraph()
        results = await asyncio.gather(*map(toolbox.run, reply.calls, range(len(reply.calls))))
        prompt.rounds.append(Message("assistant", [Part(reply.text)], reply.echo()))
        prompt.rounds += [
            Message("tool", [Part(msgspec.json.encode(result).decode())], {"tool_call_id": call.id})
            for call, result in zip(reply.calls, results, strict=True)
        ]
    toolbox.settle_skill()
    _refuse_unfinished(reply)
    return None


def _refuse_unfinished(reply: Reply) -> None:
    if reply.calls:
        raise Refusal(_("The agent used all its tool rounds without reaching an answer."))
    if reply.finish_reason == "length":
        raise Refusal(_("The answer was cut off at the model's length limit."))
    if reply.finish_reason == "content_filter":
        raise ModelError("refused")
    if not reply.text.strip():
        raise Refusal(_("The model gave an empty answer. Please try again."))


class _Model:
    """Makes one turn's model calls: each fitted to the context, and recorded."""

    def __init__(
        self, turn: LiveTurn, endpoint: Endpoint, prompt: Prompt, toolbox: Toolbox
    ) -> None:
        self._turn, self._endpoint, self._prompt, self._toolbox = turn, endpoint, prompt, toolbox
        self._context = endpoint.context_length

    async def ask(self, *, may_call: bool) -> Reply:
        retries = OVERFLOW_RETRIES
        while True:
            cap = min(self._endpoint.max_tokens, self._context // 4)
            briefing, tokens = self._fit(self._context - cap)
            request: dict[str, Any] = {self._endpoint.cap_field: cap}
            if briefing.tools and not may_call:
                request["tool_choice"] = "none"
            said = self._turn.text
            try:
                return await self._call(briefing, request)
            except ModelError as error:
                if error.kind != "overflow" or not retries or self._turn.text != said:
                    raise
                retries -= 1
                # The provider counts more tokens than we did, or has less room than we were told.
                named = error.context_length
                if named and named < tokens + cap:
                    self._context = named
                else:
                    self._context = self._context_for(tokens * 2 // 3)

    def _context_for(self, prompt_tokens: int) -> int:
        return prompt_tokens + min(self._endpoint.max_tokens, prompt_tokens // 3)

    def _fit(self, budget: int) -> tuple[Briefing, int]:
        """Leave out the least useful thing until the rest fits. The question is never cut."""
        prompt, toolbox = self._prompt, self._toolbox
        while (tokens := prompt.tokens(briefing := toolbox.briefing())) > budget:
            if not (
                prompt.forget_oldest(keep=1)
                or toolbox.drop_weakest_skill()
                or prompt.halve_longest_result()
                or prompt.forget_oldest(keep=0)
            ):
                raise ModelError("overflow")
        return briefing, tokens

    async def _call(self, briefing: Briefing, options: dict[str, Any]) -> Reply:
        turn, messages = self._turn, self._prompt.messages(briefing)
        with turn.step(StepKind.MODEL, self._endpoint.label) as step:
            step.data = {
                "prompt": turn.prompts.record(messages, briefing.tools),
                "options": options,
            }
            if versions := self._toolbox.versions_shown():
                step.data["skill_versions"] = versions
            request = {
                "messages": [message.as_sent() for message in messages],
                **({"tools": briefing.tools} if briefing.tools else {}),
                **options,
            }
            try:
                reply = await complete(self._endpoint, request, turn)
            except ModelError as error:
                step.data["error"] = {"kind": error.kind, "detail": error.detail}
                logger.warning("Turn %s: the model call failed (%s).", turn.id, error.kind)
                raise
            usage = reply.usage
            step.input_tokens, step.output_tokens = usage.prompt_tokens, usage.completion_tokens
            step.data["finish_reason"] = reply.finish_reason
            if usage.prompt_tokens_details:
                step.data["cached_tokens"] = usage.prompt_tokens_details.cached_tokens
            if reasoning := reply.reasoning:
                step.data["reasoning"] = reasoning
            return reply
