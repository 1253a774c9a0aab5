"""The four hook stages of a skill: the standard ones, and on top of them its own script's."""

import logging
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from django.utils import timezone

from access.caller import Caller
from access.db import in_thread
from skills.hooks import sandbox, script
from skills.hooks.sandbox import HookFailed
from skills.hooks.standard import Data
from skills.models import HookFailure, SkillVersion
from skills.tools import Tool

logger = logging.getLogger(__name__)

_threads = ThreadPoolExecutor(4, thread_name_prefix="hook")


class SkillHooks:
    """Each stage raises HookFailed if the script fails, loops or eats memory."""

    def __init__(
        self,
        skill: SkillVersion,
        tools: Mapping[str, Tool],
        caller: Caller,
        context: Data | None = None,
    ) -> None:
        self.skill = skill
        self.log: list[Data] = []  # what each stage said, for the turn's record
        self._standard = partial(script.standard_hooks, skill, tools)
        who = {"client": caller.client, "user": caller.user, "session": caller.session}
        self._context = {**(context or {}), **who, "confirmed": False}

    async def on_skill_load(self) -> Data:
        own = await self._own("on_skill_load", self._context)
        return own or self._standard().on_skill_load(self._context)

    async def before_tool(self, tool_name: str, args: Data, *, confirmed: bool) -> Data:
        """A script is asked only about what the standard allows, so it can tighten, not open."""
        context = {**self._context, "confirmed": confirmed}
        verdict = self._standard(tool_name).before_tool(tool_name, args, context)
        own = verdict["allowed"] and await self._own(
            "before_tool", tool_name, verdict["args"], context
        )
        if isinstance(own, dict):
            verdict = {**verdict, **own, "allowed": own.get("allowed") is True}
        return self._logged("before_tool", verdict, unless={"args": args})

    async def after_tool(self, tool_name: str, result: Data) -> Data:
        own = await self._own("after_tool", tool_name, result, self._context)
        verdict = {**self._standard().after_tool(tool_name, result), **(own or {}), "retry": False}
        return self._logged("after_tool", verdict, unless={"retry": False})

    async def finalize(self, results: Any) -> Data:
        own = await self._own("finalize", results, self._context)
        return own or self._standard().finalize(results, self._context)

    async def _own(self, stage: str, *arguments: Any) -> Data | None:
        if not script.is_bundled(self.skill):
            return None
        try:
            return await in_thread(_threads, partial(_run_script, self.skill, stage, [*arguments]))
        except HookFailed as failure:
            self._logged(stage, {"failed": str(failure)[:2000]}, unless={})
            raise

    def _logged(self, stage: str, verdict: Data, *, unless: Data) -> Data:
        news = {key: value for key, value in verdict.items() if (key, value) not in unless.items()}
        self.log.append({"stage": stage, "skill": self.skill.name, "result": news})
        return verdict


def _run_script(skill: SkillVersion, stage: str, arguments: list[Any]) -> Data | None:
    try:
        result = sandbox.run(script.source_of(skill), stage, arguments)
        if result and not isinstance(result.get("args", {}), dict):
            raise HookFailed("'args' must be a dict")
    except HookFailed as failure:
        logger.warning("The %s hook of %s failed; the skill's page says why.", stage, skill)
        details = {"reason": failure.kind[:500], "at": timezone.now()}
        if skill.pk:  # A draft has no version to hang it from, and its page runs the hook itself.
            HookFailure.objects.update_or_create(version=skill, stage=stage, defaults=details)
        raise
    return result
