"""The manual's examples run, its links lead somewhere, and it names every setting."""

import re
import shutil
import subprocess

import openai
import pytest
from django.core.management import get_commands

from tests.scripted_model import says
from tests.site import KEY, ROOT

PAGES = [*ROOT.glob("README*.md"), *sorted((ROOT / "docs").glob("*.md"))]
BLOCKS = [
    block for page in PAGES for block in re.findall(r"(?s)```(\w+)\n(.*?)```", page.read_text())
]


def examples(language, holding):
    return [code for kind, code in BLOCKS if kind == language and holding in code]


@pytest.fixture
def here(web, model):
    model.otherwise = lambda request: says("젤리는 14개예요.")
    return lambda code: code.replace("127.0.0.1:5555", f"127.0.0.1:{web.port}")


@pytest.mark.parametrize("code", examples("sh", "curl "), ids=lambda code: code[5:60])
def test_each_curl_line_works(here, code):
    script = (
        f'set -e; curl() {{ command curl --fail --noproxy "*" "$@"; }}; KEY={KEY}\n{here(code)}'
    )

    done = subprocess.run(["bash", "-c", script], cwd=ROOT, capture_output=True, text=True)

    assert done.returncode == 0 and done.stdout and '"error"' not in done.stdout, done


def test_the_openai_example_works(here, capsys, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    [code] = examples("python", "openai.OpenAI")

    exec(here(code), {"openai": openai, "KEY": KEY})

    assert "14개" in capsys.readouterr().out


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed.")
def test_the_sockets_example_works(here):
    [code] = examples("js", "new WebSocket")
    command = ["node", "--experimental-websocket", "-e", f"const KEY = '{KEY}';{here(code)}"]

    assert "14개" in subprocess.run(command, capture_output=True, text=True, timeout=30).stdout


def test_every_command_and_make_target_exists():
    text = "\n".join(page.read_text() for page in PAGES)
    targets = re.findall(r"(?m)^([\w-]+):", (ROOT / "Makefile").read_text())

    assert set(
        re.findall(r"(?:manage\.py|^skilldesk|`skilldesk|bin/skilldesk) ([a-z_]+)(?=[ `\n])", text)
    ) <= {*get_commands()}
    assert set(re.findall(r"(?m)(?:^|`|services )make ([a-z-]+)(?=`|$| +#)", text)) <= {*targets}


def test_every_setting_is_documented():
    source = "".join(path.read_text() for path in ROOT.glob("config/settings/*.py"))
    names = re.findall(r'setting\(\s*"(\w+)"', source)
    assert len(names) > 50

    assert [
        name for name in names if f"`{name}`" not in (ROOT / "docs/settings.md").read_text()
    ] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
