"""Turning a message into an example, or into a test question."""

from django.utils.translation import gettext as _

from access.errors import Refusal
from skills import registry
from skills.changes import changing_catalogue
from skills.checks import question_problem
from skills.formats.incoming import one_line, tidy_lines
from skills.models import SavedQuestion, Skill


def add_example(text: str, skill: Skill, *, author: str) -> bool:
    """Add it to the draft as that is now, whoever saved last. False if it was there already."""
    if not (example := one_line(text)):
        raise Refusal(_("An example cannot be empty."))
    with changing_catalogue():
        draft = Skill.objects.get(pk=skill.pk)
        if example in draft.examples:
            return False
        draft.examples = tidy_lines([*draft.examples, example])
        registry.save_drafts([draft], author=author)
    return True


def save_question(text: str, skill: Skill | None) -> SavedQuestion:
    """With None, no skill should take it. A question that is already saved gets the new answer."""
    if problem := question_problem(text := one_line(text)):
        raise Refusal(problem)
    return SavedQuestion.objects.update_or_create(
        text=text, defaults={"skill": skill, "origin": ""}
    )[0]
