"""What a curator should know about a draft, though it can be saved and published as it is."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from django.utils.translation import gettext as _

from skills import tool_fields
from skills.checks import warnings_about
from skills.hooks import sandbox, script
from skills.hooks.sandbox import HookFailed
from skills.hooks.standard import OK
from skills.models import Skill
from skills.replies import placeholders, templates
from skills.routing.ngrams import words_of
from skills.tools import all_tools

Results = Mapping[str, list[Any]]

_IN_A_FAILURE = {"code", "message"}
_MOST_SHOWN = 20


def known_results(skill: Skill) -> Results:
    return {name: tool_fields.results_of(name) for name in skill.required_tools}


def advice_on(skill: Skill, *, hook: str) -> dict[str, list[str]]:
    """Messages by field. `skill` need not be saved, and `hook` is its script's source."""
    results = known_results(skill)
    found = {
        **{key: [text] for key, text in warnings_about(skill.content(), all_tools()).items()},
        "examples": list(_shared_examples(skill)),
        "replies": list(_unknown_fields(skill, results)),
        "hook": list(_hook_faults(hook, results)) if hook else [],
    }
    return {key: texts[:_MOST_SHOWN] for key, texts in found.items() if texts}


def _bare(text: str) -> str:
    return "".join(words_of(text))


def _shared_examples(skill: Skill) -> Iterator[str]:
    own = {_bare(text): text for text in skill.examples}
    others = Skill.objects.filter(retired_at=None).exclude(pk=skill.pk or 0)
    rows = others.values_list("name", "examples", "published__examples") if own else []
    for name, drafted, published in rows:
        for key in dict.fromkeys(map(_bare, dict.fromkeys(drafted + (published or [])))):
            if key and key in own:
                message = _("“%(text)s” is already an example of %(name)s.")
                yield message % {"text": own[key], "name": name}


def _unknown_fields(skill: Skill, results: Results) -> Iterator[str]:
    fields = tool_fields.fields_of(results)
    unknown = {
        name: None
        for label, text in templates(skill)
        for name in placeholders(text)
        if not tool_fields.may_fill(name, fields)
        and not (label == "failure" and name in _IN_A_FAILURE)
    }
    if unknown and (unseen := [name for name, known in results.items() if not known]):
        message = _("%(fields)s cannot be checked yet: no result of %(tools)s is known.")
        braced = ", ".join(f"{{{name}}}" for name in unknown)
        yield message % {"fields": braced, "tools": ", ".join(unseen)}
        return
    shown = tool_fields.fields_of(results, to_show=True)
    for name in list(unknown)[:_MOST_SHOWN]:
        message = _("None of this skill's tools is known to return {%(field)s}.") % {"field": name}
        hints = get_close_matches(name, shown, 1)
        yield " ".join([message, *(_("Did you mean {%(field)s}?") % {"field": h} for h in hints)])


def why_hook_cannot_load(source: str) -> str:
    try:
        sandbox.run(source, "_no_stage", [])
    except HookFailed as failure:
        return _("The hook does not run: %(reason)s") % {"reason": failure}
    return ""


def _hook_faults(source: str, results: Results) -> Iterator[str]:
    """Each stage is called once in the sandbox. No tool runs."""
    if reason := why_hook_cannot_load(source):
        yield reason
        return
    if not any(stage in source for stage in script.STAGES):
        yield _("The hook defines none of %(stages)s.") % {"stages": ", ".join(script.STAGES)}
    context = {"client": "staff", "user": "staff", "session": "trial", "confirmed": True}
    samples = {name: tool_fields.samples_in(known) for name, known in results.items()}
    envelopes = {
        name: {"code": OK, "message": "success", "data": known[0] if known else {}}
        for name, known in samples.items()
    }
    tool = next(iter(envelopes), "")
    calls: dict[str, list[Any]] = {"on_skill_load": []}
    if tool:
        calls |= {"before_tool": [tool, {}], "after_tool": [tool, envelopes[tool]]}
    for stage, arguments in (calls | {"finalize": [envelopes]}).items():
        try:
            sandbox.run(source, stage, [*arguments, context])
        except HookFailed as failure:
            # A real call has arguments and data that a trial cannot make up.
            is_guesswork = stage == "before_tool" or not all(samples.values())
            if not (is_guesswork and "KeyError" in str(failure)):
                message = _("%(stage)s failed on a trial call: %(reason)s")
                yield message % {"stage": stage, "reason": failure}
