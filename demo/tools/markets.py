"""Indexes, the exchange rate and shares. Every quote and headline here is made up."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from demo.common import Data, empty_unless, matches, pick, record, squash
from demo.dates import TODAY
from skills.tools import Notice, tool


@dataclass(frozen=True)
class Index:
    name: str
    value: float
    change_pct: float
    leaders: tuple[str, ...]
    advancers: int | None = None
    decliners: int | None = None


@dataclass(frozen=True)
class Share:
    name: str
    code: str
    market: str
    price: float  # In won, or in dollars on NASDAQ.
    change: float
    volume: int
    sectors: tuple[str, ...]
    company: str
    news: str
    aliases: tuple[str, ...] = ()

    @property
    def overseas(self) -> bool:
        return self.market == "NASDAQ"


KOSPI = Index("코스피", 3_124.56, 0.84, ("삼성전자", "SK하이닉스"), advancers=512, decliners=348)
KOSDAQ = Index("코스닥", 812.34, -0.42, ("에코프로비엠",), advancers=640, decliners=921)
OVERSEAS_INDEXES = (
    Index("나스닥", 21_045.12, 1.12, ("엔비디아", "마이크로소프트")),
    Index("S&P 500", 6_388.45, 0.63, ("엔비디아", "애플")),
    Index("다우", 44_910.27, -0.15, ("아마존",)),
)
WON_PER_DOLLAR = {
    date(2026, 7, 2): 1_372.0,
    date(2026, 7, 3): 1_375.5,
    date(2026, 7, 6): 1_381.0,
    date(2026, 7, 7): 1_384.5,
    TODAY: 1_380.0,
}

# In order of investor interest.
SHARES = (
    Share(
        "삼성전자",
        "005930",
        "KOSPI",
        84_500,
        1_500,
        18_400_000,
        ("반도체", "AI"),
        "반도체, 스마트폰, 가전을 만듭니다.",
        "메모리 수요 회복 기대",
        ("삼전",),
    ),
    Share(
        "SK하이닉스",
        "000660",
        "KOSPI",
        298_000,
        7_000,
        5_600_000,
        ("반도체", "AI"),
        "메모리 반도체를 만듭니다.",
        "서버용 메모리에 관심",
    ),
    Share(
        "한화에어로스페이스",
        "012450",
        "KOSPI",
        842_000,
        -6_000,
        310_000,
        ("방산", "항공우주"),
        "항공 엔진과 방산 장비를 만듭니다.",
        "방산주 숨 고르기",
    ),
    Share(
        "NAVER",
        "035420",
        "KOSPI",
        241_000,
        2_500,
        1_150_000,
        ("인터넷", "AI"),
        "검색과 커머스 플랫폼을 운영합니다.",
        "플랫폼주 동반 상승",
        ("네이버",),
    ),
    Share(
        "현대차",
        "005380",
        "KOSPI",
        216_500,
        -1_000,
        870_000,
        ("자동차",),
        "완성차를 만듭니다.",
        "환율 하락에 수출주 약세",
        ("현대자동차",),
    ),
    Share(
        "카카오",
        "035720",
        "KOSPI",
        58_300,
        400,
        3_900_000,
        ("인터넷",),
        "메신저와 콘텐츠 서비스를 운영합니다.",
        "플랫폼주 동반 상승",
    ),
    Share(
        "에코프로비엠",
        "247540",
        "KOSDAQ",
        108_200,
        1_200,
        960_000,
        ("2차전지", "배터리"),
        "배터리 양극재를 만듭니다.",
        "소재주 반등",
    ),
    Share(
        "삼성SDI",
        "006400",
        "KOSPI",
        187_400,
        -2_100,
        520_000,
        ("2차전지", "배터리"),
        "배터리와 전자 재료를 만듭니다.",
        "배터리주 혼조",
    ),
    Share(
        "삼성바이오로직스",
        "207940",
        "KOSPI",
        1_052_000,
        9_000,
        74_000,
        ("바이오", "제약"),
        "바이오 의약품을 위탁 생산합니다.",
        "바이오 대형주 강세",
    ),
    Share(
        "삼성중공업",
        "010140",
        "KOSPI",
        17_850,
        250,
        9_300_000,
        ("조선",),
        "선박과 해양 설비를 만듭니다.",
        "조선주 거래 증가",
    ),
    Share(
        "엔비디아",
        "NVDA",
        "NASDAQ",
        168.4,
        3.6,
        190_000_000,
        ("반도체", "AI"),
        "GPU를 설계합니다.",
        "반도체주 강세",
        ("NVIDIA",),
    ),
    Share(
        "테슬라",
        "TSLA",
        "NASDAQ",
        312.5,
        -4.2,
        96_000_000,
        ("자동차",),
        "전기차를 만듭니다.",
        "전기차주 약세",
        ("Tesla",),
    ),
    Share(
        "애플",
        "AAPL",
        "NASDAQ",
        221.3,
        1.1,
        48_000_000,
        ("전자",),
        "스마트폰과 컴퓨터를 만듭니다.",
        "대형 기술주 상승",
        ("Apple",),
    ),
    Share(
        "마이크로소프트",
        "MSFT",
        "NASDAQ",
        508.2,
        5.4,
        19_000_000,
        ("소프트웨어", "AI"),
        "소프트웨어와 클라우드를 제공합니다.",
        "클라우드주 상승",
        ("Microsoft",),
    ),
    Share(
        "아마존",
        "AMZN",
        "NASDAQ",
        226.7,
        0.8,
        37_000_000,
        ("유통", "인터넷"),
        "온라인 쇼핑몰과 클라우드를 운영합니다.",
        "유통주 강보합",
        ("Amazon",),
    ),
)
UNLISTED = {
    "삼성디스플레이": "디스플레이 패널을 만듭니다.",
    "삼성웰스토리": "단체 급식과 식자재 유통을 합니다.",
    "세메스": "반도체 장비를 만듭니다.",
    "다이소": "생활용품 매장을 운영합니다.",
    "배달의민족": "음식 배달 플랫폼입니다.",
    "컬리": "식품을 새벽에 배송합니다.",
}


def _change_pct(value: float, change: float) -> float:
    return round(change / (value - change) * 100, 2)


def _exchange_rate() -> Data:
    *_, yesterday, today = WON_PER_DOLLAR.values()
    return {
        "usdkrw": today,
        "change": today - yesterday,
        "change_pct": _change_pct(today, today - yesterday),
        "week": [{"date": day, "usdkrw": rate} for day, rate in WON_PER_DOLLAR.items()],
    }


@tool(read_only=True)
def market_index_inquiry(scope: Literal["all", "domestic", "overseas", "fx"] = "all") -> Data:
    """Get stock indexes or the won-dollar rate."""
    indexes = {
        "domestic": [record(KOSPI), record(KOSDAQ)],
        "overseas": [record(index) for index in OVERSEAS_INDEXES],
    }
    if scope == "all":
        return {"scope": scope, **indexes, "fx": _exchange_rate()}
    if scope == "fx":
        return {"scope": scope, **_exchange_rate()}
    return {"scope": scope, "indexes": indexes[scope]}


def _quote(share: Share) -> Data:
    quote = record(share, "name", "code", "market", "price", "change")
    return quote | {"change_pct": _change_pct(share.price, share.change)}


@tool(read_only=True)
def stock_item_inquiry(keyword: str) -> Data | Notice:
    """Look up one company's share by name or ticker. NASDAQ prices are in dollars."""
    if (name := squash(keyword)) in UNLISTED:
        return {"name": name, "listed": False, "company": UNLISTED[name]}
    share = pick(keyword, SHARES, lambda row: (row.name, row.code, *row.aliases))
    if share is None:
        return Notice("not_found", {"name": keyword})
    return _quote(share) | {
        "listed": True,
        "company": share.company,
        "news": [f"[예시] {share.news}"],
        "detail_url": f"monimo://stocks/{share.code}",
    }


@tool(read_only=True)
def stock_ranking_inquiry(
    criteria: Literal["popular", "volume", "amount"] = "popular", sector: str | None = None
) -> Data | Notice:
    """Rank shares by interest, or Korean ones by traded volume or value; or list a sector's."""
    data: Data = {"criteria": criteria, "more_url": "monimo://stocks/ranking"}
    if sector:
        theme = squash(sector).removesuffix("주").removesuffix("관련").removesuffix("테마")
        stocks = [_quote(share) for share in SHARES if matches(theme, *share.sectors)]
        return empty_unless(stocks, data | {"sector": sector, "stocks": stocks})
    domestic = [share for share in SHARES if not share.overseas]
    if criteria == "popular":
        return data | {
            "domestic": [_quote(share) for share in domestic[:5]],
            "overseas": [_quote(share) for share in SHARES if share.overseas][:5],
        }
    rows = [
        _quote(share) | {"volume": share.volume, "amount": share.volume * share.price}
        for share in domestic
    ]
    return data | {"rankings": sorted(rows, key=lambda row: -row[criteria])[:5]}
