"""Makes one turn's model calls: each fitted to the context, and recorded."""

import logging
from typing import Any

from django.utils.translation import gettext as _

from access.errors import Refusal
from access.personal import mask
from agents.llm.chunks import count_in
from agents.llm.client import complete
from agents.llm.endpoint import Endpoint
from agents.llm.errors import ModelError
from agents.llm.reply import Listener, Reply
from agents.masking import mask_prompt
from agents.prompt import Briefing, Prompt
from agents.toolbox import Toolbox
from agents.turn import LiveTurn
from history.models import StepKind

logger = logging.getLogger(__name__)

OVERFLOW_RETRIES = 3


class ModelCalls:
    def __init__(
        self,
        turn: LiveTurn,
        endpoint: Endpoint,
        prompt: Prompt,
        toolbox: Toolbox | None = None,
        *,
        listener: Listener | None = None,
    ) -> None:
        self._turn, self._endpoint, self._prompt, self._toolbox = turn, endpoint, prompt, toolbox
        self._listener = listener or turn
        self._context = endpoint.context_length

    async def ask(self, *, may_call: bool = False) -> Reply:
        retries = OVERFLOW_RETRIES
        if self._turn.agent.masks_numbers:
            mask_prompt(self._prompt)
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
        while True:
            briefing = toolbox.briefing(prompt.leaves_out_file_text) if toolbox else Briefing()
            if (tokens := prompt.tokens(briefing)) <= budget:
                return briefing, tokens
            if not (
                prompt.forget_oldest(keep=1)
                or (toolbox and toolbox.shelf.drop_weakest())
                or prompt.halve_longest_file()
                or prompt.halve_longest_result()
                or prompt.forget_file_starts()
                or prompt.forget_oldest(keep=0)
            ):
                raise ModelError("overflow")

    async def _call(self, briefing: Briefing, options: dict[str, Any]) -> Reply:
        turn, messages = self._turn, self._prompt.messages(briefing)
        if turn.agent.masks_numbers:  # The parts that are never cut, and whatever is added later.
            messages = [message.changed(mask) for message in messages]
        with turn.step(StepKind.MODEL, self._endpoint.label) as step:
            step.data = {
                "prompt": turn.prompts.record(messages, briefing.tools),
                "options": options,
            }
            if versions := self._toolbox and self._toolbox.shelf.versions_shown():
                step.data["skill_versions"] = versions
            request = {
                "messages": [message.as_sent() for message in messages],
                **({"tools": briefing.tools} if briefing.tools else {}),
                **options,
            }
            try:
                reply = await complete(self._endpoint, request, self._listener)
            except ModelError as error:
                step.data["error"] = {"kind": error.kind, "detail": error.detail}
                logger.warning("Turn %s: the model call failed (%s).", turn.id, error.kind)
                raise
            step.input_tokens = count_in(reply.usage, "prompt_tokens")
            step.output_tokens = count_in(reply.usage, "completion_tokens")
            step.data["finish_reason"] = reply.finish_reason
            if cached := count_in(reply.usage, "prompt_tokens_details", "cached_tokens"):
                step.data["cached_tokens"] = cached
            if reasoning := reply.reasoning:
                step.data["reasoning"] = reasoning
            return reply


def refuse_unfinished(reply: Reply, *, may_be_empty: bool = False) -> None:
    if reply.calls:
        raise Refusal(_("The agent used all its tool rounds without reaching an answer."))
    if reply.finish_reason == "length":
        raise Refusal(_("The answer was cut off at the model's length limit."))
    if reply.finish_reason == "content_filter":
        raise ModelError("refused")
    if not (reply.text.strip() or may_be_empty):
        raise Refusal(_("The model gave an empty answer. Please try again."))
