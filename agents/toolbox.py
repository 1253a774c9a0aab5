"""The tools that one turn offers, and its calls to them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

from agents import files, own_tools, skill_reading
from agents.approval import is_yes
from agents.events import ToolCalled
from agents.llm.calls import ToolCall
from agents.prompt import Briefing
from agents.research import tools as _web_tools  # noqa: F401 - importing them declares them
from agents.research.chart_tools import HOSTED_CHART, HostedChart
from agents.shelf import Shelf
from agents.turn import LiveTurn
from history.models import StepKind
from mcpbridge import gate
from mcpbridge.confirmations import Approval, Proposal
from mcpbridge.envelope import Envelope, failure
from mcpbridge.models import Source
from skills.hooks import script
from skills.hooks.sandbox import HookFailed
from skills.models import SkillVersion
from skills.tools import RESERVED_NAMES, Tool

MAX_TOOLS = 128  # the most that OpenAI takes
MAX_CALLS_A_ROUND = 32

PUT_OFF = failure("T409", "Not run: actions are confirmed one at a time. Call it again.")

_SKILL_ARGUMENT = {"type": "string", "description": "The skill that you are following."}


class Toolbox:
    @classmethod
    async def of(cls, turn: LiveTurn) -> "Toolbox":
        answers_a_card = turn.ask.decision or is_yes(turn.question)
        needs_tools = turn.agent.uses_skills or turn.agent.tools or answers_a_card
        tools = dict(await gate.known_tools()) if needs_tools else {}
        if hosted := tools.get(HOSTED_CHART):
            tools[HOSTED_CHART] = HostedChart(hosted, turn)
        if needs_tools or turn.new_files or turn.earlier_files:
            tools |= {name: tool.for_turn(turn) for name, tool in own_tools.registry.items()}
        return cls(turn, tools)

    def __init__(self, turn: LiveTurn, tools: Mapping[str, Tool]) -> None:
        self._turn, self.tools = turn, tools
        self.shelf = Shelf(turn, tools)
        self._file_tools: Sequence[str] = ()
        self._just_ran: tuple[str, dict[str, Any]] | None = None
        self.put_off: list[ToolCall] = []  # further actions in the round of the proposed one
        self.proposed: tuple[Proposal, ToolCall] | None = None

    def _offered(self) -> dict[str, Tool]:
        names = [*self._file_tools, *self._turn.agent.tools, *self.shelf.tool_names()]
        known = [name for name in dict.fromkeys(names) if name in self.tools]
        return {name: self.tools[name] for name in sorted(known[: MAX_TOOLS - 2])}

    def briefing(self, with_file_tools: bool) -> Briefing:
        """File tools come only when they are needed, since some models can call no tool."""
        self._file_tools = files.TOOLS if with_file_tools else self._file_tools
        uses_skills = self._turn.agent.uses_skills
        tools = [_declaration(tool, uses_skills) for tool in self._offered().values()]
        if not uses_skills:
            return Briefing([], tools)
        return Briefing(self.shelf.parts(), [*skill_reading.TOOLS, *tools])

    async def run(self, call: ToolCall, position: int = 0) -> Envelope:
        arguments, tool = call.arguments, self._offered().get(call.name)
        skill = None
        if tool and arguments is not None:
            is_ours = "skill" not in tool.parameters["properties"]
            skill = self.shelf.follow(tool.name, arguments.pop("skill", None) if is_ours else None)
        with self._recorded(call, arguments) as step:
            if not (tool or call.name in RESERVED_NAMES):
                step["offered"] = False
            if arguments is None:
                result = failure("T400", "The arguments are not a JSON object. Call it again.")
            elif position >= MAX_CALLS_A_ROUND:
                result = failure("T429", f"At most {MAX_CALLS_A_ROUND} calls run in one round.")
            elif tool:
                outcome = await self._through_the_gate(step, tool.name, arguments, skill)
                assert outcome is not None  # Only a call with an approval can get None.
                result = self._hold(outcome, call) if isinstance(outcome, Proposal) else outcome
            elif self._turn.agent.uses_skills and call.name == "load_skill":
                result = await self.shelf.load(arguments)
            elif self._turn.agent.uses_skills and call.name == "search_skills":
                result = await self.shelf.search(arguments)
            else:
                result = failure("T404", f"The tool {call.name} is not on offer in this turn.")
            step["result"] = result
            if self.proposed and self.proposed[1] is call:
                step["asked"] = self.proposed[0].text
        return result

    async def run_approved(self, call: ToolCall, confirmation_id: UUID) -> Envelope | None:
        """None if the confirmation has been used, or no longer holds."""
        arguments, approval = call.arguments or {}, Approval(Source.CHAT, confirmation_id)
        with self._recorded(call, arguments) as step:
            step["confirmation"] = str(confirmation_id)
            result = await self._through_the_gate(
                step, call.name, arguments, self.shelf.claimed, approval
            )
            if not isinstance(result, dict):
                return None
            self._just_ran = (call.name, arguments)
            step["result"] = result
        return result

    async def _through_the_gate(
        self,
        step: dict[str, Any],
        name: str,
        arguments: dict[str, Any],
        skill: SkillVersion | None,
        approval: Approval | None = None,
    ) -> Envelope | Proposal | None:
        hooks = self.shelf.hooks(skill) if skill else None
        if hooks:
            step["hooks"] = hooks.log
        result = await gate.call_tool(
            name, arguments, self._turn.caller, tools=self.tools, hooks=hooks, approval=approval
        )
        # The standard finalize only picks among the templates, which the model has already.
        if hooks and script.is_bundled(hooks.skill) and isinstance(result, dict):
            with suppress(HookFailed):
                return {**result, "reply": await hooks.finalize({name: result})}
        return result

    def _hold(self, proposal: Proposal, call: ToolCall) -> Envelope:
        if (proposal.tool, proposal.arguments) == self._just_ran:
            return failure("T409", "This has just run. Report its result.")
        if self.proposed:
            self.put_off.append(call)
            return PUT_OFF
        self.proposed = (proposal, call)
        return failure("T428", "awaiting confirmation")

    @contextmanager
    def _recorded(
        self, call: ToolCall, arguments: dict[str, Any] | None
    ) -> Iterator[dict[str, Any]]:
        with self._turn.step(StepKind.TOOL, call.name) as step:
            step.data = {"arguments": "".join(call.fragments) if arguments is None else arguments}
            self._turn.feed.add(ToolCalled(call.name))
            yield step.data


def _declaration(tool: Tool, with_skill_argument: bool) -> dict[str, Any]:
    parameters = tool.parameters
    if with_skill_argument:
        properties = {"skill": _SKILL_ARGUMENT, **parameters["properties"]}
        parameters = {**parameters, "properties": properties}
    function = {"name": tool.name, "description": tool.description, "parameters": parameters}
    return {"type": "function", "function": function}
