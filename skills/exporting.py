"""One writer for each format. The command, the admin and REST all come through here."""

import io
import mimetypes
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO

from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.utils.translation import gettext as _

from access.errors import Refusal
from skills.formats import bundles, sheet, skillmd, tables
from skills.genos.preprocessor import RESERVED_KEYS
from skills.models import SavedQuestion, Skill, SkillVersion

FILE_NAMES = {
    "zip": "skills.zip",
    "genos": "genos_skills.zip",
    "xlsx": "skills.xlsx",
    "csv": "skills.csv",
    "template": "skills_template.xlsx",
}


def published(skills: QuerySet[Skill]) -> Iterator[SkillVersion]:
    live = Skill.objects.live().filter(pk__in=skills.values("pk"))
    return (
        SkillVersion.objects.filter(pk__in=live.values("published")).order_by("name").iterator(200)
    )


def export(kind: str, skills: QuerySet[Skill], file: IO[bytes], *, korean: bool = False) -> None:
    """Zips hold what is published. Sheets add never-published drafts, to be finished there."""
    if kind == "zip":
        return _write_zip(bundles.write(published(skills)), file)
    if kind == "genos":
        return _write_zip(map(_for_genos, published(skills)), file)

    listed = skills.filter(retired_at=None).select_related("published").order_by("name")
    questions = SavedQuestion.objects.filter(Q(skill__in=listed.values("pk")) | Q(skill=None))
    if kind == "template":
        listed, questions = listed.none(), questions.none()
    rows = sheet.skill_rows(listed.iterator(200), korean=korean)
    if kind == "csv":
        return tables.write_csv(rows, file)
    titles = ("스킬", "테스트 질문") if korean else ("Skills", "Test questions")
    contents = (rows, sheet.question_rows(questions.select_related("skill"), korean=korean))
    return tables.write_workbook(dict(zip(titles, contents, strict=True)), sheet.WIDTHS, file)


def download(kind: str, skills: QuerySet[Skill], *, korean: bool) -> HttpResponse:
    file, name = io.BytesIO(), FILE_NAMES[kind]
    export(kind, skills, file, korean=korean)
    headers = {
        "Content-Type": mimetypes.guess_type(name)[0] or "application/octet-stream",
        "Content-Disposition": f'attachment; filename="{name}"',
    }
    return HttpResponse(file.getvalue(), headers=headers)


def _for_genos(skill: SkillVersion) -> tuple[str, bytes]:
    if reserved := sorted(RESERVED_KEYS & skill.metadata.keys()):
        message = _(
            "%(name)s: GenOS has a field of its own called '%(key)s'. Rename that metadata."
        )
        raise Refusal(message % {"name": skill.name, "key": reserved[0]})
    return f"{skill.name}.md", skillmd.write(skill, for_genos=True)


def _write_zip(files: Iterable[tuple[str, bytes]], file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for path, data in files:
            # With ZipInfo's fixed date, the same skills give the same bytes.
            info = zipfile.ZipInfo(path)
            info.external_attr = 0o100644 << 16
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
