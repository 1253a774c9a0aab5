"""The check at Publish: which test questions and examples a change would fix, and which break."""

from collections import Counter
from dataclasses import dataclass, replace
from hashlib import sha256

import msgspec
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from access.errors import Refusal
from skills.changes import changing_catalogue
from skills.models import Catalogue, SavedQuestion, Skill
from skills.proposals import Proposal
from skills.routing import overlay, router
from skills.routing.comparing import Comparison, claims_in


@dataclass(frozen=True, order=True)
class Case:
    """A message, and skills by name. An empty name is no skill."""

    is_example: bool
    expected: str
    text: str
    before: str
    after: str


@dataclass(frozen=True)
class Check:
    proposal: Proposal
    basis: str  # what it was worked out from
    cases: list[Case]
    changes_routing: bool
    lacked_vectors: bool  # The embedding model was away, so real routing may differ.

    @property
    def fixed(self) -> list[Case]:
        return [case for case in self.cases if case.before != case.expected == case.after]

    @property
    def broken(self) -> list[Case]:
        return [case for case in self.cases if case.before == case.expected != case.after]

    @property
    def score(self) -> dict[str, int]:
        """How many test questions there are, and how many are routed right."""
        questions = [case for case in self.cases if not case.is_example]
        return {
            "total": len(questions),
            "before": sum(case.before == case.expected for case in questions),
            "after": sum(case.after == case.expected for case in questions),
        }

    @property
    def losses(self) -> list[str]:
        """The breakage in sentences, the largest first."""
        counts = Counter((case.expected, case.is_example) for case in self.broken)
        return [_loss(name, is_example, n) for (name, is_example), n in counts.most_common()]

    @property
    def digest(self) -> str:
        """Of the change and its breakage. A form sends it back, to say what was shown."""
        proposal = self.proposal
        return _digest(
            [(skill.name, skill.published_id, skill.content()) for skill in proposal.skills],
            [(version.name, version.content()) for version in proposal.versions],
            [skill.name for skill in proposal.retired],
            proposal.questions,
            [proposal.catalogue.threshold] if proposal.catalogue else [],
            self.broken,
        )


def _loss(name: str, is_example: bool, count: int) -> str:
    if not name:
        message = ngettext(
            "This gives a skill to %(count)s question that should have none.",
            "This gives a skill to %(count)s questions that should have none.",
            count,
        )
    elif is_example:
        message = ngettext(
            "This takes %(count)s example from %(name)s.",
            "This takes %(count)s examples from %(name)s.",
            count,
        )
    else:
        message = ngettext(
            "This takes %(count)s question from %(name)s.",
            "This takes %(count)s questions from %(name)s.",
            count,
        )
    return message % {"count": count, "name": name}


def _digest(*parts: object) -> str:
    return sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()


def _basis() -> str:
    """All that routing depends on."""
    catalogue, live = Catalogue.load(), Skill.objects.live().order_by("pk").values_list("published")
    return _digest(catalogue.threshold, catalogue.embedding_model, list(live))


def _questions(proposal: Proposal) -> dict[str, str]:
    """The right skill of each. A retired skill's questions rest with it."""
    names: dict[int | None, str] = dict(
        Skill.objects.filter(retired_at=None).values_list("pk", "name")
    )
    names |= {version.skill_id: version.name for version in proposal.versions}
    names[None] = ""
    saved = SavedQuestion.objects.values_list("text", "skill")
    return {text: names[skill] for text, skill in saved if skill in names} | proposal.questions


def prepare() -> None:
    """Do now the half of a check that does not depend on the change. This process remembers it."""
    claims_in(router.as_published(), list(SavedQuestion.objects.values_list("text", flat=True)))


def check(proposal: Proposal) -> Check:
    """Route with and without the change. Nothing is written."""
    basis, before = _basis(), router.as_published()
    after = overlay.laid_over(before, proposal.versions, gone=[s.pk for s in proposal.retired])
    comparison = Comparison(before, replace(after, catalogue=proposal.catalogue or after.catalogue))
    if not (comparison.changed or comparison.moves_threshold):
        return Check(proposal, basis, [], changes_routing=False, lacked_vectors=False)
    wanted = [(False, name, text) for text, name in _questions(proposal).items()]
    wanted += [(True, name, text) for text, name in comparison.examples_at_stake()]
    claims = comparison.claims([text for _is_example, _name, text in wanted])
    cases = sorted(Case(*each, *claimed) for each, claimed in zip(wanted, claims, strict=True))
    lacked_vectors = comparison.lacked_vectors and bool(before.catalogue.embedding_model)
    return Check(proposal, basis, cases, changes_routing=True, lacked_vectors=lacked_vectors)


def go_ahead(checked: Check, *, seen: str, accepts_breakage: bool, author: str) -> None:
    """Make the change, if it and its breakage are still those whose digest the curator was sent."""
    outdated = _("Something changed since this was checked, so nothing was done. Read it again.")
    if seen != checked.digest:
        raise Refusal(outdated, status=409)
    if checked.broken and not accepts_breakage:
        raise Refusal(_("To go on, accept what this breaks."), status=409)
    # The check is too slow to hold the lock for, so look under it for anything that came between.
    with changing_catalogue():
        read = {skill.pk: skill.revision for skill in checked.proposal.skills if skill.pk}
        stored = Skill.objects.only("revision").in_bulk(read)
        is_edited = any(stored[pk].revision != revision for pk, revision in read.items())
        if is_edited or _basis() != checked.basis:
            raise Refusal(outdated, status=409)
        checked.proposal.make(author=author)
