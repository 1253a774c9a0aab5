"""The skills within one turn's reach, and which of them the model is following."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from django.conf import settings

from access.db import in_database
from access.personal import mask
from agents import skill_reading
from agents.turn import LiveTurn
from history.models import StepKind
from history.prompts import Part
from mcpbridge.envelope import Envelope, success
from skills.hooks import script
from skills.hooks.runner import SkillHooks
from skills.hooks.sandbox import HookFailed
from skills.models import SkillVersion
from skills.routing import router
from skills.routing.results import Filters, Match
from skills.tools import Tool

CANDIDATES = 5
SHORTLIST = 12
ROUTED_AGAIN = 2  # questions, since the last can be a follow-up too


class Shelf:
    def __init__(self, turn: LiveTurn, tools: Mapping[str, Tool]) -> None:
        self._turn, self._tools = turn, tools
        allowed = frozenset(skill.pk for skill in turn.agent.skills.all())
        self._filters = Filters(skill_ids=allowed or None)
        self._directives: dict[str, str] = {}  # from skills' own hook scripts
        self._ranked: list[Match] = []
        self._briefed: list[SkillVersion] = []  # in the prompt, whole
        self._dropped: list[SkillVersion] = []  # from it, for room
        self._followed: set[str] = set()
        self._listed: list[Match] = []  # in the prompt, by description
        self._loaded: list[SkillVersion] = []  # asked for by the model
        self.claimed: SkillVersion | None = None  # the router's choice, if it is sure enough
        self.leans_on_last_turn = False

    async def route(self) -> None:
        turn = self._turn
        with turn.step(StepKind.ROUTE, "") as step:
            routing, self._briefed = await router.in_background(
                router.route,
                self._routable(turn.question),
                previous=await self._previous_skill(),
                filters=self._filters,
                listed=SHORTLIST,
                whole=CANDIDATES,
                drafts=turn.ask.drafts,
            )
            step.name, step.data = routing.claimed, routing.as_data()
        self._ranked = routing.matches
        if routing.is_follow_up:
            own = routing.matches[0]
            self.leans_on_last_turn = any(match.score > own.score for match in routing.matches)
        self._list_the_rest()
        self.claimed = next((s for s in self._briefed if s.name == routing.claimed), None)
        await asyncio.gather(*map(self._note_directives, self._briefed))

    def _routable(self, question: str) -> str:
        # The embedding model can be someone else's too.
        return mask(question) if self._turn.agent.masks_numbers else question

    async def _previous_skill(self) -> str:
        """A caller's own messages name no skills, so the latest are routed again."""
        turn = self._turn
        skill = turn.window[-1].skill if turn.window else ""
        if turn.ask.window and not skill:
            for exchange in turn.window[-ROUTED_AGAIN:]:
                asked = self._routable(exchange.question[: settings.MAX_QUESTION_CHARS])
                routing = await router.in_background(
                    router.search, asked, filters=self._filters, previous=skill
                )
                skill = routing.claimed
        return skill

    async def resume(self, name: str) -> bool:
        """Go on with the skill that proposed an action, in place of routing, unless it is gone."""
        skill = await in_database(router.version_named, name, drafts=self._turn.ask.drafts)
        if skill:
            self._briefed, self.claimed, self._turn.skill = [skill], skill, skill.name
            await self._note_directives(skill)
        return skill is not None

    def hooks(self, skill: SkillVersion) -> SkillHooks:
        return SkillHooks(skill, self._tools, self._turn.caller)

    async def _note_directives(self, skill: SkillVersion) -> None:
        # The standard ones say no more than the skill's body and our rules do.
        if script.is_bundled(skill):
            with suppress(HookFailed):
                given = (await self.hooks(skill).on_skill_load()).get("directives")
                if isinstance(given, list):
                    self._directives[skill.name] = " ".join(map(str, given))

    def _list_the_rest(self) -> None:
        briefed = {skill.name for skill in self._briefed}
        self._listed = [match for match in self._ranked if match.name not in briefed]

    def drop_weakest(self) -> bool:
        """Make the prompt smaller. Skills stay within reach of load_skill and search_skills."""
        if unused := [skill for skill in self._briefed[1:] if skill.name not in self._followed]:
            self._briefed = [skill for skill in self._briefed if skill is not unused[-1]]
            self._dropped.insert(0, unused[-1])
            self._list_the_rest()
        elif self._listed:
            self._listed = []
        else:
            return False
        return True

    def versions_shown(self) -> dict[str, int]:
        return {skill.name: skill.number for skill in [*self._briefed, *self._loaded]}

    def tool_names(self) -> list[str]:
        return [name for skill in [*self._loaded, *self._briefed] for name in skill.required_tools]

    def parts(self) -> list[Part]:
        texts = skill_reading.skills_block(self._briefed, self._listed, sure=bool(self.claimed))
        shown = self.versions_shown()
        # A hook knows who is asking, so what it says may be personal.
        notes = [f"Directives for {n}: {t}\n\n" for n, t in self._directives.items() if n in shown]
        return [*(Part(text, shared=True) for text in texts), *map(Part, notes)]

    def follow(self, tool: str, named: Any) -> SkillVersion | None:
        """The skill whose hooks apply to a call: the one that the model named, if it lists it."""
        # The model may have read a skill before it was dropped.
        skills = [*reversed(self._loaded), *self._briefed, *self._dropped]
        owners = [skill for skill in skills if tool in skill.required_tools]
        preferred = [s for name in (named, self._turn.skill) for s in owners if s.name == name]
        skill = next(iter(preferred or owners), None)
        if skill:
            self._followed.add(skill.name)
            self._turn.follow_skill(skill.name)
        return skill

    def settle(self) -> None:
        """An answer that used no skill's tool is put down to the skill last loaded, or routed."""
        skill = self._loaded[-1] if self._loaded else self.claimed
        if skill and not self._turn.skill:
            self._turn.skill = skill.name

    async def load(self, arguments: dict[str, Any]) -> Envelope:
        skill, result = await skill_reading.load(arguments, self._filters, self._turn.ask.drafts)
        if skill and skill not in self._loaded:
            self._loaded.append(skill)
            await self._note_directives(skill)
        return result

    async def search(self, arguments: dict[str, Any]) -> Envelope:
        query = str(arguments.get("query") or "")
        found = await router.in_background(
            router.search, query, filters=self._filters, drafts=self._turn.ask.drafts
        )
        return success([{"name": m.name, "description": m.description} for m in found.matches])
