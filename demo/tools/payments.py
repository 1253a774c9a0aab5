"""The customer's purchases. Card, spending and budget figures are all sums over these rows."""

from dataclasses import dataclass
from datetime import date

from demo.common import Data, empty_unless, matches, record
from demo.dates import Day
from skills.tools import Notice, tool

TAPTAP, ID_ON, MONIMO_CARD = "삼성카드 taptap O", "삼성 iD ON 카드", "모니모카드"
SHINHAN, HYUNDAI = "신한카드", "현대카드"
CARD_ALIASES = {
    TAPTAP: ("탭탭오 카드", "탭탭O", "taptap O 카드"),
    ID_ON: ("아이디온 카드", "삼성카드 iD ON"),
    MONIMO_CARD: ("삼성카드 모니모",),
    SHINHAN: (),
    HYUNDAI: (),
}
FOOD = "식비"


@dataclass(frozen=True)
class Payment:
    tx_id: str
    date: date
    merchant: str
    amount: int
    method: str
    category: str
    cuisine: str | None = None


PAYMENTS = (
    Payment("TX039", date(2026, 7, 8), "스타벅스", 5_600, TAPTAP, FOOD, "카페"),
    Payment("TX038", date(2026, 7, 8), "골목 백반", 10_000, ID_ON, FOOD, "한식"),
    Payment("TX037", date(2026, 7, 7), "이마트", 84_300, ID_ON, "마트"),
    Payment("TX036", date(2026, 7, 7), "배달의민족", 23_000, TAPTAP, FOOD, "배달"),
    Payment("TX035", date(2026, 7, 6), "쿠팡", 58_000, TAPTAP, "쇼핑"),
    Payment("TX034", date(2026, 7, 6), "카카오T 택시", 12_400, SHINHAN, "교통"),
    Payment("TX033", date(2026, 7, 5), "CGV", 30_000, TAPTAP, "문화"),
    Payment("TX032", date(2026, 7, 4), "숯불 갈비집", 96_000, ID_ON, FOOD, "한식"),
    Payment("TX031", date(2026, 7, 4), "GS칼텍스 주유소", 70_000, ID_ON, "교통"),
    Payment("TX030", date(2026, 7, 3), "초밥 한접시", 38_000, SHINHAN, FOOD, "일식"),
    Payment("TX029", date(2026, 7, 3), "올리브영", 27_500, TAPTAP, "쇼핑"),
    Payment("TX028", date(2026, 7, 2), "동네 정형외과 병원", 86_000, ID_ON, "의료"),
    Payment("TX027", date(2026, 7, 1), "넷플릭스", 17_000, HYUNDAI, "문화"),
    Payment("TX026", date(2026, 7, 1), "스타벅스", 6_100, TAPTAP, FOOD, "카페"),
    Payment("TX025", date(2026, 6, 30), "사거리 중화반점", 18_000, ID_ON, FOOD, "중식"),
    Payment("TX024", date(2026, 6, 29), "지하철·버스", 62_000, TAPTAP, "교통"),
    Payment("TX023", date(2026, 6, 27), "대한항공 항공권", 286_000, ID_ON, "여행"),
    Payment("TX022", date(2026, 6, 25), "휴대폰 요금", 55_000, TAPTAP, "통신"),
    Payment("TX021", date(2026, 6, 23), "배달의민족", 31_000, TAPTAP, FOOD, "배달"),
    Payment("TX020", date(2026, 6, 20), "이마트", 112_600, ID_ON, "마트"),
    Payment("TX019", date(2026, 6, 19), "숯불 갈비집", 128_000, SHINHAN, FOOD, "한식"),
    Payment("TX018", date(2026, 6, 16), "스타벅스", 11_200, TAPTAP, FOOD, "카페"),
    Payment("TX017", date(2026, 6, 14), "교보문고", 24_000, MONIMO_CARD, "문화"),
    Payment("TX016", date(2026, 6, 11), "쿠팡", 139_000, TAPTAP, "쇼핑"),
    Payment("TX015", date(2026, 6, 9), "초밥 한접시", 76_000, ID_ON, FOOD, "일식"),
    Payment("TX014", date(2026, 6, 6), "GS칼텍스 주유소", 65_000, ID_ON, "교통"),
    Payment("TX013", date(2026, 6, 4), "동네 치과", 150_000, SHINHAN, "의료"),
    Payment("TX012", date(2026, 6, 2), "골목 백반", 30_000, ID_ON, FOOD, "한식"),
    Payment("TX011", date(2026, 6, 1), "넷플릭스", 17_000, HYUNDAI, "문화"),
    Payment("TX010", date(2026, 5, 29), "지하철·버스", 58_000, TAPTAP, "교통"),
    Payment("TX009", date(2026, 5, 25), "휴대폰 요금", 55_000, TAPTAP, "통신"),
    Payment("TX008", date(2026, 5, 23), "이마트", 131_400, ID_ON, "마트"),
    Payment("TX007", date(2026, 5, 19), "배달의민족", 27_000, TAPTAP, FOOD, "배달"),
    Payment("TX006", date(2026, 5, 16), "GS칼텍스 주유소", 72_000, ID_ON, "교통"),
    Payment("TX005", date(2026, 5, 12), "스타벅스", 9_800, MONIMO_CARD, FOOD, "카페"),
    Payment("TX004", date(2026, 5, 8), "숯불 갈비집", 184_000, ID_ON, FOOD, "한식"),
    Payment("TX003", date(2026, 5, 6), "쿠팡", 329_000, TAPTAP, "쇼핑"),
    Payment("TX002", date(2026, 5, 3), "사거리 중화반점", 42_000, SHINHAN, FOOD, "중식"),
    Payment("TX001", date(2026, 5, 1), "넷플릭스", 17_000, HYUNDAI, "문화"),
)


def total_of(payments: list[Payment]) -> int:
    return sum(payment.amount for payment in payments)


@tool(read_only=True)
def payment_history_inquiry(
    target_date: Day | None = None, merchant: str | None = None
) -> Data | Notice:
    """List payments by any method, newest first, optionally for one day or merchant."""
    found = [
        payment
        for payment in PAYMENTS
        if target_date in (None, str(payment.date)) and matches(merchant, payment.merchant)
    ]
    rows = [record(payment, "date", "merchant", "amount", "method") for payment in found]
    return empty_unless(rows, {"count": len(rows), "total": total_of(found), "transactions": rows})
