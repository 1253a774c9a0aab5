"""Charts, ours and GenOS's. The drawing goes to the customer, and the model gets its marker."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from access.caller import Caller
from agents.own_tools import own_tool
from agents.research import charts
from agents.turn import LiveTurn
from history.citations import Source, marker
from skills.tools import Tool

HOSTED_CHART = "generate_chart"


class Series(BaseModel):
    name: str = ""
    values: list[float | None] = Field(description="One for each label; null if it is not known.")


def _cite_chart(turn: LiveTurn, title: str, drawing: str) -> str:
    key = f"{sum(bool(source.drawing) for source in turn.sources.values())}†chart"
    turn.sources[key] = Source(key, title or "chart", drawing=drawing)
    return f"Write 【{key}】 on a line of its own where the chart should appear."


def show_if_none_is_placed(turn: LiveTurn) -> None:
    """Models write "see the chart" and forget its marker. One that places some has chosen."""
    turn.end_paragraph()
    if not any(source.drawing for source in turn.cited.values()):
        for source in turn.sources.values():
            if source.drawing:
                turn.say(marker([source]))
                turn.end_paragraph()


@own_tool("chart")
async def chart(
    turn: LiveTurn,
    type: Literal["bar", "line", "pie"],
    title: str,
    labels: list[Annotated[str, Field(coerce_numbers_to_str=True)]],
    series: list[Series],
    unit: str = "",
) -> str:
    """Draw a chart of figures that you have found. A pie takes one series."""
    drawing = charts.draw(type, title, labels, [(s.name, s.values) for s in series], unit)
    return _cite_chart(turn, title, drawing)


class HostedChart(Tool):
    def __init__(self, hosted: Tool, turn: LiveTurn) -> None:
        self._hosted, self._turn = hosted, turn
        self.name, self.description, self.origin = hosted.name, hosted.description, hosted.origin
        self.parameters, self.read_only = hosted.parameters, hosted.read_only

    def normalise(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return self._hosted.normalise(arguments)

    async def run(self, arguments: dict[str, Any], caller: Caller) -> Any:
        result = await self._hosted.run(arguments, caller)
        html = result[0] if isinstance(result, list) and result else result
        if not (isinstance(html, str) and "<iframe" in html):
            return result
        data = arguments.get("data_json")
        title = re.search(r"""["']title["']\s*:\s*["']([^"']*)""", str(data))
        return _cite_chart(self._turn, title[1] if title else "", html)
