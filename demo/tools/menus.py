"""Where things are in the app."""

from dataclasses import dataclass

from demo.common import Data, empty_unless, ranked, record, squash
from skills.tools import Notice, tool


@dataclass(frozen=True)
class Menu:
    menu_id: str
    parent: str
    name: str
    tasks: tuple[str, ...]
    keywords: tuple[str, ...]
    note: str | None = None

    @property
    def words(self) -> set[str]:
        return {self.name, *self.keywords}


MENUS = (
    Menu(
        "assets",
        "홈",
        "자산",
        ("전체 자산 보기", "금융기관 연결"),
        ("마이데이터", "통합 자산", "신용점수"),
        "다른 금융사의 자산을 보려면 마이데이터를 먼저 연결해야 합니다.",
    ),
    Menu("spending", "자산", "소비", ("월별 지출 보기", "예산 설정"), ("지출", "예산", "내역")),
    Menu(
        "spending/scope",
        "자산 > 소비",
        "소비 집계 설정",
        ("계좌이체 포함 켜기·끄기", "포인트 결제 포함 켜기·끄기"),
        ("소비 집계", "집계 범위", "이체 포함"),
    ),
    Menu(
        "food-picker",
        "자산 > 소비",
        "오늘 뭐 먹지",
        ("음식 무작위로 뽑기",),
        ("음식", "점심", "저녁", "야식"),
    ),
    Menu(
        "jelly",
        "혜택",
        "젤리",
        ("보유 젤리 보기", "모니머니로 교환"),
        ("포인트", "리워드", "적립", "혜택", "전환"),
    ),
    Menu(
        "monimoney",
        "홈",
        "모니머니",
        ("잔액 보기", "충전", "출금"),
        ("포인트", "리워드", "적립", "내역"),
    ),
    Menu(
        "card/points",
        "전체 > 카드",
        "카드 포인트",
        ("보너스 포인트 보기", "포인트 전환"),
        ("포인트", "리워드", "적립", "전환"),
    ),
    Menu(
        "card/usage",
        "전체 > 카드",
        "카드 이용 내역",
        ("승인 내역 보기", "즉시결제"),
        ("내역", "즉시결제", "선결제"),
    ),
    Menu(
        "card/apply",
        "전체 > 카드",
        "카드 신청",
        ("카드 고르기", "신청서 작성", "심사 결과 보기"),
        ("카드 발급",),
    ),
    Menu(
        "events",
        "혜택",
        "이벤트",
        ("진행 중인 이벤트 보기", "응모", "당첨 확인"),
        ("행사", "프로모션", "응모", "혜택"),
    ),
    Menu("attendance", "혜택", "출석체크", ("오늘 출석하기",), ("출석",)),
    Menu("coupons", "혜택", "쿠폰함", ("받은 쿠폰 보기",), ("쿠폰", "혜택")),
    Menu("transfer", "홈", "송금", ("계좌로 보내기", "송금 내역 보기"), ("이체", "내역")),
    Menu(
        "insurance/claim",
        "전체 > 보험",
        "보험금 청구",
        ("청구 화면으로 이동", "진행 상황 보기"),
        ("보험금",),
    ),
    Menu(
        "insurance/cancel",
        "전체 > 보험 > 계약 관리",
        "보험 해지",
        ("예상 환급금 보기", "해지 신청"),
        ("해약", "계약 해지"),
        "해지하면 보장이 끝나고, 환급금이 낸 보험료보다 적을 수 있습니다.",
    ),
    Menu(
        "loans/rate-cut",
        "전체 > 대출 > 대출 관리",
        "금리인하요구권",
        ("신청", "심사 결과 보기"),
        ("금리 인하",),
    ),
    Menu(
        "help",
        "전체",
        "고객센터",
        ("FAQ 검색", "채팅 상담", "전화 상담"),
        ("고객지원", "문의", "상담"),
    ),
    Menu(
        "help/faq",
        "전체 > 고객센터",
        "자주 묻는 질문",
        ("검색어로 찾기", "분류별로 보기"),
        ("FAQ", "도움말"),
    ),
    Menu("notices", "전체", "공지사항", ("공지 읽기",), ("공지",)),
    Menu(
        "settings/security",
        "전체 > 설정",
        "인증·보안",
        ("간편비밀번호 변경", "지문·얼굴·패턴 로그인 설정"),
        ("인증", "보안", "비밀번호", "비번", "지문", "페이스", "패턴", "로그인"),
        "설정을 바꿀 때 본인 확인을 거칠 수 있습니다.",
    ),
    Menu("settings/alerts", "전체 > 설정", "알림 설정", ("알림 켜기·끄기",), ("알림", "푸시")),
    Menu(
        "settings/display",
        "전체 > 설정",
        "화면 설정",
        ("큰 글씨 모드", "다크 모드"),
        ("글씨", "글자", "다크"),
    ),
    Menu(
        "settings/leave",
        "전체 > 설정 > 내 정보",
        "회원 탈퇴",
        ("탈퇴 신청",),
        ("탈퇴",),
        "남은 모니머니를 먼저 출금해야 합니다.",
    ),
)


def _result(menu: Menu) -> Data:
    return record(menu, "menu_id", "name", "tasks", "note") | {
        "path": f"{menu.parent} > {menu.name}",
        "deeplink": f"monimo://{menu.menu_id}",
    }


@tool(read_only=True)
def menu_search(query: str) -> Data | Notice:
    """Find app menus by keyword. exact_match is false when several menus could be meant."""
    named = [menu for menu in MENUS if squash(menu.name) == squash(query)]
    found = named or ranked(query, MENUS, lambda menu: menu.words)[:5]
    results = [_result(menu) for menu in found]
    return empty_unless(
        results, {"query": query, "exact_match": len(found) == 1, "results": results}
    )
