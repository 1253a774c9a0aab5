"""Products on sale and premium quotes. Every price and condition here is made up."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from demo.common import (
    CARD,
    FIRE,
    LIFE,
    SECURITIES,
    Data,
    empty_unless,
    matches,
    pick,
    ranked,
    record,
    squash,
)
from demo.tools.payments import CARD_ALIASES, ID_ON, MONIMO_CARD, TAPTAP
from skills.tools import Notice, ToolError, tool

ProductType = Literal["보험", "연금", "대출", "카드", "투자"]
ProductName = Annotated[str, Field(description="A product's code or name")]


@dataclass(frozen=True)
class Product:
    code: str
    type: ProductType
    company: str
    name: str
    summary: str
    needs: tuple[str, ...]  # Words with which a customer describes a need that it meets.
    coverage: tuple[str, ...] | None = None
    features: tuple[str, ...] | None = None
    benefits: tuple[str, ...] | None = None
    rate: Data | None = None
    base_premium: int | None = None  # Monthly, for a man in his thirties.
    aliases: tuple[str, ...] = ()


PRODUCTS = (
    Product(
        "INS01",
        "보험",
        LIFE,
        "인터넷 암보험",
        "암 진단비에 집중한 비갱신형 보험",
        ("암", "가족력"),
        coverage=("일반암 진단 3천만 원", "소액암 진단 3백만 원"),
        base_premium=32_000,
    ),
    Product(
        "INS02",
        "보험",
        LIFE,
        "종신보험",
        "사망 보장이 평생 이어지는 보험",
        ("사망", "상속", "가장"),
        coverage=("사망 1억 원",),
        base_premium=180_000,
    ),
    Product(
        "INS03",
        "보험",
        LIFE,
        "인터넷 정기보험",
        "정한 기간만 사망을 보장하는 보험",
        ("사망", "가장"),
        coverage=("60세까지 사망 1억 원",),
        base_premium=16_000,
    ),
    Product(
        "INS04",
        "보험",
        LIFE,
        "치아보험",
        "충치와 보철 치료비를 보장하는 보험",
        ("치아", "치과", "임플란트"),
        coverage=("충전 치료 10만 원", "임플란트 100만 원"),
        base_premium=24_000,
    ),
    Product(
        "INS05",
        "보험",
        LIFE,
        "다모은 건강보험",
        "주요 질병과 간병을 함께 보장하는 보험",
        ("건강", "암", "치매", "간병"),
        coverage=("암·뇌·심장 질환 진단 각 2천만 원", "치매 간병 월 50만 원"),
        base_premium=58_000,
    ),
    Product(
        "INS06",
        "보험",
        FIRE,
        "실손의료보험",
        "실제로 낸 병원비를 보장하는 보험",
        ("실비", "병원", "치료"),
        coverage=("입원 연 5천만 원", "통원 회당 20만 원"),
        base_premium=14_000,
        aliases=("실비보험", "실손보험"),
    ),
    Product(
        "INS07",
        "보험",
        FIRE,
        "애니카 자동차보험",
        "자동차 사고의 배상과 수리비를 보장하는 보험",
        ("자동차", "운전", "사고"),
        coverage=("대인 배상 무한", "대물 배상 5억 원", "자기 차량 손해"),
        base_premium=62_000,
    ),
    Product(
        "INS08",
        "보험",
        FIRE,
        "운전자보험",
        "사고 뒤의 형사 비용을 보장하는 보험",
        ("운전", "사고", "벌금"),
        coverage=("사고 처리 지원금 2억 원", "벌금 3천만 원"),
        base_premium=11_000,
    ),
    Product(
        "INS09",
        "보험",
        FIRE,
        "주택화재보험",
        "집의 화재와 누수 손해를 보장하는 보험",
        ("주택", "누수", "화재"),
        coverage=("화재 손해 2억 원", "누수 손해 5백만 원"),
        base_premium=10_000,
    ),
    Product(
        "INS10",
        "보험",
        FIRE,
        "마이헬스 파트너",
        "병력이 있어도 간편 심사로 드는 건강보험",
        ("건강", "당뇨", "고혈압", "상해", "골절", "등산"),
        coverage=("질병 수술 100만 원", "골절 진단 50만 원"),
        base_premium=46_000,
    ),
    Product(
        "INS11",
        "보험",
        FIRE,
        "어린이보험",
        "태아부터 자녀의 질병과 상해를 보장하는 보험",
        ("아기", "자녀", "출산", "태아"),
        coverage=("입원 하루 5만 원", "선천 이상 수술 100만 원"),
    ),
    Product(
        "INS12",
        "보험",
        FIRE,
        "다이렉트 해외여행보험",
        "여행 중의 치료비와 분실을 보장하는 보험",
        ("여행", "출장"),
        coverage=("해외 치료비 3천만 원", "휴대품 손해 100만 원"),
        aliases=("여행자보험",),
    ),
    Product(
        "INS13",
        "보험",
        FIRE,
        "펫보험",
        "반려동물의 치료비를 보장하는 보험",
        ("강아지", "고양이", "반려"),
        coverage=("통원 하루 15만 원", "수술 회당 200만 원"),
    ),
    Product(
        "PEN01",
        "연금",
        LIFE,
        "인터넷 연금저축보험",
        "공시이율로 쌓는 세액공제 연금",
        ("안정", "세액공제", "절세", "노후"),
        features=("월 5만 원부터 납입", "종신 수령 선택 가능"),
        aliases=("개인연금", "연금보험"),
    ),
    Product(
        "PEN02",
        "연금",
        SECURITIES,
        "다이렉트 IRP",
        "퇴직금과 추가 납입금을 직접 굴리는 퇴직연금",
        ("퇴직", "세액공제", "절세", "노후"),
        features=("계좌 관리 수수료 없음", "예금·펀드·ETF로 운용"),
    ),
    Product(
        "PEN03",
        "연금",
        SECURITIES,
        "연금저축펀드",
        "펀드와 ETF에 자유롭게 넣는 연금",
        ("수익", "투자", "세액공제", "사회초년생"),
        features=("나이·소득과 무관하게 가입", "원금 손실 가능"),
        aliases=("개인연금",),
    ),
    Product(
        "PEN04",
        "연금",
        LIFE,
        "변액연금보험",
        "운용 실적에 따라 연금액이 달라지는 보험",
        ("수익", "장기", "노후"),
        features=("펀드 변경 가능", "중도 해지 시 원금 손실 가능"),
        aliases=("개인연금",),
    ),
    Product(
        "LON01",
        "대출",
        LIFE,
        "주택담보대출",
        "주택을 담보로 최대 10억 원, 최장 40년",
        ("주택", "내 집", "아파트"),
        rate={"min": 3.9, "max": 5.4},
        aliases=("주담대",),
    ),
    Product(
        "LON02",
        "대출",
        LIFE,
        "보험계약대출",
        "보험 계약자가 심사 없이 해약환급금의 90%까지",
        ("생활비", "급전", "보험"),
        rate={"min": 4.2, "max": 8.5},
        aliases=("약관대출",),
    ),
    Product(
        "LON03",
        "대출",
        CARD,
        "장기카드대출",
        "카드 회원 신용대출, 최대 5천만 원, 최장 60개월",
        ("생활비", "급전", "신용"),
        rate={"min": 6.9, "max": 19.9},
        aliases=("카드론",),
    ),
    Product(
        "LON04",
        "대출",
        SECURITIES,
        "증권담보대출",
        "보유 주식 평가액의 60%까지, 180일 단위",
        ("주식", "투자"),
        rate={"min": 6.5, "max": 9.3},
    ),
    Product(
        "LON05",
        "대출",
        FIRE,
        "아파트담보대출",
        "아파트를 담보로 최대 8억 원, 최장 35년",
        ("주택", "아파트"),
        rate={"min": 4.1, "max": 5.7},
    ),
    Product(
        "CRD01",
        "카드",
        CARD,
        TAPTAP,
        "커피와 생활비 할인, 연회비 1만 원",
        ("커피", "스타벅스", "교통", "통신"),
        benefits=(
            "스타벅스 50% 할인(전월 30만 원 이상, 월 1만 원 한도)",
            "대중교통·통신 10% 할인(월 각 5천 원 한도, 알뜰폰 제외)",
            "상품권 구매와 세금은 실적에서 제외",
        ),
        aliases=CARD_ALIASES[TAPTAP],
    ),
    Product(
        "CRD02",
        "카드",
        CARD,
        ID_ON,
        "많이 쓰는 영역 자동 할인, 연회비 2만 원",
        ("커피", "배달", "온라인"),
        benefits=(
            "커피·배달 중 많이 쓴 영역 30% 할인(전월 30만 원 이상, 월 1만 원 한도)",
            "온라인 간편결제 3% 할인(상품권 제외)",
        ),
        aliases=CARD_ALIASES[ID_ON],
    ),
    Product(
        "CRD03",
        "카드",
        CARD,
        MONIMO_CARD,
        "모니머니 적립, 연회비 5천 원",
        ("적립", "모니머니", "무실적"),
        benefits=("실적 조건 없이 1% 적립(세금, 공과금, 상품권 제외)",),
        aliases=CARD_ALIASES[MONIMO_CARD],
    ),
    Product(
        "CRD04",
        "카드",
        CARD,
        "삼성카드 taptap DIGITAL",
        "구독 서비스 할인, 연회비 1만 원",
        ("OTT", "넷플릭스", "구독"),
        benefits=("스트리밍 50% 할인(전월 30만 원 이상, 월 5천 원 한도)",),
        aliases=("탭탭디지털",),
    ),
    Product(
        "CRD05",
        "카드",
        CARD,
        "삼성 iD SIMPLE 카드",
        "어디서나 기본 할인, 연회비 7천 원",
        ("무실적", "단순"),
        benefits=("실적 조건과 한도 없이 0.7% 할인",),
        aliases=("아이디심플",),
    ),
    Product(
        "CRD06",
        "카드",
        CARD,
        "삼성 iD ALL 카드",
        "장보기와 해외 결제 할인, 연회비 2만 원",
        ("마트", "쇼핑", "해외", "직구"),
        benefits=("마트·백화점 5% 할인(전월 40만 원 이상, 월 1만 원 한도)", "해외 결제 1.5% 할인"),
        aliases=("아이디올",),
    ),
    Product(
        "CRD07",
        "카드",
        CARD,
        "삼성 iD ENERGY 카드",
        "주유 할인, 연회비 2만 원",
        ("주유", "기름", "자동차"),
        benefits=("4대 정유사 주유 건당 1만 원 할인(전월 50만 원 이상, 월 1회, LPG 제외)",),
        aliases=("아이디에너지",),
    ),
    Product(
        "CRD08",
        "카드",
        CARD,
        "삼성카드 & MILEAGE PLATINUM",
        "항공 마일리지 적립, 연회비 4만 9천 원",
        ("항공", "마일리지", "여행"),
        benefits=("실적 조건 없이 1천 원당 1마일 적립",),
        aliases=("앤마일리지 플래티넘",),
    ),
    Product(
        "INV01",
        "투자",
        SECURITIES,
        "중개형 ISA",
        "주식과 펀드를 담는 절세 계좌",
        ("절세", "주식", "ETF"),
        features=("의무 가입 3년", "원금 손실 가능"),
    ),
    Product(
        "INV02",
        "투자",
        SECURITIES,
        "국채 소액 투자",
        "국채를 1만 원부터 사는 서비스",
        ("안정", "채권", "소액"),
        features=("만기 보유 시 약정 이자", "중도 매도 시 손실 가능"),
    ),
)
BY_CODE = {product.code: product for product in PRODUCTS}

AGE_FACTORS = {"20대": 0.8, "30대": 1.0, "40대": 1.4, "50대": 2.0}
SEX_FACTORS = {"남": 1.0, "여": 0.9}
SEXES = {
    **dict.fromkeys(["남", "남자", "남성", "male", "m"], "남"),
    **dict.fromkeys(["여", "여자", "여성", "female", "f"], "여"),
}


def _identify(name: str) -> Product | None:
    return pick(name, PRODUCTS, lambda row: (row.code, row.name, row.company, *row.aliases))


def _find(name: str) -> Product:
    if product := _identify(name):
        return product
    raise ToolError("P404", "해당 상품을 찾지 못했습니다. 상품 이름을 정확히 알려 주세요.")


def _described(product: Product) -> Data:
    fields = (
        "code",
        "type",
        "company",
        "name",
        "summary",
        "coverage",
        "features",
        "benefits",
        "rate",
    )
    return record(product, *fields) | {"detail_url": f"monimo://products/{product.code}"}


@tool(read_only=True)
def product_search(
    product_type: ProductType, company: str | None = None, keyword: str | None = None
) -> Data | Notice:
    """List products on sale of one type, optionally by company and a short keyword."""
    results = [
        _described(row)
        for row in PRODUCTS
        if row.type == product_type
        and matches(company, row.company)
        and matches(keyword, row.name, row.company, row.summary, *row.needs, *row.aliases)
    ]
    return empty_unless(results, {"product_type": product_type, "results": results})


@tool(read_only=True)
def product_detail(product_code: ProductName) -> Data:
    """Get one product's terms."""
    return _described(_find(product_code))


@tool(read_only=True)
def product_compare(
    product_codes: Annotated[list[str], Field(description="Codes or names")],
) -> Data:
    """Get two or more products side by side."""
    identified = {name: _identify(name) for name in product_codes}
    products = {product.code: product for product in identified.values() if product}
    if len(products) < 2:
        raise ToolError("P400", "비교하려면 확인되는 상품이 두 개 이상 필요합니다.")
    note = "어느 상품이 유리한지는 이용 방식에 따라 다릅니다."
    if unknown := [name for name, product in identified.items() if product is None]:
        note += f" 찾지 못한 상품: {', '.join(unknown)}"
    return {"products": [_described(row) for row in products.values()], "compare_note": note}


@tool(read_only=True)
def product_recommend(
    product_type: ProductType,
    preference: Annotated[str | None, Field(description="The need, in Korean")] = None,
) -> Data | Notice:
    """Suggest up to three products for a need."""
    candidates = [product for product in PRODUCTS if product.type == product_type]
    if preference:
        candidates = ranked(preference, candidates, lambda product: product.needs)
    return empty_unless(
        candidates,
        {
            "product_type": product_type,
            "preference": preference,
            "candidates": [_described(product) for product in candidates[:3]],
            "note": "참고용 후보이며 특정 상품의 가입을 권하는 것은 아닙니다.",
        },
    )


@tool(read_only=True)
def insurance_premium_estimate(
    product_code: ProductName,
    age_group: Annotated[str, Field(description="20대, 30대, 40대 or 50대")],
    gender: Annotated[str, Field(description="남 or 여")],
) -> Data:
    """Estimate an insurance product's monthly premium."""
    age = re.fullmatch(r"([2-5])[0-9][대세살]?", squash(age_group))
    sex = SEXES.get(squash(gender))
    if age is None or sex is None:
        raise ToolError("P400", "연령대는 20대부터 50대까지, 성별은 남 또는 여로 알려 주세요.")
    product, band = _find(product_code), f"{age[1]}0대"
    if product.base_premium is None:
        raise ToolError(
            "P404", f"{product.name} 상품은 연령대와 성별로 보험료를 계산할 수 없습니다."
        )
    return {
        "product_code": product.code,
        "age_group": band,
        "gender": sex,
        "monthly_premium": round(product.base_premium * AGE_FACTORS[band] * SEX_FACTORS[sex]),
        "basis": f"{product.name} 기본 보장, {band} {sex}성 기준",
        "disclaimer": "실제 보험료는 나이, 건강 상태, 보장 내용에 따라 달라집니다.",
    }
