import io
import re
import zipfile

import httpx2
import pytest

from access.keys import create_key
from config.urls_lean import urlpatterns
from skills.models import Skill
from tests.scripted_model import calls, says
from tests.site import eventually
from tests.skill_files import skill_md, write_zip


@pytest.fixture
def name(chat_id):
    return f"gym-{chat_id[:8]}"


@pytest.fixture
def gym(bare, name):
    skill = {
        "name": name,
        "description": "사내 헬스장 운영 시간 안내",
        "replies": ["밤 10시까지입니다."],
    }
    assert bare.http.post("/api/skills/", json=skill | {"publish": True}).status_code == 201
    return f"/api/skills/{name}/"


@pytest.fixture
def as_chat(bare):
    return {"Authorization": f"Bearer {create_key(client_name='chat only', scopes=['chat'])}"}


def test_an_edit_published_on_one_process_changes_what_another_answers(web, bare, gym):
    def answer():
        return bare.ask("사내 헬스장 운영 시간이 어떻게 돼요").text

    eventually(lambda: answer() == "밤 10시까지입니다.", seconds=5)

    web.http.patch(gym, json={"replies": ["자정까지입니다."]})
    assert answer() == "밤 10시까지입니다."
    web.http.post(f"{gym}publish/")
    assert answer() == "자정까지입니다."
    web.http.post(f"{gym}versions/1/restore/")
    assert answer() == "밤 10시까지입니다."
    web.http.post(f"{gym}retire/")
    assert answer() != "밤 10시까지입니다."

    versions = web.http.get(f"{gym}versions/").json()
    assert [(v["number"], v["author"]) for v in versions] == [
        (n, "default (API)") for n in (3, 2, 1)
    ]


def test_a_chat_key_reads_what_is_published_and_can_change_nothing(bare, gym, name, as_chat):
    bare.http.patch(gym, json={"body": "secret draft"})
    bare.http.post("/api/skills/", json={"name": f"{name}-2", "description": "secret draft"})

    assert "secret" not in bare.http.get(gym, headers=as_chat).text
    assert bare.http.get("/api/skills/?contains=secret", headers=as_chat).json()["results"] == []
    assert (
        len(bare.http.get(f"/api/skills/?contains={name}", headers=as_chat).json()["results"]) == 1
    )
    assert bare.http.get("/api/skills/search/?q=gym", headers=as_chat).status_code == 200
    attempts = [
        ("POST", "/api/skills/"),
        ("PATCH", gym),
        ("PUT", gym),
        ("GET", "/api/skills/export/"),
    ]
    attempts += [("POST", gym + verb) for verb in ("publish/", "retire/", "versions/1/restore/")]
    attempts += [("POST", "/api/skills/import/"), ("GET", f"{gym}versions/")]
    for method, path in attempts:
        assert bare.http.request(method, path, headers=as_chat, json={}).status_code == 403


@pytest.mark.parametrize(
    "path", ["/api/skills/", "/api/skills/search/?q=a", "/api/docs/", "/api/schema/"]
)
@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}])
def test_without_a_key_it_is_401(bare, path, headers):
    assert httpx2.get(bare.url + path, headers=headers, trust_env=False).status_code == 401


def test_the_list_filters_and_pages(bare):
    names, url = [], "/api/skills/?domain=card&state=published&page_size=4"
    while url:
        page = bare.http.get(url).json()
        names, url = names + [skill["name"] for skill in page["results"]], page["next"]

    assert names == [s.name for s in Skill.objects.live() if s.metadata.get("domain") == "card"]
    assert len(names) > 4
    with_tool = bare.http.get("/api/skills/?required_tool=jelly_level_inquiry&state=published")
    assert [skill["name"] for skill in with_tool.json()["results"]] == [
        "jelly_conversion_rate_inquiry"
    ]


def test_a_stale_revision_or_a_taken_name_is_a_conflict(bare, gym):
    revision = bare.http.get(gym).json()["revision"]
    assert bare.http.patch(gym, json={"body": "a", "revision": revision}).status_code == 200

    assert bare.http.patch(gym, json={"body": "b", "revision": revision}).status_code == 409
    assert bare.http.patch(gym, json={"name": "tarot_inquiry"}).status_code == 409
    assert bare.http.get(gym).json()["body"] == "a"


@pytest.mark.parametrize(
    "content",
    [
        b'{"name": "Bad Name"}',
        b'{"body": "a\\u0000"}',
        b'{"body": "\\ud800"}',
        b'{"examples": "one"}',
        b'{"instructions": "a", "body": "b"}',
        b'{"\\ud800": "a"}',
        b'{"metadata": {"a\\u0000": "b"}}',
        b'{"description": "", "publish": true}',
        b"[" * 100_000,
        b"[]",
    ],
    ids=lambda content: str(content[:24]),
)
def test_a_bad_write_is_a_400_that_changes_nothing(bare, gym, content):
    before = bare.http.get(gym).json()

    response = bare.http.patch(gym, content=content, headers={"Content-Type": "application/json"})

    assert response.status_code == 400
    assert bare.http.get(gym).json() == before


def test_what_was_read_can_be_written_back(bare, gym):
    skill = bare.http.get(gym).json() | {"body": "edited"}

    assert bare.http.put(gym, json=skill).json()["body"] == "edited"


@pytest.mark.parametrize(
    ("options", "status"),
    [({"params": {"dry_run": "true"}}, 200), ({"data": {"dry-run": "1"}}, 400)],
)
def test_a_dry_run_asked_for_in_another_way_writes_nothing(bare, name, options, status):
    upload = {"file": ("SKILL.md", skill_md(name).encode())}

    response = bare.http.post("/api/skills/import/", files=upload, **options)

    assert response.status_code == status
    assert not Skill.objects.filter(name=name).exists()


def test_an_export_may_be_asked_for_by_its_media_type(bare):
    response = bare.http.get("/api/skills/export/?type=csv", headers={"Accept": "text/csv"})

    assert response.content.decode("utf-8-sig").startswith("name,description,")


def test_a_skill_called_search_can_be_reached(bare):
    bare.http.post("/api/skills/", json={"name": "search"})

    assert bare.http.get("/api/skills/@search/").json()["name"] == "search"


def test_an_upload_past_the_limit_is_refused(web):
    response = web.http.post("/api/skills/import/", files={"file": ("a.zip", b"x" * 2_000_000)})

    assert (response.status_code, "MAX_REQUEST_BYTES" in response.text) == (413, True)


def test_a_model_can_page_an_imported_skill_and_read_its_files(web, model, name, tmp_path):
    body = "a" * 12_000 + "the second page"
    files = {
        "SKILL.md": skill_md(name, body=body),
        "guide.md": "읽어 주세요".encode("cp949"),
        "f.ttf": b"\0\1",
    }
    upload = {"file": ("a.zip", write_zip(tmp_path / "a.zip", files).read_bytes())}
    assert (
        web.http.post("/api/skills/import/", files=upload, data={"dry_run": "1"}).json()["added"]
        == 1
    )
    assert web.http.post("/api/skills/import/", files=upload).json()["added"] == 1
    asks = [{"page": 2}, {"file": "guide.md"}, {"file": "f.ttf"}, {"file": "../x"}]
    model.script(*(calls("load_skill", name=name, **ask) for ask in asks), says("ok"))

    web.ask("hello")

    page, guide, font, outside = model.tool_results()
    assert "the second page\n[Page 2 of 2" in page["data"]
    assert "scripts cannot be run" in page["data"]
    assert (guide["data"], font["code"], outside["code"]) == ("읽어 주세요", "T415", "T404")
    exported = zipfile.ZipFile(io.BytesIO(web.http.get("/api/skills/export/").content))
    assert exported.read(f"{name}/f.ttf") == b"\0\1"


def test_the_openapi_description_is_valid_and_its_page_loads_nothing_remote(bare, command):
    command("spectacular", "--validate", "--fail-on-warn")

    described = bare.http.get("/api/schema/?format=json").json()["paths"]
    lean = [re.sub(r"<(?:\w+:)?(\w+)>", r"{\1}", f"/{route.pattern}") for route in urlpatterns]
    assert {"/api/skills/search/", *lean} <= {*described}
    assert "https://" not in bare.http.get("/api/docs/").text
