import csv
import inspect
import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from demo.samples import SAMPLES, SIGNALS, SKILL_SAMPLES
from skills.replies import reply_for, split_instructions, templates
from skills.tools import registry

ROOT = Path(__file__).resolve().parents[2]


def read_skill(path):
    _, front, text = path.read_text(encoding="utf-8").split("---\n", 2)
    front = yaml.safe_load(front)
    body, replies = split_instructions(text.strip())
    tools = front["metadata"].get("required_tools", [])
    return SimpleNamespace(**front, body=body, replies=replies, tools=tools)


SKILLS = {
    path.parent.name: read_skill(path) for path in sorted(ROOT.glob("demo/skills/*/SKILL.md"))
}
every_skill = pytest.mark.parametrize("name", SKILLS)


def shared_lines(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"{name} is not beside the repository.")
    return path.read_text(encoding="utf-8").splitlines()


def catalogue(name):
    rows = csv.DictReader(shared_lines(f"catalogue/{name}"), delimiter="\t", quoting=csv.QUOTE_NONE)
    return {row["name"]: row for row in rows}


def values_for(name, call, **changed):
    arguments = SAMPLES | SKILL_SAMPLES.get(name, {}) | changed
    results = {tool: call(tool, **arguments[tool])["data"] for tool in SKILLS[name].tools}
    return {key: value for data in results.values() for key, value in data.items()} | results


def test_tools_are_the_catalogues():
    rows = catalogue("tools.tsv")
    assert set(SAMPLES) == set(rows)
    for name, row in rows.items():
        parameters = inspect.signature(registry[name].function).parameters.values()
        declared = [p.name if p.default is p.empty else f"{p.name}={p.default}" for p in parameters]
        assert ",".join(declared) == re.sub(r":[\w\[\]]+", "", row["parameters"]), name
        assert registry[name].read_only == (row["action"] == "no"), name


def test_skills_are_the_catalogues():
    rows = catalogue("skills.tsv")
    assert set(SKILLS) == set(rows)
    for name, skill in SKILLS.items():
        assert ",".join(skill.tools) == rows[name]["required_tools"]
        for key in ("domain", "sector", "case_type"):
            assert skill.metadata[key] == rows[name][key]


def test_descriptions_and_examples_are_the_ones_that_routing_is_measured_with():
    for row in map(json.loads, shared_lines("data/ko189.skills.jsonl")):
        skill = SKILLS[row["name"]]
        assert skill.description == row["description"]
        assert skill.metadata["examples"] == row["examples"]


def test_every_demo_tool_has_a_sample_and_a_skill():
    tools = {
        name for name, tool in registry.items() if tool.function.__module__.startswith("demo.")
    }
    assert tools == set(SAMPLES) == {tool for skill in SKILLS.values() for tool in skill.tools}


@every_skill
def test_body_is_compact_and_has_a_step_for_each_tool(name):
    skill = SKILLS[name]
    assert skill.name == name
    assert re.findall("^## (.+)", skill.body, re.M) == ["Instructions", "응답 가이드", "예외 처리"]
    assert set(re.findall(r"`(\w+)`", skill.body)) == set(skill.tools)
    assert len(skill.body) + sum(map(len, skill.replies)) < 750
    # Short examples are bare topic names, which a body cannot avoid.
    assert not [
        text for text in skill.metadata["examples"] if len(text) > 12 and text in skill.body
    ]


@every_skill
def test_success_template_fills_from_real_output(name, call):
    reply = reply_for(templates(SKILLS[name]), "success", values_for(name, call))
    assert reply and "{" not in reply


@pytest.mark.parametrize("name", [name for name, skill in SKILLS.items() if skill.tools])
def test_every_other_outcome_has_a_template_that_fills(name, call):
    skill = SKILLS[name]
    assert "사유" in reply_for(templates(skill), "failure", {"message": "사유"})
    signals = [row for row in SIGNALS if row[0] in skill.tools]
    labels = {label for label, _ in templates(skill)}
    assert labels == {"success", "failure", *(signal for _, signal, _ in signals)}
    for tool, signal, arguments in signals:
        assert reply_for(templates(skill), signal, values_for(name, call, **{tool: arguments}))


@every_skill
def test_searches_that_a_body_dictates_find_something(name, data):
    searches = re.findall(r'`(faq_search|menu_search)`를 query "(.+?)"', SKILLS[name].body)
    for tool, query in searches:
        assert data(tool, query=query)["results"]


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("jelly_balance_inquiry", ["14개", "일반 젤리 12개", "스페셜 젤리 2개"]),
        ("monimoney_balance_inquiry", ["152,300원"]),
        ("card_billing_amount_inquiry", ["2026-07-25", "1,096,300원"]),
        ("temp_driver_status_inquiry", ["없어요", "2026-05-02~2026-05-05"]),
    ],
)
def test_answers_without_a_model_state_the_facts(name, facts, call):
    reply = reply_for(templates(SKILLS[name]), "success", values_for(name, call))
    assert [fact for fact in facts if fact not in reply] == []


def test_templates_that_list_rows_by_position_still_fit_the_fixtures(data):
    sessions = data("monischool_status_inquiry")["sessions"]
    missions = data("monthly_mission_status_inquiry")["missions"]
    assert [session["correct"] for session in sessions] == [True, False, None, None]
    assert [mission["achieved"] for mission in missions] == [True, True, False, False, False]
    assert len(data("bingo_mission_inquiry")["missions"]) == 9
    assert len(data("temp_driver_inquiry")["history"]) == 2
    assert data("insurance_loan_inquiry")["count"] == 1
