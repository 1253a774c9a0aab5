"""The `2) DATA` sheet of a golden data set: a row a case, with columns by position.

It has no skill names, descriptions or tools, so each row can only start a draft.
"""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from skills.formats.columns import bare
from skills.formats.incoming import Content, Incoming, Reading, tidy_lines
from skills.formats.tables import BadCell, MergedCell, Row, Table, refuse_bad_cells
from skills.models import Skill

FIRST_ROW = 7
COLUMNS = (
    *("dataset_id", "seq", "sector", "domain", "target", "path", "intent"),
    *("subagent", "case_type", "case", "utterance", "guide", "api"),
)
KEPT_AS_METADATA = ("dataset_id", "seq", "target", "path", "subagent", "case", "api")
VOCABULARY = {
    "sector": {"금융": "finance", "비금융": "non_finance"},
    "case_type": {"정상": "normal", "에러": "error", "멀티턴": "multiturn", "fallback": "fallback"},
    "domain": {
        "검색": "search",
        "이벤트": "event",
        "상품정보": "product_info",
        "금융정보": "financial_info",
        "모니모": "monimo",
        "삼성금융": "samsung_financial",
        "생명": "life",
        "화재": "fire",
        "카드": "card",
        "증권": "securities",
        "일상": "casual",
        "미지원질문": "unsupported",
    },
}


@dataclass
class GoldenRow(Incoming):
    def under_another_name(self) -> Skill | None:
        given = self.content["metadata"]
        same = {
            f"metadata__{key}__iexact": given[key] for key in ("seq", "dataset_id") if key in given
        }
        return Skill.objects.filter(**same).first() if same else None

    def applied_to(self, skill: Skill, *, overwrite: bool) -> Content | None:
        if not skill.pk or overwrite:
            self.warnings.append(_("Still to fill in: a name, a description, tools and steps."))
            return skill.content() | self.content
        # What a curator has made of the row since is worth more than the row.
        if not set(self.content["examples"]) <= set(skill.examples):
            message = _("The row is already the skill %(name)s, which is left as it is.")
            self.warnings.append(message % {"name": skill.name})
        return None


def _is_case(row: Row) -> bool:
    return len(row) > 6 and row[1].isdecimal() and bare(row[2]) in VOCABULARY["sector"]


def recognises(table: Table) -> bool:
    return bare(table.name) == "2data" or any(map(_is_case, table.rows.values()))


def read(table: Table, reading: Reading, *, label: str) -> None:
    started = False
    for number, row in table.rows.items():
        cells = dict(zip(COLUMNS, row + [""] * len(COLUMNS), strict=False))
        if not (cells["seq"] or cells["intent"]) or "필요 시" in cells["dataset_id"]:
            continue
        if isinstance(cells["seq"], MergedCell):  # The lower part of a case that is two rows high.
            continue
        # Rows added or removed above the header move where the cases start.
        started |= _is_case(row) or (number >= FIRST_ROW and not cells["seq"].strip("0123456789"))
        source = _("%(sheet)s, row %(number)s") % {"sheet": label, "number": number}
        with reading.at(source):
            if started:
                reading.skills.append(_draft(cells, source, number))


def _draft(cells: dict[str, str], source: str, number: int) -> GoldenRow:
    refuse_bad_cells({column: cells[column] for column in ("seq", "intent", "utterance", "guide")})
    cells = {
        column: "" if isinstance(cell, BadCell) else cell.replace("켈리", "젤리")
        for column, cell in cells.items()
    }
    cells["seq"] = cells["seq"] and cells["seq"].zfill(3)
    metadata = {key: cells[key] for key in KEPT_AS_METADATA if cells[key]}
    warnings = []
    for key, words in VOCABULARY.items():
        if given := cells[key]:
            metadata[key] = words.get(bare(given), given)
            if metadata[key] not in words.values():
                message = _("The %(key)s '%(value)s' is not a known one, and is kept as written.")
                warnings.append(message % {"key": key, "value": given})

    lines = tidy_lines(line.strip().removeprefix("- ") for line in cells["guide"].split("\n"))
    guide = [f"- {line}" for line in lines if not (line.startswith(("/", ":/")) or ":/svc" in line)]
    sections = [f"# {' '.join(cells['intent'].split())}"] if cells["intent"] else []
    sections += ["## 응답 가이드", "\n".join(guide)] if guide else []
    content = {
        "body": "\n\n".join(sections),
        "examples": tidy_lines(cells["utterance"].split("\n")),
        "metadata": metadata,
    }
    name = f"case_{cells['seq']}" if cells["seq"].isdecimal() else f"case_row_{number}"
    return GoldenRow(source, name, content, warnings, draft_only=True)
