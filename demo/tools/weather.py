"""Today's weather and how good it is for a walk. The customer has saved no region."""

from dataclasses import dataclass

from demo.common import Data, record, squash
from skills.tools import Notice, tool


@dataclass(frozen=True)
class Forecast:
    region: str
    weather: str
    temp_max: int
    temp_min: int
    air: str
    walk_index: str


FORECASTS = (
    Forecast("서울", "구름 조금", 29, 22, "좋음", "좋음"),
    Forecast("수원", "맑음", 31, 22, "보통", "보통"),
    Forecast("인천", "흐림", 27, 22, "좋음", "좋음"),
    Forecast("대전", "맑음", 32, 23, "보통", "보통"),
    Forecast("대구", "맑음", 35, 25, "나쁨", "나쁨"),
    Forecast("부산", "비", 26, 23, "좋음", "나쁨"),
    Forecast("제주", "소나기", 28, 24, "좋음", "보통"),
)
SEOUL_DISTRICTS = ("마포", "강남", "서초", "송파", "종로", "성수")


@tool(read_only=True)
def weather_inquiry(region: str | None = None) -> Data | Notice:
    """Get today's weather, air quality and walk index for a Korean city."""
    if region is None:
        suggestion = "어느 지역의 날씨를 알려 드릴까요? 서울, 부산처럼 말씀해 주세요."
        return Notice("region_not_set", {"region_set": False, "suggestion": suggestion})
    place = "서울" if squash(region).startswith(SEOUL_DISTRICTS) else region
    # By the start of each word, because 해운대구 contains 대구.
    for forecast in FORECASTS:
        if any(word.startswith(forecast.region) for word in place.split()):
            return record(forecast) | {"region_set": True}
    return Notice("empty", {"region": region, "region_set": True})
