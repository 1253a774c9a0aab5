"""Write, critique, rewrite: a second strategy over the same model calls and events."""

import re
from dataclasses import asdict

from django.utils.translation import gettext as _

from agents.events import Remark, Stage, StageKind, StageStarted, StageText
from agents.llm.endpoint import Endpoint
from agents.model_calls import ModelCalls, refuse_unfinished
from agents.prompt import Prompt, system_message
from agents.turn import LiveTurn
from agents.x_length import x_length
from history.models import StepKind
from history.prompts import Message, Part

SHORTENING_PASSES = 2
# Models wrap a text although told not to. With more such marks inside, they are the text's own.
WRAPPED = re.compile(r'"([^"]+)"|“([^“”]+)”|```\w*\n([^`]+)```|<text>([^<]+)</text>')

COUNTING = "A Hangul syllable or an emoji counts 2, a link 23, and a Latin letter or a space 1."
REWRITE = (
    "An editor wrote this critique of your text. Rewrite the text with it in mind, but the "
    "customer's own requests come first. Reply with the new text alone.\n\n"
)


class _StageListener:
    def __init__(self, turn: LiveTurn, started: StageStarted) -> None:
        self._turn, self._started = turn, started
        turn.feed.add(started)

    def say(self, text: str) -> None:
        self._turn.note_first_token()
        self._turn.feed.add_token(StageText, text)

    def think(self, text: str) -> None:
        self._turn.think(text)

    def retract(self) -> None:
        self._turn.feed.add(self._started)


class Reflection:
    def __init__(self, turn: LiveTurn, endpoint: Endpoint) -> None:
        self._turn, self._endpoint, self._agent = turn, endpoint, turn.agent
        limit = self._agent.length_limit
        self._limit = f"The text may be at most {limit} long. {COUNTING}" if limit else ""

    async def run(self) -> None:
        """However it ends, the answer is the last text that was finished."""
        turn, agent = self._turn, self._agent
        writer = Prompt.of(turn, agent.prompt, self._limit)
        text = await self._stage("draft", 1, writer)
        try:
            for number in range(1, agent.critique_rounds + 1):
                critique = await self._stage("critique", number, self._critic(text))
                _reply_to(writer, text, REWRITE + critique.text)
                text = await self._stage("draft", number + 1, writer)
            for number in range(1, SHORTENING_PASSES + 1):
                if not text.is_over:
                    break
                order = f"{_measured(text)} Make it fit, with room to spare. Reply with it alone."
                _reply_to(writer, text, order)
                shorter = await self._stage("shortening", number, writer)
                text = min(shorter, text, key=lambda stage: stage.length or 0)
        finally:
            turn.say(text.text)
            turn.end_paragraph()
            if text.is_over:
                flag = _("This text is over the limit: %(length)s of %(limit)s.")
                turn.feed.add(Remark(flag % {"length": text.length, "limit": text.limit}))

    def _critic(self, text: Stage) -> Prompt:
        turn, agent = self._turn, self._agent
        criteria = "\n".join(f"{n}. {line}" for n, line in enumerate(agent.criteria, start=1))
        requests = [*(exchange.question for exchange in turn.window), turn.question]
        asked = "".join(f"<request>\n{request}\n</request>\n" for request in requests)
        return Prompt(
            system_message(agent.critic_prompt, criteria, self._limit),
            f"{asked}\n<text>\n{text.text}\n</text>\n\n{_measured(text)}",
            # So that it can tell the files' facts from invented ones.
            new_files=[*(file for e in turn.window for file in e.files), *turn.new_files],
        )

    async def _stage(self, kind: StageKind, number: int, prompt: Prompt) -> Stage:
        turn = self._turn
        listener = _StageListener(turn, StageStarted(kind, number))
        reply = await ModelCalls(turn, self._endpoint, prompt, listener=listener).ask()
        refuse_unfinished(reply)
        text = _unwrapped(reply.text.strip())
        counts = () if kind == "critique" else (x_length(text), self._agent.length_limit)
        stage = Stage(kind, number, text, *counts)
        with turn.step(StepKind.STAGE, kind) as step:
            step.data = asdict(stage)
        turn.feed.add(stage)
        return stage


def _unwrapped(text: str) -> str:
    wrapped = WRAPPED.fullmatch(text)
    return (wrapped and "".join(wrapped.groups("")).strip()) or text


def _measured(text: Stage) -> str:
    limit = f", and the limit is {text.limit}" if text.limit else ""
    return f"The text's length, counted exactly, is {text.length}{limit}."


def _reply_to(writer: Prompt, text: Stage, order: str) -> None:
    writer.rounds += [Message("assistant", [Part(text.text)]), Message("user", [Part(order)])]
