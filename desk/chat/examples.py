"""What an empty page says of an agent, and the questions that it offers."""

from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Any

from django.utils.translation import get_language
from django.utils.translation import gettext as _

from agents.language import language_of
from agents.llm.endpoint import default_endpoint
from agents.models import Agent, Strategy
from agents.templated import runs_without_model
from skills.models import Skill, SkillVersion
from skills.replies import templates
from skills.tools import all_tools

OFFERED = 4
SKILLS_CONSIDERED = 300


@dataclass(frozen=True)
class Example:
    question: str
    confirms: bool = False
    origin: str = ""


def has_model(agent: Agent) -> bool:
    return bool(agent.chat_model_id or default_endpoint())


def _follows_skills(agent: Agent) -> bool:
    return agent.uses_skills and agent.strategy != Strategy.REFLECTION


def can_answer(agent: Agent) -> bool:
    return has_model(agent) or _follows_skills(agent)


def welcome(agent: Agent) -> dict[str, Any]:
    about, questions = _by_kind(agent)
    examples = _from_skills(agent) if _follows_skills(agent) else list(map(Example, questions))
    return {
        "about": about,
        "examples": examples if can_answer(agent) else [],
        "origins": sorted({example.origin for example in examples} - {""}),
        "has_model": has_model(agent),
        "can_answer": can_answer(agent),
    }


def _by_kind(agent: Agent) -> tuple[str, list[str]]:
    if agent.strategy == Strategy.REFLECTION:
        return _("This agent writes a draft, critiques it and rewrites it."), [
            _("Announce that our app now has a dark mode"),
            _("Encourage people to start saving this year"),
        ]
    if agent.uses_skills:
        return _("This agent picks the skill that fits your message, and follows it."), []
    if "search" in agent.tools:
        return _("This agent searches the web and cites its sources."), [
            _("What moved the won-dollar rate this week?"),
            _("Chart Korea's base rate over the last three years"),
        ]
    return _("This agent answers from the conversation and the files that you add."), [
        _("Compare simple and compound interest in a table"),
        _("Write a polite reply to a customer whose refund is late"),
    ]


def _from_skills(agent: Agent) -> list[Example]:
    """Look-ups from different domains, else skills with no tool, and then one action."""
    tools, with_model = all_tools(), has_model(agent)
    skills = Skill.objects.live()
    if agent.skills.exists():
        skills = skills.filter(agent=agent)
    # A team's own skills, which have no origin, come before those that were shipped.
    skills = skills.select_related("published").order_by("origin", "name")[:SKILLS_CONSIDERED]
    by_domain: dict[str, list[Example]] = {}
    actions, talks = [], []
    for skill in skills.only("origin", "published"):
        version = skill.published
        if not (version and version.examples and tools.keys() >= set(version.required_tools)):
            continue
        needed = [tools[name] for name in version.required_tools]
        takes_arguments = not runs_without_model(version, tools)
        if not with_model and (takes_arguments or not templates(version)):
            continue
        confirms = not all(tool.read_only for tool in needed)
        example = Example(_question_of(version), confirms, skill.origin)
        if confirms:
            actions.append((takes_arguments, example))
        elif needed:
            by_domain.setdefault(str(version.metadata.get("domain")), []).append(example)
        else:
            talks.append(example)
    # One that takes no arguments gets to its card without a question back.
    action = [example for _takes, example in sorted(actions, key=lambda pair: pair[0])[:1]]
    look_ups = list(filter(None, chain.from_iterable(zip_longest(*by_domain.values())))) + talks
    return look_ups[: OFFERED - len(action)] + action


def _question_of(version: SkillVersion) -> str:
    in_the_language = (text for text in version.examples if language_of(text) == get_language())
    return str(next(in_the_language, version.examples[0]))
