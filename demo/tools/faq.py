"""Help-desk answers. Figures come from the modules that enforce them."""

from dataclasses import dataclass

from demo.common import (
    CARD,
    FIRE,
    LIFE,
    MONIMO,
    SECURITIES,
    Data,
    empty_unless,
    matches,
    ranked,
    record,
)
from demo.tools import bingo, challenges, jelly, monimoney, monischool, referrals
from skills.tools import Notice, tool


@dataclass(frozen=True)
class Faq:
    faq_id: str
    company: str
    category: str
    question: str
    answer: str
    keywords: tuple[str, ...]


FAQS = (
    Faq(
        "FAQ01",
        MONIMO,
        "고객센터",
        "어떤 방법으로 상담받을 수 있나요?",
        "FAQ와 챗봇은 기다리지 않고 간단한 답을 찾기에, 상담원 채팅은 통화가 어려울 때, 전화는"
        " 급하거나 복잡한 문제에 알맞습니다.",
        ("상담 채널", "상담 방법", "상담", "채팅", "챗봇", "고객센터"),
    ),
    Faq(
        "FAQ02",
        MONIMO,
        "고객센터",
        "상담은 몇 시까지 하나요?",
        "전화와 상담원 채팅은 평일 09:00~18:00에 운영하고 주말과 공휴일에는 쉽니다. FAQ와"
        " 챗봇은 24시간 이용할 수 있습니다.",
        ("운영 시간", "상담 시간", "콜센터", "주말", "공휴일", "고객센터"),
    ),
    Faq(
        "FAQ03",
        MONIMO,
        "고객센터",
        "FAQ는 어떻게 검색하나요?",
        "자주 묻는 질문 화면 위쪽 검색창에 '자동이체'처럼 짧은 낱말을 넣거나 분류를 골라 찾습니다.",
        ("FAQ 검색", "자주 묻는 질문", "검색창"),
    ),
    Faq(
        "FAQ04",
        MONIMO,
        "고객센터",
        "모니모 앱 문의는 어디로 하나요?",
        "로그인, 앱 오류, 젤리, 모니머니는 모니모 고객센터(0000-0001)가 맡습니다.",
        ("전화번호", "대표번호", "앱 오류", "모니모 고객센터"),
    ),
    Faq(
        "FAQ05",
        LIFE,
        "고객센터",
        "삼성생명 문의는 어디로 하나요?",
        "종신·암·연금보험과 보험계약대출은 삼성생명 고객센터(0000-0002)가 맡습니다.",
        ("전화번호", "대표번호", "종신보험", "삼성생명"),
    ),
    Faq(
        "FAQ06",
        FIRE,
        "고객센터",
        "삼성화재 문의는 어디로 하나요?",
        "자동차·운전자·실손보험과 사고 접수는 삼성화재 고객센터(0000-0003)가 맡습니다.",
        ("전화번호", "대표번호", "사고 접수", "삼성화재"),
    ),
    Faq(
        "FAQ07",
        CARD,
        "고객센터",
        "삼성카드 문의는 어디로 하나요?",
        "카드 분실, 승인, 대금은 삼성카드 고객센터(0000-0004)가 맡습니다. 분실 신고는 24시간"
        " 받습니다.",
        ("전화번호", "대표번호", "분실", "삼성카드"),
    ),
    Faq(
        "FAQ08",
        SECURITIES,
        "고객센터",
        "삼성증권 문의는 어디로 하나요?",
        "주식 주문, 증권 계좌, IRP는 삼성증권 고객센터(0000-0005)가 맡습니다.",
        ("전화번호", "대표번호", "주문 오류", "삼성증권"),
    ),
    Faq(
        "FAQ09",
        MONIMO,
        "인증",
        "기기나 번호를 바꾸면 어떻게 하나요?",
        "본인 명의 휴대폰으로 본인인증을 다시 하고 간편비밀번호를 새로 등록합니다.",
        ("본인인증", "기기 변경", "휴대폰 번호", "로그인"),
    ),
    Faq(
        "FAQ10",
        MONIMO,
        "계좌",
        "자동이체 계좌는 어떻게 바꾸나요?",
        "카드나 보험의 계약 관리 화면에서 본인 명의 계좌로 바꿀 수 있습니다.",
        ("자동이체", "납부 계좌"),
    ),
    Faq(
        "FAQ11",
        MONIMO,
        "계좌",
        "계좌 연결이 되지 않아요.",
        "본인 명의 계좌인지, 은행 점검 시간이 아닌지 확인한 뒤 다시 연결해 주세요.",
        ("계좌 연결", "연결 오류"),
    ),
    Faq(
        "FAQ12",
        MONIMO,
        "회원",
        "탈퇴한 뒤 다시 가입할 수 있나요?",
        "탈퇴 30일 뒤부터 가입할 수 있고, 이전의 젤리는 되살릴 수 없습니다.",
        ("재가입", "탈퇴"),
    ),
    Faq(
        "FAQ13",
        MONIMO,
        "모니머니",
        "모니머니는 어디에 쓰나요?",
        "모니머니는 계좌에서 충전하거나 젤리를 바꿔 모으는 선불 잔액입니다. 송금, 간편결제,"
        " 투자, 보험료 납부에 쓸 수 있습니다.",
        ("모니머니", "사용처", "충전"),
    ),
    Faq(
        "FAQ14",
        MONIMO,
        "모니머니",
        "모니머니를 쓸 때 유의할 점은 무엇인가요?",
        f"충전과 출금에 수수료는 없고, 충전한 금액은 {monimoney.HOLD_DAYS}일 뒤부터 출금할 수"
        f" 있습니다. 마지막 거래 후 {monimoney.VALID_YEARS}년이 지나면 소멸하며, 환불은 본인"
        " 계좌 출금으로 받습니다. 탈퇴하려면 잔액을 먼저 출금해야 합니다.",
        ("모니머니", "유의사항", "환불", "유효기간"),
    ),
    Faq(
        "FAQ15",
        MONIMO,
        "혜택",
        "젤리는 무엇인가요?",
        f"미션과 이벤트로 모으는 보상이며, 1개를 모니머니 {jelly.WON_PER_JELLY}원으로 바꿀 수"
        " 있습니다.",
        ("젤리", "젤리 교환"),
    ),
    Faq(
        "FAQ16",
        MONIMO,
        "혜택",
        "젤리 챌린지는 어떻게 참여하나요?",
        f"젤리 챌린지는 {challenges.SIGN_UP_RULE} 신청하고, 다음 한 달 동안 목표를 채우면 스페셜"
        " 젤리를 받는 서비스입니다.",
        ("챌린지", "젤리 챌린지"),
    ),
    Faq(
        "FAQ17",
        MONIMO,
        "혜택",
        "빙고는 어떤 게임인가요?",
        f"매월 1일부터 말일까지 미션 {len(bingo.BOARD)}개로 스티커를 모아 붙이는 게임입니다."
        f" {bingo.LINES_FOR_BINGO}줄을 채우면 젤리 {bingo.BINGO_JELLIES}개를 받습니다.",
        ("빙고", "스티커"),
    ),
    Faq(
        "FAQ18",
        MONIMO,
        "혜택",
        "모니스쿨은 무엇인가요?",
        f"회차마다 {len(monischool.QUIZZES)}교시로 열리는 금융 퀴즈입니다. 교시마다 답을 한 번"
        f" 낼 수 있고, 맞히면 {monischool.REWARD}를 받습니다.",
        ("모니스쿨", "퀴즈"),
    ),
    Faq(
        "FAQ19",
        MONIMO,
        "혜택",
        "친구를 초대하면 무엇을 받나요?",
        "친구가 내 코드로 처음 가입하면 두 사람 모두 모니머니"
        f" {referrals.REWARD_PER_INVITE:,}원을 받고, {referrals.NEXT_TIER}명을 채우면"
        f" {referrals.TIER_REWARD}를 더 받습니다. 인원 제한은 없지만 재가입은 인정하지 않습니다.",
        ("친구 초대", "초대", "추천인"),
    ),
    Faq(
        "FAQ20",
        CARD,
        "카드",
        "카드는 어떻게 신청하나요?",
        "카드 선택, 본인인증, 정보 입력, 심사, 배송의 순서입니다. 신분증과 본인 명의 결제"
        " 계좌를 준비해 주세요.",
        ("카드 신청", "발급 절차"),
    ),
    Faq(
        "FAQ21",
        CARD,
        "카드",
        "가족카드는 누구에게 발급되나요?",
        "배우자, 부모, 만 19세 이상 자녀에게 발급할 수 있습니다. taptap O와 iD 시리즈가"
        " 대상이고 모니모카드는 제외됩니다.",
        ("가족카드", "배우자", "자녀"),
    ),
    Faq(
        "FAQ22",
        CARD,
        "카드",
        "신용카드 발급 자격은 어떻게 되나요?",
        "만 19세 이상이고 소득이나 재산을 확인할 수 있으면 심사를 거쳐 발급합니다. 학생과"
        " 국내에 등록한 외국인도 기준은 같습니다.",
        ("발급 자격", "대학생", "외국인", "미성년"),
    ),
    Faq(
        "FAQ23",
        CARD,
        "카드",
        "실물 없이 발급받을 수 있나요?",
        "taptap 시리즈와 모니모카드는 모바일 전용으로도 발급됩니다.",
        ("모바일 전용", "실물"),
    ),
    Faq(
        "FAQ24",
        LIFE,
        "대출",
        "금리인하요구권은 무엇인가요?",
        "소득이나 신용점수가 오른 고객이 금리를 낮춰 달라고 요구할 권리입니다. 신용 상태가"
        " 금리에 반영되는 신용대출과 담보대출이 대상이며 보험계약대출은 제외됩니다.",
        ("금리인하요구권", "금리 인하"),
    ),
    Faq(
        "FAQ25",
        SECURITIES,
        "증권",
        "다른 증권사의 주식을 옮겨 오려면?",
        "삼성증권 계좌를 만든 뒤 기존 증권사에 타사 대체 출고를 신청합니다.",
        ("주식 이전", "타사", "대체 출고", "옮기"),
    ),
    Faq(
        "FAQ26",
        SECURITIES,
        "증권",
        "연금 계좌는 어떻게 이전하나요?",
        "삼성증권에 연금 계좌를 열고 연금 가져오기를 신청하면 기존 회사가 이전 의사를 확인합니다.",
        ("연금 이전", "연금 계좌", "타사"),
    ),
    Faq(
        "FAQ27",
        SECURITIES,
        "증권",
        "공모주는 어떻게 청약하나요?",
        "청약 기간에 증거금을 넣고 공모주 메뉴에서 수량을 입력합니다.",
        ("공모주",),
    ),
    Faq(
        "FAQ28",
        SECURITIES,
        "증권",
        "해외주식 거래는 어떻게 시작하나요?",
        "종합 계좌에서 해외주식 거래를 신청하고 위험 고지에 동의한 뒤 환전해 주문합니다.",
        ("해외주식",),
    ),
    Faq(
        "FAQ29",
        SECURITIES,
        "증권",
        "주식을 판 돈은 언제 출금하나요?",
        "국내 주식은 판 날로부터 2영업일 뒤에 출금할 수 있습니다.",
        ("매도 대금", "판 돈", "예수금"),
    ),
    Faq(
        "FAQ30",
        SECURITIES,
        "증권",
        "자녀의 계좌는 어떻게 만드나요?",
        "법정대리인이 신분증, 가족관계증명서, 자녀의 기본증명서로 비대면 개설할 수 있습니다.",
        ("자녀 계좌", "미성년", "증권 계좌"),
    ),
)


@tool(read_only=True)
def faq_search(query: str, company: str | None = None) -> Data | Notice:
    """Search the help-desk FAQ by Korean keywords, optionally for one company."""
    candidates = [faq for faq in FAQS if matches(company, faq.company)]
    found = ranked(query, candidates, lambda faq: faq.keywords)[:5]
    return empty_unless(
        found,
        {
            "query": query,
            "company": company,
            "results": [record(faq, "faq_id", "category", "question", "answer") for faq in found],
            # With no match, the candidates' own keywords show what can be searched for.
            "recommended_keywords": list(
                dict.fromkeys(faq.keywords[0] for faq in found or candidates)
            )[:5],
        },
    )
