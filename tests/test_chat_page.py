"""The chat page and the live view, in a real browser. Each test is one operator's story."""

import re
import threading
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.contrib.auth.models import User
from django.utils import timezone
from playwright.sync_api import expect

from history.models import Rating, Session, Turn, Upload
from mcpbridge.models import AuditEntry, Confirmation
from tests.scripted_model import calls, chunk, fails, says
from tests.scripted_web import CHART, hit, searches
from tests.site import eventually
from tests.staffing import staff_with, stored_chat

expect.set_options(timeout=15_000)

CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}
GIVE_FILE = """([kind, name, padding = 0]) => {
    const files = new DataTransfer();
    files.items.add(new File([`the text of ${name}`, " ".repeat(padding)], name));
    document.querySelector("#question").dispatchEvent(kind === "drop"
        ? new DragEvent(kind, {dataTransfer: files, bubbles: true, cancelable: true})
        : new ClipboardEvent(kind, {clipboardData: files, bubbles: true, cancelable: true}));
}"""


class Pause(threading.Event):
    """Holds the model until the test has looked, however slow the machine is."""

    def steps(self):
        return [step for _ in range(200) for step in (self, chunk(reasoning="."))]

    def wait(self, timeout=None):
        return super().wait(0.2)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def send(tab, text):
    tab.locator("#question").fill(text)
    tab.keyboard.press("Enter")


def finished(tab, count):
    """The last turn, once there are so many and none is running."""
    expect(tab.locator(".turn:not([data-state=running])")).to_have_count(count)
    return tab.locator(".turn").last


def clipboard(tab):
    expect(tab.locator("#toast")).to_have_text("Copied to the clipboard.")
    return tab.evaluate("navigator.clipboard.readText()")


def test_a_first_visit_with_no_model(bare, page, chat_id):
    password = PBKDF2PasswordHasher().encode("open sesame", "salt", iterations=1)
    User.objects.create(username=chat_id, password=password, is_staff=True, is_superuser=True)
    tab = page(bare)
    tab.goto("/")
    tab.fill("[name=username]", chat_id)
    tab.fill("[name=password]", "open sesame")
    tab.keyboard.press("Enter")

    expect(tab.locator(".notice")).to_contain_text("OPENAI_BASE_URL")
    expect(tab.locator(".origins")).to_contain_text("mock data")
    options = tab.locator("#agent option").all_inner_texts()
    assert {"assistant", "research · needs a model"} <= set(options)
    tab.select_option("#agent", "research")
    expect(tab.locator(".notice")).to_contain_text("This agent needs a language model")
    expect(tab.locator(".examples")).to_have_count(0)
    tab.select_option("#agent", "assistant")

    for place in range(4):
        tab.get_by_role("link", name="New chat").first.click()
        tab.locator(".examples button").nth(place).click()
        expect(finished(tab, 1)).to_have_attribute("data-state", "answered")
    asked = Turn.objects.filter(session__user__external_id=chat_id).order_by("pk")
    assert len({turn.skill for turn in asked} - {""}) == 4
    assert [turn.answer for turn in asked if "OPENAI" in turn.answer] == []
    assert asked.last().skill == "pb_consult_request"

    tab.reload()
    runs = AuditEntry.objects.filter(tool="pb_consult_request")
    runs_before, question = runs.count(), asked.last().question
    button(tab, "Confirm and run").click()
    expect(finished(tab, 2)).to_contain_text("예약했어요")
    expect(button(finished(tab, 2), "Ask again")).to_have_count(0)
    send(tab, question)
    button(finished(tab, 3), "Cancel").click()
    finished(tab, 4)
    send(tab, question)
    finished(tab, 5)
    send(tab, "내 젤리 몇 개 남았어?")
    expect(finished(tab, 6).locator("summary")).to_contain_text("mock data")
    closed = ["Confirmed", "Cancelled. Nothing was done.", "Cancelled. Nothing was done."]
    expect(tab.locator(".card h3")).to_have_text(closed)
    send(tab, question)
    finished(tab, 7)
    soon = timezone.now() + timedelta(seconds=2)
    Confirmation.objects.filter(turn=asked.last()).update(expires_at=soon)
    tab.reload()
    expect(tab.locator(".card h3")).to_have_text([*closed, "Out of date. Nothing was done."])
    expect(tab.locator(".card button")).to_have_count(0)
    assert runs.count() == runs_before + 1


def test_an_answer_streams_safely_and_is_looked_into(web, model, search, staff, page):
    pause = Pause()
    search.answer("환율", hit("https://www.bank.example/rate", "오늘의 환율"))
    text = (
        "**50%**를 3~5일, 7~9일에【0:0】\n\n| 달 | 원 |\n| - | -: |\n| 1월 | 1,380 |\n\n"
        "```\nif a < b:\n\n    pass\n```\n\n<script>alert(1)</script>\n\n![x](http://a.test/x.png)"
        " [y](javascript:alert(1))\n\n【0†chart】\n\n끝"
    )
    pieces = [step for at in range(0, len(text), 9) for step in (text[at : at + 9], 0.02)]
    model.script(searches("환율"), calls("chart", **CHART))
    model.script(says(chunk(reasoning="표가 좋겠다"), *pieces, *pause.steps()))
    tab = page(web, staff, **CLIPBOARD)
    fetched = []
    tab.on("request", lambda request: fetched.append(request.url))
    assert "script-src 'self';" in tab.goto("/").headers["content-security-policy"]
    tab.select_option("#agent", "research")

    tab.locator("#question").focus()
    keyboard = tab.context.new_cdp_session(tab)
    keyboard.send("Input.imeSetComposition", {"text": "환", "selectionStart": 1, "selectionEnd": 1})
    keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    keyboard.send("Input.insertText", {"text": "환율"})
    tab.keyboard.press("Shift+Enter")
    tab.keyboard.type("<b>")
    tab.keyboard.press("Enter")

    answer = tab.locator(".answer")
    expect(answer).to_contain_text("끝")
    assert tab.locator(".question").text_content() == "환율\n<b>"
    expect(answer.locator("p").first).to_have_text("50%를 3~5일, 7~9일에 bank.example")
    expect(answer.locator("strong")).to_have_text("50%")
    expect(answer.locator("td")).to_have_text(["1월", "1,380"])
    expect(answer.locator(".chip")).to_have_attribute("href", "https://www.bank.example/rate")
    expect(answer.locator("img")).to_have_attribute("alt", CHART["title"])
    eventually(lambda: answer.locator("img").evaluate("image => image.naturalWidth"))
    expect(answer.locator("script, [href^=javascript]")).to_have_count(0)
    streamed = answer.inner_text(), answer.bounding_box()["height"]
    pause.set()
    turn = finished(tab, 1)
    assert (answer.inner_text(), answer.bounding_box()["height"]) == streamed
    expect(tab.locator("#announcer")).to_contain_text("50%를")

    button(turn, "Copy the code").click()
    assert clipboard(tab) == "if a < b:\n\n    pass\n"
    button(turn, "Copy the answer").click()
    eventually(lambda: "[bank.example](https://www.bank.example/rate)" in clipboard(tab))
    assert f"]({web.url}/charts/" in clipboard(tab)

    assert [url for url in fetched if "details" in url] == []
    turn.get_by_text("How it answered").click()
    for shown in ("표가 좋겠다", "Tool call search", "오늘의 환율", " ms", "360 tokens in, 21 out"):
        expect(turn.locator(".steps")).to_contain_text(shown)

    button(turn, "Bad answer").click()
    turn.get_by_label("comment").fill("출처가 하나뿐")
    tab.keyboard.press("Enter")
    expect(tab.locator("#toast")).to_contain_text("saved")
    tab.reload()
    expect(tab.locator("#agent")).to_have_value("research")
    expect(button(turn, "Bad answer")).to_have_attribute("aria-pressed", "true")
    expect(turn.get_by_label("comment")).to_have_value("출처가 하나뿐")
    button(turn, "Bad answer").click()
    expect(turn.get_by_label("comment")).to_be_hidden()
    assert not Rating.objects.filter(turn=turn.get_attribute("data-turn")).exists()

    model.script(calls("jelly_balance_inquiry"), says("14개"))
    tab.select_option("#agent", "assistant")
    send(tab, "내 젤리 몇 개 남았어?")
    finished(tab, 2).get_by_text("How it answered").click()
    expect(turn.locator(".steps")).to_contain_text("It matched best")
    expect(turn.locator(".chosen")).to_contain_text("jelly_balance_inquiry")


def test_a_turn_goes_on_through_a_reload_and_a_lost_connection(web, model, staff, page):
    first, second, third, never = Pause(), Pause(), Pause(), Pause()
    lines = [f"line {number}\n\n" for number in range(60)]
    model.script(says(*lines, *first.steps(), "more\n\n" * 20, *second.steps(), "the end"))
    tab, lines_open, is_down = page(web, staff), [], threading.Event()

    def relay(line):
        if is_down.is_set():
            return line.close()
        return lines_open.append((line, line.connect_to_server()))

    def cut():
        is_down.set()
        for end in lines_open.pop():
            end.close()
        expect(tab.locator("#lost")).to_be_visible()

    tab.route_web_socket(re.compile("/ws/"), relay)
    tab.goto("/")
    tab.select_option("#agent", "plain")
    send(tab, "count")
    expect(tab.get_by_text("line 59")).to_be_in_viewport()
    tab.reload()
    expect(tab.locator(".answer p")).to_have_count(60)
    expect(tab.get_by_text("line 59")).to_be_in_viewport()

    reading = tab.get_by_text("line 20", exact=True)
    reading.scroll_into_view_if_needed()
    expect(button(tab, "Go to the latest")).to_be_visible()
    place = reading.bounding_box()
    cut()
    send(tab, "kept")
    expect(tab.locator("#question")).to_have_value("kept")
    first.set()
    is_down.clear()
    expect(tab.locator(".answer p")).to_have_count(80)
    expect(tab.locator("#lost")).to_be_hidden()
    assert reading.bounding_box() == place
    second.set()
    finished(tab, 1)
    assert reading.bounding_box() == place
    button(tab, "Go to the latest").click()
    expect(tab.get_by_text("the end", exact=True)).to_be_in_viewport()

    model.script(says("begun", *third.steps(), " and ended unseen"))
    send(tab, "again")
    expect(tab.locator(".answer").last).to_have_text("begun")
    cut()
    third.set()
    eventually(lambda: Turn.objects.filter(answer="begun and ended unseen", status="answered"))
    is_down.clear()
    expect(finished(tab, 2)).to_contain_text("begun and ended unseen")

    model.script(says("partial", *never.steps()), fails(402, {}), says("whole"))
    send(tab, "a long one")
    expect(tab.locator(".answer").last).to_have_text("partial")
    button(tab, "Stop").dispatch_event("click", {"detail": 2})
    send(tab, "meanwhile")
    expect(tab.locator("#toast")).to_contain_text("Wait for the answer")
    button(tab, "Stop").click()
    expect(finished(tab, 3)).to_contain_text(re.compile(r"partial\s+Stopped"))
    button(finished(tab, 3), "Ask again").click()
    expect(finished(tab, 4).locator(".failure")).to_be_visible()
    button(finished(tab, 4), "Ask again").click()
    expect(finished(tab, 5)).to_contain_text(re.compile(r"a long one.*whole", re.S))
    tab.evaluate(GIVE_FILE, ["drop", "next.txt"])
    expect(tab.locator("#waiting [data-id]")).to_have_count(1)
    button(finished(tab, 5), "Ask again").click()
    expect(tab.locator("#toast")).to_contain_text("waiting files")


def test_rendering_grows_no_faster_than_the_answer(web, model, staff, page):
    pause, rows = Pause(), [f"row {number} of a long listing\n" for number in range(2400)]
    parts = ["".join(rows[at : at + 20]) for at in range(0, len(rows), 20)]
    model.script(says("```\n", *[s for part in parts for s in (part, 0.02)], *pause.steps()))
    tab, sent = page(web, staff), []
    tab.on("websocket", lambda line: line.on("framesent", lambda message: sent.append(message)))
    tab.goto("/")
    tab.select_option("#agent", "plain")

    send(tab, "list")

    expect(tab.locator(".answer code").last).to_contain_text("row 2399")
    assert "".join(tab.locator(".answer code").all_text_contents()).split() == "".join(rows).split()
    assert sum(map(len, sent)) < 13 * len("".join(rows))
    pause.set()
    finished(tab, 1)

    thinking, begun, ended = Pause(), Pause(), Pause()
    row, thought = f"| {'w' * 400} | b |\n", chunk(reasoning="hm\n" * 80)
    start, rest = "| a | b |\n| - | - |\n" + row, row * 50
    steps = [thought, *thinking.steps(), thought, start, *begun.steps(), rest, *ended.steps()]
    model.script(says(*steps))
    send(tab, "table")
    tab.locator(".thinking summary").click()
    thinking.set()
    wide = tab.locator(".wide").first
    expect(wide.locator("td")).to_have_count(2)
    left = "box => box.scrollHeight - box.scrollTop - box.clientHeight"
    eventually(lambda: tab.locator(".thinking .reasoning").evaluate(left) < 8)
    wide.evaluate("box => box.scrollLeft = 50")
    begun.set()
    expect(tab.locator(".wide td")).to_have_count(102)
    assert wide.evaluate("box => box.scrollLeft") == 50
    ended.set()


def test_files_and_the_list_of_chats(web, model, staff, page):
    long_chat = stored_chat(staff, 500)
    model.otherwise = lambda request: says("읽었습니다")
    tab = page(web, staff)
    tab.goto("/")
    tab.select_option("#agent", "plain")

    held = []
    tab.route("**/uploads/", lambda route: held.append(route), times=1)
    with tab.expect_file_chooser() as chooser:
        button(tab, "Add files").click()
    chooser.value.set_files({"name": "<i>약관.txt", "mimeType": "text/plain", "buffer": b"terms"})
    expect(tab.get_by_role("progressbar")).to_be_visible()
    send(tab, "too soon")
    expect(tab.locator("#toast")).to_contain_text("Wait for the files")
    tab.get_by_role("link", name="question 1").click()
    expect(tab.get_by_role("progressbar")).to_have_count(0)
    tab.go_back()
    expect(tab.get_by_role("progressbar")).to_be_visible()
    held[0].continue_()
    expect(tab.locator(".session a")).to_have_text(["New chat", "question 1"])
    tab.evaluate(GIVE_FILE, ["drop", "dropped.txt"])
    tab.evaluate(GIVE_FILE, ["paste", "pasted.txt"])
    expect(tab.locator("#waiting [data-id]")).to_have_count(3)
    tab.evaluate(GIVE_FILE, ["drop", "huge.txt", settings.MAX_UPLOAD_BYTES])
    expect(tab.locator(".refused")).to_contain_text("huge.txt is over the limit")
    tab.reload()
    button(tab, "Remove dropped.txt").click()
    expect(tab.locator("#waiting li")).to_have_count(2)
    expect(tab.locator("#agent")).to_have_value("plain")
    expect(tab.locator("#question")).to_have_value("too soon")
    send(tab, "요약해 줘")
    assert sorted(finished(tab, 1).locator(".file a").all_inner_texts()) == [
        "<i>약관.txt",
        "pasted.txt",
    ]
    expect(tab.locator("#waiting li")).to_have_count(0)
    assert "the text of pasted.txt" in model.texts()[-1] and "dropped" not in model.texts()[-1]
    chat = Session.objects.get(external_id=tab.url.rpartition("=")[2])

    titles = tab.locator(".session a")
    expect(titles).to_have_text(["요약해 줘", "question 1"])
    titles.last.click()
    expect(tab.get_by_text("answer 500", exact=True)).to_be_in_viewport()
    shown = tab.locator(".turn").count()
    oldest = tab.get_by_text(f"question {501 - shown}", exact=True)
    tab.locator("#scroller").evaluate("scroller => scroller.scrollTop = 0")
    expect(tab.locator(".turn")).to_have_count(shown + 12)
    expect(oldest).to_be_in_viewport()
    assert shown <= 24 and long_chat in tab.url
    tab.go_back()
    expect(finished(tab, 1)).to_contain_text("읽었습니다")

    titles.first.hover()
    button(tab, "Rename: 요약해 줘").click()
    tab.keyboard.type("약관 검토")
    tab.keyboard.press("Enter")
    expect(tab).to_have_title("약관 검토 · skilldesk")
    for words, found in (("QUESTION 377", ["question 1"]), ("%", []), ("검토", ["약관 검토"])):
        tab.get_by_label("Search chats").fill(words)
        expect(titles).to_have_text(found)
    other = tab.context.new_page()
    other.goto(tab.url)
    finished(other, 1)
    titles.first.hover()
    button(tab, "Delete: 약관 검토").click()
    button(tab.locator("#erase"), "Delete").click()
    expect(titles).to_have_count(0)
    expect(tab.locator("#welcome")).to_be_visible()
    finished(other, 0)
    assert not Upload.objects.filter(session=chat.pk).exists()


def test_reflection_fills_its_cards(web, model, staff, page):
    pause, near, over = Pause(), "가" * 130, "가" * 141
    model.script(says(over), says("**너무** 깁니다", *pause.steps()), says(f"새 카페가 {near}"))
    model.script(says("줄이세요"), says("새 카페를 열어요 👨‍👩‍👧"))
    tab = page(web, staff, **CLIPBOARD)
    tab.goto("/")
    tab.select_option("#agent", "reflection")

    button(tab, "Announce that our app now has a dark mode").click()

    expect(tab.locator(".stage h3")).to_have_text(["Draft 1", "Critique 1"])
    expect(tab.locator(".stage strong")).to_have_text("너무")
    expect(tab.locator(".count")).to_have_text("282/280 · over the limit")
    pause.set()
    finished(tab, 1)
    labels = ["Draft 1", "Critique 1", "Draft 2", "Critique 2", "Draft 3 Final text"]
    expect(tab.locator(".stage h3")).to_have_text(labels)
    expect(tab.locator(".count")).to_contain_text(["282/280", "270/280", "19/280"])
    colours = tab.locator(".count").evaluate_all("all => all.map(e => getComputedStyle(e).color)")
    assert colours == ["rgb(194, 34, 43)", "rgb(176, 74, 6)", "rgb(21, 116, 58)"]
    last = tab.locator(".stage").last
    last.get_by_text("What changed").click()
    expect(last.locator("del")).to_have_text(f"카페가 {near}")
    expect(last.locator("ins")).to_have_text("카페를 열어요 👨‍👩‍👧")
    button(last, "Copy").click()
    assert clipboard(tab) == "새 카페를 열어요 👨‍👩‍👧"


def test_the_live_view_watches_another_clients_turn(web, bare, model, page, chat_id):
    pause = Pause()
    model.script(says("**call** 010-98", *pause.steps(), "76-5432 now"))
    # Another process where there is Redis to join them.
    tab = page(bare if settings.REDIS_URL else web, staff_with("watch"), timezone_id="America/Lima")
    tab.goto("/live/")
    tab.get_by_role("searchbox").fill(chat_id)
    row = tab.locator(".glimpse:visible")

    with web.open("<b>010-9876-5432", agent="plain", userInfo={"id": chat_id}):
        expect(row).to_contain_text(re.compile(r"<b>\*{3}-.*default.*Running", re.S))
        row.click()
        expect(tab.locator("[data-state=running] .answer strong")).to_have_text("call")
        pause.set()
        turn = finished(tab, 1)

    expect(row).to_contain_text("Answered")
    started = Turn.objects.get(session__user__external_id=chat_id).started_at
    shown = row.locator("time").text_content()
    assert shown[:2] in {f"{timezone.localtime(started - timedelta(minutes=n)):%H}" for n in (0, 1)}
    tab.reload()
    expect(turn.locator(".answer")).to_have_text("call ***-****-**** now")
    turn.get_by_text("How it answered").click()
    expect(turn.locator(".steps")).to_contain_text("Model call")
    expect(tab.locator(".glimpse[aria-current]")).to_contain_text(chat_id)
    expect(turn.get_by_role("button")).to_have_count(0)
    assert "9876" not in tab.content()


def test_a_curator_on_a_phone_in_korean_and_the_dark(bare, staff, page):
    tab, sent = page(bare, staff, viewport={"width": 360, "height": 700}), []
    tab.on("websocket", lambda line: line.on("framesent", lambda message: sent.append(message)))
    tab.goto("/?drafts=1&q=내 젤리 몇 개 남았어?")
    expect(tab.get_by_text("Trying drafts.")).to_be_visible()
    expect(tab.locator("#sidebar")).to_be_hidden()

    button(tab, "Open the list").click()
    button(tab, "Light or dark").click()
    button(tab, "한국어").click()

    expect(tab.get_by_text("무엇을 도와드릴까요?")).to_be_visible()
    expect(tab.locator("body")).to_have_css("background-color", "rgb(26, 26, 30)")
    button(tab, "보내기").click()
    finished(tab, 1).get_by_text("답변 과정").click()
    expect(tab.locator(".steps")).to_contain_text("jelly_balance_inquiry")
    assert [message for message in sent if '"ask"' in message and '"drafts":true' in message]
    assert "drafts=1" in tab.url and "q=" not in tab.url
    assert tab.locator("#scroller").evaluate("each => each.scrollWidth <= each.clientWidth")
    assert not re.search(r"- (button|link|textbox)$", tab.locator("body").aria_snapshot(), re.M)
