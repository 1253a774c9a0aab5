"""How long the check at Publish takes: for the demo with 500 questions, and for ten times that.

    python -m bench.publish_check [--times 1 10]

Each time is for the admin's whole page, in a process whose index and encoder are loaded, as a
server's are. Cold is its first check, with no question embedded or routed yet.
"""

import argparse
import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from itertools import cycle, islice, product
from pathlib import Path
from typing import NamedTuple

from bench.processes import database_name, installation, table
from bench.routing import made_up_catalogue, run

DEMO = Path("demo/skills")
QUESTIONS = 500
EDITS = 9


def read(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def catalogue(times: int, folder: Path) -> tuple[Path, Path]:
    """The demo's questions, said again with an opening word until there are enough."""
    names = sorted(path.parent.name for path in DEMO.glob("*/SKILL.md"))
    skills, copies = DEMO, [("", name) for name in names]
    if times > 1:
        skills, _queries = made_up_catalogue(times * len(names), folder)
        copies = [(row["description"].split()[0], row["name"]) for row in read(skills)]
    asked: dict[str | None, list[str]] = {name: [] for name in [*names, None]}
    for row in read(DEMO / "questions.jsonl"):
        asked[row["skill"]].append(row["query"])
    rows = (
        {"query": f"{opening} {brand} {text}", "skill": skill}
        for opening, ((brand, skill), name) in product(["", "저기"], zip(copies, cycle(names)))
        for text in asked[name]
    )
    questions = folder / "questions.jsonl"
    questions.write_text("".join(json.dumps(row) + "\n" for row in islice(rows, times * QUESTIONS)))
    return skills, questions


class Seconds(NamedTuple):
    elapsed: float
    cpu: float  # of all threads; other load on the machine moves it less

    def __str__(self) -> str:
        return f"{self.elapsed:.1f} ({self.cpu:.1f})"


def seconds(work: Callable[[], object]) -> Seconds:
    started, used = time.perf_counter(), time.process_time()
    work()
    return Seconds(time.perf_counter() - started, time.process_time() - used)


def probe() -> dict[str, object]:
    import django

    django.setup()
    from django.contrib.auth.models import User
    from django.test import Client

    from skills import registry
    from skills.models import SavedQuestion, Skill
    from skills.routing import router
    from skills.tasks import index_now

    browser, chance = Client(HTTP_HOST="localhost"), random.Random(0)
    browser.force_login(User.objects.create_superuser("bench"))
    skills = list(Skill.objects.all())
    browser.get("/admin/skills/skill/")
    assert router.search("안녕").mode == "hybrid"

    def visit(address: str, expected: str) -> None:
        assert expected in browser.get(f"/admin/skills/skill/{address}").text

    def check(*edited: Skill) -> Seconds:
        for skill in edited:
            skill.examples += [f"{text} 좀" for text in chance.choice(skills).examples[:2]]
        registry.save_drafts(edited, author="bench")
        ids = ",".join(str(skill.pk) for skill in edited)
        return seconds(lambda: visit(f"review/publish/?ids={ids}", "Test questions routed right"))

    cold, *warm = [check(skill) for skill in chance.sample(skills, 1 + EDITS)]

    def publish_one() -> None:
        registry.publish([Skill.objects.edited()[0].pk], author="bench")
        index_now()

    publish_one()
    after_a_publish = check(chance.choice(skills))
    publish_one()
    threshold = seconds(lambda: visit("review/threshold/?threshold=0.7", "routed right"))
    publish_one()
    browser.post("/admin/skills/skill/prepare/")
    return {
        "Skills": len(skills),
        "Test questions": SavedQuestion.objects.count(),
        "One skill, cold": cold,
        f"One skill, warm, median of {EDITS}": statistics.median_low(warm),
        f"One skill, warm, worst of {EDITS}": max(warm),
        "One skill, first after a publish": after_a_publish,
        "The same, prepared by the editor": check(chance.choice(skills)),
        "A new threshold, first after a publish": threshold,
        "20 skills at once, warm": check(*chance.sample(skills, 20)),
        "Confused skills, first visit": seconds(lambda: visit("confusion/?report", "Mistakes")),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, nargs="*", default=[1, 10])
    parser.add_argument("--probe", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.probe:
        return print(json.dumps({label: str(value) for label, value in probe().items()}))
    columns = []
    for times in options.times:
        with installation() as site:
            site |= {"DJANGO_SETTINGS_MODULE": "config.settings", "SKILLDESK_DEMO": "1"}
            for path in catalogue(times, Path(site["SKILLDESK_HOME"])):
                run(sys.executable, "manage.py", "import_skills", path, **site)
            figures = run(sys.executable, "-m", "bench.publish_check", "--probe", **site)
            columns.append(json.loads(figures))
    rows: list[list[object]] = [[label, *(each[label] for each in columns)] for label in columns[0]]
    return table(
        [f"{database_name()}, seconds (CPU)", *(f"Demo × {times}" for times in options.times)], rows
    )


if __name__ == "__main__":
    main()
