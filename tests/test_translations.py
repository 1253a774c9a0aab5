import shutil
import subprocess
import sys

import polib
import pytest

from tests.site import ROOT

CATALOGUE = "locale/ko/LC_MESSAGES/django"


def test_the_compiled_catalogue_has_every_message_in_korean():
    source = {entry.msgid: entry.msgstr for entry in polib.pofile(ROOT / f"{CATALOGUE}.po")}
    compiled = {entry.msgid: entry.msgstr for entry in polib.mofile(ROOT / f"{CATALOGUE}.mo")}

    assert compiled == source


@pytest.mark.skipif(not shutil.which("xgettext"), reason="GNU gettext is not installed.")
def test_the_catalogue_has_every_message_in_the_source(tmp_path):
    copy = tmp_path / "project"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))

    subprocess.run([sys.executable, "manage.py", "makemessages", "-l", "ko"], cwd=copy, check=True)

    catalogue = polib.pofile(copy / f"{CATALOGUE}.po")
    assert [entry.msgid for entry in catalogue if not (entry.obsolete or entry.translated())] == []
