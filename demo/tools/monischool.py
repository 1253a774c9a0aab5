"""Monischool, a quiz of four sessions a round."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

from pydantic import Field

from demo.common import Data, Integer, record, squash
from skills.tools import ToolError, quoted, tool

ROUND = "2026년 7월 1회차"
JELLIES_PER_ANSWER = 1
REWARD = f"젤리 {JELLIES_PER_ANSWER}개"


@dataclass(frozen=True)
class Quiz:
    session: int
    title: str
    question: str
    hint: str
    solutions: tuple[str, ...]
    answered_on: date | None = None
    correct: bool | None = None


QUIZZES = (
    Quiz(
        1,
        "저축",
        "적금은 목돈을 한 번에 맡기는 상품이다. (O/X)",
        "매달 조금씩 넣는 상품을 떠올려 보세요.",
        ("X",),
        answered_on=date(2026, 7, 6),
        correct=True,
    ),
    Quiz(
        2,
        "신용",
        "내 신용점수를 조회하면 점수가 떨어진다. (O/X)",
        "조회 기록이 평가에 쓰이는지 생각해 보세요.",
        ("X",),
        answered_on=date(2026, 7, 7),
        correct=False,
    ),
    Quiz(
        3,
        "이자",
        "원금뿐 아니라 이자에도 이자가 붙는 방식을 무엇이라고 할까요?",
        "두 글자이고, 단리와 짝을 이루는 말이에요.",
        ("복리",),
    ),
    Quiz(
        4,
        "투자",
        "지수를 따라가며 주식처럼 거래소에서 사고파는 펀드는 무엇일까요?",
        "E로 시작하는 알파벳 세 글자예요.",
        ("ETF", "상장지수펀드"),
    ),
)
OPEN = {quiz.session: quiz for quiz in QUIZZES if quiz.answered_on is None}

Session = Annotated[Integer, Field(description="The N of N교시")]


def _open_quiz(session: int) -> Quiz:
    if session not in OPEN:
        still_open = ", ".join(f"{number}교시" for number in OPEN)
        raise ToolError("S404", f"{session}교시는 지금 풀 수 없습니다. 열린 교시: {still_open}")
    return OPEN[session]


@tool(read_only=True)
def monischool_status_inquiry() -> Data:
    """Get which Monischool sessions of this round the customer took, and which were right."""
    sessions = [
        record(quiz, "session", "title")
        | {"participated": quiz.answered_on is not None, "correct": quiz.correct}
        for quiz in QUIZZES
    ]
    return {"round": ROUND, "sessions": sessions, "reward": f"정답마다 {REWARD}"}


@tool(read_only=True)
def monischool_quiz_inquiry() -> Data:
    """List the Monischool questions that the customer can still answer."""
    quizzes = [record(quiz, "session", "title", "question") for quiz in OPEN.values()]
    return {"round": ROUND, "available_quizzes": quizzes}


@tool(read_only=True)
def monischool_hint_inquiry(session: Session) -> Data:
    """Get the hint for an open Monischool session."""
    hint = _open_quiz(session).hint
    return {"session": session, "hint": hint, "hint_url": f"monimo://monischool/{session}/hint"}


def _confirm_answer(session: int, answer: str) -> str:
    return f"모니스쿨 {_open_quiz(session).session}교시에 답안을 제출합니다: {quoted(answer)}"


@tool(confirm=_confirm_answer)
def monischool_answer_submit(
    session: Session,
    answer: Annotated[str, Field(pattern=r"\S", description="The customer's answer alone")],
) -> Data:
    """Submit the customer's answer to an open Monischool session."""
    correct = squash(answer) in map(squash, _open_quiz(session).solutions)
    return {
        "session": session,
        "submitted": answer,
        "correct": correct,
        "reward": REWARD if correct else None,
    }
