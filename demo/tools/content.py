"""The feed: articles, the topics a customer follows, and the daily briefings."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from demo.common import Data, empty_unless, matches, pick, record
from demo.dates import TODAY
from demo.tools.markets import KOSDAQ, KOSPI, WON_PER_DOLLAR
from skills.tools import Notice, ToolError, tool

TOPICS = ("재테크", "절세", "부동산", "건강", "여행·맛집", "자동차", "육아")
SELECTED = ("재테크", "부동산", "건강")
SETTINGS_SCREEN = "monimo://feed/topics"


@dataclass(frozen=True)
class Article:
    content_id: str
    topic: str
    title: str
    views: int
    body: str


ARTICLES = (
    Article(
        "CT01",
        "재테크",
        "사회초년생 월급 관리법",
        48_200,
        "월급날 저축부터 자동이체합니다. 석 달 치 생활비를 비상금으로 모은 뒤 투자를 시작하고,"
        " 고정비는 분기마다 점검합니다.",
    ),
    Article(
        "CT02",
        "절세",
        "연말정산 꿀팁 5가지",
        61_500,
        "부양가족 요건을 확인하고, 연금 계좌 한도를 채우고, 체크카드 비중을 살핍니다. 월세"
        " 증빙과 안경 구입 영수증도 챙깁니다.",
    ),
    Article(
        "CT03",
        "재테크",
        "통장 쪼개기, 네 개면 충분해요",
        35_900,
        "급여, 생활비, 비상금, 투자로 통장을 나눕니다. 생활비 통장에만 카드를 연결하면 남은"
        " 돈이 한눈에 보입니다.",
    ),
    Article(
        "CT04",
        "재테크",
        "배당주 첫걸음",
        22_400,
        "배당률만 보지 말고 이익이 꾸준한지 확인합니다. 배당 기준일과 세금을 알아 두고 여러"
        " 업종에 나누어 담습니다.",
    ),
    Article(
        "CT05",
        "건강",
        "잠이 보약, 열대야에 푹 자는 법",
        29_700,
        "매일 같은 시각에 일어나고 오후에는 카페인을 줄입니다. 자기 전 미지근한 물로 씻으면"
        " 잠들기 쉽습니다.",
    ),
    Article(
        "CT06",
        "부동산",
        "전세 계약 전 확인할 세 가지",
        41_300,
        "등기부에서 소유자와 근저당을 확인하고, 보증보험 가입 여부를 알아봅니다. 이사한 날"
        " 전입신고와 확정일자를 마칩니다.",
    ),
    Article(
        "CT07",
        "여행·맛집",
        "성수동 골목 식당과 카페 산책",
        38_800,
        "점심은 역 뒤편 백반 골목에서, 커피는 공장을 고친 카페에서 즐겨 보세요. 주말에는 오전이"
        " 한산합니다.",
    ),
    Article(
        "CT08",
        "여행·맛집",
        "제주와 강릉, 여름 바닷가 한 끼",
        27_100,
        "제주에서는 물회와 고기국수, 강릉에서는 순두부와 장칼국수를 맛보세요. 전통시장 안쪽"
        " 식당이 값도 부담 없습니다.",
    ),
    Article(
        "CT09",
        "자동차",
        "장마철 차량 점검 순서",
        15_600,
        "타이어 홈과 와이퍼, 전조등을 차례로 살핍니다. 물이 고인 지하차도는 돌아서 갑니다.",
    ),
    Article(
        "CT10",
        "육아",
        "아이 첫 용돈 교육",
        12_900,
        "일주일 단위로 적은 돈을 주고 쓴 곳을 함께 적습니다. 다 쓰더라도 미리 채워 주지 않습니다.",
    ),
)


@tool(read_only=True)
def content_list_inquiry(
    sort: Literal["popular", "interest"] = "popular",
    topic: Annotated[str | None, Field(description=", ".join(TOPICS))] = None,
) -> Data | Notice:
    """List feed articles, most viewed first. Sort interest keeps to the customer's topics."""
    contents = [
        record(article, "content_id", "topic", "title", "views")
        for article in sorted(ARTICLES, key=lambda article: -article.views)
        if matches(topic, article.topic) and (sort == "popular" or article.topic in SELECTED)
    ]
    return empty_unless(contents, {"sort": sort, "topic": topic, "contents": contents})


@tool(read_only=True)
def content_detail_inquiry(content_id: Annotated[str, Field(description="An id or title")]) -> Data:
    """Get one feed article with its text."""
    if article := pick(content_id, ARTICLES, lambda row: (row.content_id, row.title)):
        return record(article)
    raise ToolError("C404", "해당 콘텐츠를 찾지 못했습니다.")


@tool(read_only=True)
def interest_topic_inquiry() -> Data:
    """Get the topics that the customer follows, and all that can be followed."""
    return {"selected": SELECTED, "available": TOPICS, "settings_screen": SETTINGS_SCREEN}


def _topic_to_change(action: str, wanted: str) -> str:
    topic = pick(wanted, TOPICS, lambda topic: [topic])
    if topic is None:
        raise ToolError("IT404", f"없는 주제입니다. 고를 수 있는 주제: {', '.join(TOPICS)}")
    if action == "add" and topic in SELECTED:
        raise ToolError("IT409", f"'{topic}' 주제는 이미 관심 주제에 있습니다.")
    if action == "remove" and topic not in SELECTED:
        raise ToolError("IT409", f"'{topic}' 주제는 관심 주제에 없습니다.")
    return topic


def _confirm_topic(action: str, topic: str) -> str:
    change = "관심 주제에 추가" if action == "add" else "관심 주제에서 삭제"
    return f"'{_topic_to_change(action, topic)}' 주제를 {change}합니다."


@tool(confirm=_confirm_topic)
def interest_topic_update(action: Literal["add", "remove"], topic: str) -> Data:
    """Follow or stop following one topic."""
    topic = _topic_to_change(action, topic)
    selected = [*SELECTED, topic] if action == "add" else [t for t in SELECTED if t != topic]
    return {
        "action": action,
        "topic": topic,
        "selected": selected,
        "settings_screen": SETTINGS_SCREEN,
    }


@tool(read_only=True)
def daily_news_inquiry(news_type: Literal["newsletter", "closing_brief"] = "newsletter") -> Data:
    """Get today's newsletter or the market's closing brief."""
    issue = {"type": news_type, "date": TODAY}
    if news_type == "newsletter":
        return issue | {
            "headline": "휴가철, 환전은 나눠서 하세요",
            "first_paragraph": (
                "여름휴가를 앞두고 환전 수요가 늘고 있습니다. 몇 번에 나누어 바꾸면 환율이"
                " 출렁일 때의 부담을 줄일 수 있습니다."
            ),
        }
    closes = ", ".join(f"{row.name} {row.value:,}({row.change_pct:+}%)" for row in (KOSPI, KOSDAQ))
    summary = f"{closes}, 원·달러 환율 {WON_PER_DOLLAR[TODAY]:,}원에 마감했습니다."
    return issue | {"summary": f"{summary} 반도체 대형주가 코스피 상승을 이끌었습니다."}
