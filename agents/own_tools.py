"""Tools that need the turn itself, such as its files or its sources. MCP does not serve them."""

from collections.abc import Callable
from copy import copy
from typing import Any, Self, TypeVar

from access.caller import Caller
from agents.turn import LiveTurn
from skills.tools import RESERVED_NAMES, FunctionTool

F = TypeVar("F", bound=Callable[..., Any])


class OwnTool(FunctionTool):
    supplied = LiveTurn
    _turn: LiveTurn

    def for_turn(self, turn: LiveTurn) -> Self:
        self.parameters  # noqa: B018 - built once, before the copies are
        bound = copy(self)
        bound._turn = turn
        return bound

    def supply(self, caller: Caller) -> LiveTurn:
        return self._turn


registry: dict[str, OwnTool] = {}


def own_tool(name: str) -> Callable[[F], F]:
    """They reach nothing of a customer's but this conversation and notes, so none is confirmed."""
    assert name in RESERVED_NAMES  # or another server's tool could take its place

    def register(function: F) -> F:
        registry[name] = OwnTool(function, read_only=True)
        registry[name].name = name
        return function

    return register
