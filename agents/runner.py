"""Starts, stops and stores turns. A turn is a task of its own; transports only subscribe."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from async_lru import alru_cache
from django.conf import settings
from django.db.models import Prefetch
from django.utils import translation
from django.utils.translation import gettext as _

from access.batching import SharedTrips
from access.caller import Caller
from access.db import in_database, in_database_apart
from access.errors import Refusal
from agents.approval import words_for
from agents.ask import Ask
from agents.events import Ended
from agents.language import language_of
from agents.loop import answer
from agents.models import Agent
from agents.turn import LiveTurn
from history import uploads
from history.models import Status
from history.sessions import another_users
from history.turns import Question, open_turns, store_outcomes
from mcpbridge import gate
from skills.models import Skill

logger = logging.getLogger(__name__)

STORE_RETRY_DELAYS = (0, 0.5, 2)


@dataclass
class _Running:
    turn: LiveTurn
    work: asyncio.Task[None]
    stopped_as: Status = Status.INTERRUPTED


_open = SharedTrips(open_turns, key=lambda asked: (asked.caller.client_id, asked.caller.session))
_store_outcome = SharedTrips(store_outcomes, key=lambda outcome: outcome.turn_id)
observers: list[Callable[[LiveTurn], None]] = []  # told of each turn as it starts
_running: dict[int, _Running] = {}
_supervisors: set[asyncio.Task[None]] = set()
_opening = 0
_checkpoints: asyncio.Task[None] | None = None


@alru_cache(maxsize=256, ttl=1)
async def _agent_named(name: str) -> Agent | None:
    skill_ids = Prefetch("skills", Skill.objects.only("pk").order_by())
    agents = Agent.objects.select_related("chat_model").prefetch_related(skill_ids)
    return await in_database(agents.filter(name=name).first)


def no_such_agent(name: str) -> Refusal:
    return Refusal(_("There is no agent named %(name)s.") % {"name": name[:100]}, status=404)


async def _worded(caller: Caller, ask: Ask) -> Ask:
    """With the question that will be stored, and our own words set to its language."""
    if ask.decision:
        ask = replace(ask, question=await in_database(words_for, ask.decision, caller))
    translation.activate(language_of(ask.question))
    if not ask.question.strip():
        if not ask.files:
            raise Refusal(_("The question is empty."))
        ask = replace(ask, question=f"📎 {ask.files[-1].name}")  # Never a yes, whatever its name.
    if len(ask.question) > settings.MAX_QUESTION_CHARS:
        message = _("The question is over the limit of %(limit)s characters (MAX_QUESTION_CHARS).")
        raise Refusal(message % {"limit": settings.MAX_QUESTION_CHARS}, status=413)
    if "\0" in ask.question:
        raise Refusal(_("The question holds a NUL character."))
    return ask


async def start_turn(caller: Caller, ask: Ask) -> LiveTurn:
    """Store the question and set the agent to work. Raises Refusal."""
    global _opening, _checkpoints
    started = time.monotonic()
    ask = await _worded(caller, ask)
    agent = await _agent_named(ask.agent) if ask.agent.isprintable() else None
    if agent is None:
        raise no_such_agent(ask.agent)
    if len(_running) + _opening >= settings.MAX_RUNNING_TURNS:
        message = _("The server is at its limit of %(limit)s turns at once (MAX_RUNNING_TURNS).")
        raise Refusal(message % {"limit": settings.MAX_RUNNING_TURNS}, status=503)

    _opening += 1
    try:
        files = await in_database_apart(uploads.admit, caller, ask.files) if ask.files else []
        window = (agent.window_turns, agent.window_chars)
        stored = await _open(Question(caller, agent.name, ask.question, *window, files))
    finally:
        _opening -= 1
    if stored is None:
        raise another_users()
    turn = LiveTurn(stored, ask, agent=agent, caller=caller, started=started)
    running = _running[turn.id] = _Running(turn, asyncio.create_task(answer(turn)))
    _supervisors.add(supervisor := asyncio.create_task(_supervise(running)))
    supervisor.add_done_callback(_supervisors.discard)
    if _checkpoints is None or _checkpoints.done():
        _checkpoints = asyncio.create_task(_checkpoint_while_running())
    for observe in observers:
        observe(turn)
    return turn


def running_turn(turn_id: int) -> LiveTurn | None:
    """If it runs in this process."""
    return running.turn if (running := _running.get(turn_id)) else None


def running_turns() -> list[LiveTurn]:
    return [running.turn for running in _running.values()]


def stop_turn(turn_id: int, status: Status = Status.STOPPED) -> None:
    """Stop the work. What was said so far is stored, and subscribers still get their end."""
    running = _running.get(turn_id)
    if running and not running.work.cancelling():
        running.stopped_as = status
        running.work.cancel()


async def finish_turns(*, grace: float) -> None:
    """Give running turns `grace` seconds, then stop and store the rest."""
    deadline = time.monotonic() + grace
    while _running or _opening or (gate.running_actions and time.monotonic() < deadline):
        if time.monotonic() >= deadline:
            for turn_id in _running:
                stop_turn(turn_id, Status.INTERRUPTED)
        await asyncio.sleep(0.05)


def cut_off_message() -> str:
    return _("The server is restarting, so the answer was cut off. Please ask again.")


async def _supervise(running: _Running) -> None:
    turn, status, error = running.turn, Status.FAILED, ""
    try:
        await running.work
        status = Status.ANSWERED
    except asyncio.CancelledError:
        status = running.stopped_as
        if status == Status.INTERRUPTED:
            error = cut_off_message()
    except Refusal as refusal:
        error = refusal.message
    except Exception:
        logger.exception("Turn %s failed.", turn.id)
        error = _("Something went wrong on our side. Please try again.")

    turn.close()
    if not await _store(turn, status, error):
        status, error = Status.FAILED, _("This answer could not be saved. Please try again.")
    del _running[turn.id]
    turn.feed.add(Ended(status, error, turn.card if status == Status.ANSWERED else None))


async def _store(turn: LiveTurn, status: Status, error: str) -> bool:
    for delay in STORE_RETRY_DELAYS:
        if delay:
            await asyncio.sleep(delay)
        try:
            await _store_outcome(turn.outcome(status, error))
        except Exception as failure:
            logger.error("Turn %s was not stored: %s", turn.id, type(failure).__name__)
        else:
            return True
    return False


async def _checkpoint_while_running() -> None:
    """Keep the text so far, and a sign of life, in case this process dies."""
    every = settings.CHECKPOINT_SECONDS
    while _running:
        await asyncio.sleep(every)
        before = time.monotonic() - every
        turns = [r.turn for r in _running.values() if r.turn.started < before and not r.work.done()]
        # Queued here and now, so that each comes before its turn's final outcome.
        stores = [_store_outcome(turn.outcome(Status.RUNNING)) for turn in turns]
        if any(await asyncio.gather(*stores, return_exceptions=True)):
            logger.error("Running turns were not checkpointed.")
