import asyncio
import codecs
import csv
import datetime
import io
import os
import subprocess
import sys
import time
import unicodedata
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
import xlsxwriter
from asgiref.sync import async_to_sync
from django.utils import translation
from docx import Document
from hwpx.hwp5.cfb import CompoundFile, build_compound_file, read_all_streams
from hypothesis import given
from hypothesis import strategies as st
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from access.errors import Refusal
from access.personal import mask
from history.extraction import PAGE_BREAK, extract_text, reading
from history.extraction.formats.pdf import SCANNED
from history.extraction.isolation import AT_ONCE, isolated
from tests import documents
from tests.documents import SCAN, drawn_pdf, fill, saved, written, zipped
from tests.site import ROOT

extract = async_to_sync(extract_text)

ROWS = [["상품", "입금", "출금"], ["냉장고", "1,200", ""], ["세탁기", "", "900"]]
TABLE = "| 상품 | 입금 | 출금 |\n| --- | --- | --- |\n| 냉장고 | 1,200 |  |\n| 세탁기 |  | 900 |"
UNMERGED = [["구분", "매출", ""], ["가전", "1", "2"], ["", "3", "4"]]
MERGED = "| 구분 | 매출 | 매출 |\n| --- | --- | --- |\n| 가전 | 1 | 2 |\n| 가전 | 3 | 4 |"
CSV = '상품,입금,출금\n냉장고,"1,200",\n세탁기,,900\n'
HTML = "<html><table>" + "".join(f"<tr><td>{'<td>'.join(row)}" for row in ROWS) + "</table>"


def refusal(name, data):
    with pytest.raises(Refusal) as caught:
        extract(name, data)
    assert name in caught.value.message
    return caught.value


def placed(rows):
    return "".join(
        written(55 + 100 * c, 686 - 20 * r, text)
        for r, row in enumerate(rows)
        for c, text in enumerate(row)
        if text
    )


def strokes(*lines):
    return "".join("{} {} m {} {} l S\n".format(*line) for line in lines)


def with_stream(data, path, change):
    streams = dict(read_all_streams(CompoundFile(data)))
    return build_compound_file((streams | {path: change(streams[path])}).items())


def word_body(xml, **parts):
    space = 'xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
    links = "".join(f'<Relationship Id="{k}" Type="x/{k}" Target="{k}.xml"/>' for k in parts)
    files = {f"word/{k}.xml": f"<{k} {space}>{content}</{k}>" for k, content in parts.items()}
    files["word/document.xml"] = f"<document {space}><body>{xml}</body></document>"
    files["word/_rels/document.xml.rels"] = f"<Relationships>{links}</Relationships>"
    return zipped(files, documents.docx())


SAMPLES = {
    "pdf": drawn_pdf([placed(ROWS)]),
    "docx": documents.docx(ROWS),
    "xlsx": documents.xlsx({"내역": ROWS}),
    "pptx": documents.pptx(ROWS),
    "hwpx": documents.hwpx(ROWS),
    "hwp": documents.hwp(ROWS),
    "html": HTML.encode(),
}


@pytest.mark.parametrize("name", ["문서.{}", "download", "wrong.XLS"])
@pytest.mark.parametrize("kind", SAMPLES)
def test_a_table_survives_whatever_the_file_is_called(kind, name):
    assert extract(name.format(kind), SAMPLES[kind]).removeprefix("## 내역\n\n") == TABLE


@pytest.mark.parametrize(
    "data",
    [
        "환불 규정\r\n둘째 줄".encode("cp949"),
        "환불 규정\r둘째 줄".encode("utf-16"),
        codecs.BOM_UTF8 + "환불\0 규정\f둘째 줄\n".encode(),
        "\x1b[32m환불\x1b[0m 규정\n둘째 줄".encode(),
        unicodedata.normalize("NFD", "환불 규정\n둘째 줄").encode(),
    ],
)
def test_text_as_people_save_it(data):
    assert extract("메모.LOG", data) == "환불 규정\n둘째 줄"


def test_markdown_that_starts_with_a_tag_is_left_as_it_is():
    assert extract("a.md", b"<table>\n\n# Title") == "<table>\n\n# Title"


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "상품;입금;출금\r\n;;\r\n냉장고;1,200;\r\n세탁기;;900",
        "상품\t입금\t출금\n냉장고\t1,200\t\n\n세탁기\t\t900",
        "sep=,\n" + CSV,
    ],
)
def test_csv_as_people_save_it(text):
    assert extract("내역.CSV", text.encode("cp949")) == TABLE


def test_a_title_above_the_header_is_not_the_header():
    assert extract("a.csv", f"1월 내역,,\n\n{CSV}".encode()) == f"1월 내역\n\n{TABLE}"


def test_a_short_csv_leaves_the_process_able_to_read_a_long_cell():
    reading.read("csv", CSV.encode(), 10**6)

    assert list(csv.reader(["x" * 200_000])) == [["x" * 200_000]]


def test_csv_with_an_unclosed_quote_loses_nothing():
    assert extract("a.csv", b'a,b\n"1,2\n3,4') == 'a,b\n"1,2\n3,4'


CELLS = st.text('가a1 ,;|"\n', min_size=1).map(lambda text: f"x{text}x")


@given(st.lists(st.lists(CELLS, min_size=3, max_size=3), max_size=5), st.sampled_from(",;\t"))
def test_every_csv_cell_stays_in_its_place(rows, separator):
    file = io.StringIO()
    csv.writer(file, delimiter=separator).writerows([["a", "b", "c"], *rows])
    _, text = reading.read("csv", file.getvalue().encode(), 10**6)

    def letters(cell):
        return "".join(cell.replace("<br>", "").replace("\\|", "|").split())

    found = [list(map(letters, line[2:-2].split(" | "))) for line in text.splitlines()[2:]]
    assert found == [list(map(letters, row)) for row in rows]


def test_html_keeps_all_that_is_visible():
    page = """<meta charset="shift_jis"><title>規約</title><style>p{}</style><nav>メニュー</nav>
    <h2>返<b>品</b></h2><div><div>a<br>b <!-- no --> c</div></div><script>no</script>
    <p hidden>no<p style="display: none">no</p><ol start=3><li><p>x<li>y</ol><pre>1\n  2</pre>
    <table><caption>cap</caption><form><tr><td>k<td><input value=v></form></table></html>end"""
    lines = extract("a.htm", page.encode("shift_jis")).splitlines()
    assert list(filter(None, lines)) == [
        *["規約", "メニュー", "## 返品", "a", "b c", "3. x", "4. y", "1", "  2", "cap"],
        *["| k | v |", "| --- | --- |", "end"],
    ]


def test_html_with_tags_that_are_never_closed():
    assert extract("a.html", b"<font>x" * 1000) == "x" * 1000


def merged_office_table(table):
    fill(table, UNMERGED)
    table.cell(0, 1).merge(table.cell(0, 2))
    table.cell(1, 0).merge(table.cell(2, 0))


def merged_files():
    document = Document()
    merged_office_table(document.add_table(3, 3))
    yield saved(document)

    deck = Presentation(io.BytesIO(documents.pptx(UNMERGED)))
    merged_office_table(deck.slides[0].shapes[0].table)
    yield saved(deck)

    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet("내역")
        sheet.merge_range("B1:C1", "")
        sheet.merge_range("A2:A1048", "")
        for r, row in enumerate(UNMERGED):
            sheet.write_row(r, 0, row)
    yield file.getvalue()

    hangul = documents.hangul_document()
    table = fill(hangul.add_table(3, 3), UNMERGED)
    table.merge_cells(0, 1, 0, 2)
    table.merge_cells(1, 0, 2, 0)
    yield hangul.to_bytes()
    yield hangul.to_bytes(format="hwp")

    html = "<table><tr><th>구분<th colspan=2>매출<tr><td rowspan=2>가전<td>1<td>2<tr><td>3<td>4"
    yield html.encode()

    across = [(50, 700, 350, 700), (50, 680, 350, 680), (150, 660, 350, 660), (50, 640, 350, 640)]
    yield drawn_pdf(
        [strokes(*across, (150, 700, 150, 640), (250, 680, 250, 640)) + placed(UNMERGED)]
    )


def test_a_merged_cell_is_in_every_place_that_it_covers():
    found = [extract("file", data).removeprefix("## 내역\n\n") for data in merged_files()]
    assert found == [MERGED] * 7


def test_a_superscript_does_not_join_the_number_before_it():
    document, deck = Document(), Presentation(io.BytesIO(documents.pptx("500")))
    document.add_paragraph("500").add_run("12").font.superscript = True
    mark = deck.slides[0].shapes[0].text_frame.paragraphs[0].add_run()
    mark.text = "12"
    mark.font._element.set("baseline", "30000")
    page = written(50, 700, "500") + written(65, 702, "12").replace("/F 10", "/F 6")
    files = [saved(document), saved(deck), drawn_pdf([page]), b"<html>500<a><sup>12</sup></a>"]
    assert [extract("file", data) for data in files] == ["500¹²"] * 4


def scaled(x, y, text, size):
    """As Cairo and macOS draw: a font of size 1, enlarged by the text matrix."""
    matrix = f"/F 1 Tf {size} 0 0 {size} {x} {y} Tm"
    return written(x, y, text).replace(f"/F 10 Tf {x} {y} Td", matrix)


@pytest.mark.parametrize(
    ("rest", "text"),
    [
        (scaled(65, 703, "25", 6), "500²⁵"),
        (scaled(65, 700, "25", 10), "50025"),
        (written(65, 700, "25").replace("/F 10", "/F 6"), "50025"),
    ],
    ids=["raised", "same size", "smaller on the same line"],
)
def test_a_superscript_in_a_pdf_is_known_by_how_it_is_drawn(rest, text):
    assert extract("a.pdf", drawn_pdf([written(50, 700, "500") + rest])) == text


@pytest.mark.parametrize("number", ["900101-<sup>1234567</sup>", "010-1234-<sup>5678</sup>"])
def test_a_personal_number_that_ends_in_small_print_can_be_masked(number):
    assert set(mask(extract("a.html", f"<html>{number}".encode()))) == {"*", "-"}


def test_a_nested_table_stays_inside_its_cell():
    document, hangul = Document(), documents.hangul_document()
    for outer in (document.add_table(1, 2), hangul.add_table(1, 2)):
        fill(fill(outer, [["밖", ""]]).cell(0, 1).add_table(2, 2), ["ab", "cd"])
    html = "<table><tr><td>밖<td><table><tr><td>a<td>b<tr><td>c<td>d</table></table>"
    for data in (saved(document), hangul.to_bytes(format="hwp"), html.encode()):
        assert extract("file", data) == "| 밖 | \\| a \\| b \\|<br>\\| c \\| d \\| |\n| --- | --- |"


def test_docx_headings_numbers_and_margins():
    document = Document()
    document.sections[0].header.paragraphs[0].text = "대외비"
    document.add_heading("절차", 2)
    for text, style in [("접수", "List Number"), ("서류", "List Bullet"), ("심사", "List Number")]:
        document.add_paragraph(text, style)
    assert extract("a.docx", saved(document)) == "대외비\n\n## 절차\n1. 접수\n- 서류\n2. 심사"


def test_docx_text_boxes_tracked_changes_and_footnotes():
    box = "<txbxContent><p><r><t>상자</t></r></p></txbxContent>"
    data = word_body(
        "<sdt><sdtContent><p><del><r><delText>7일</delText></r></del><ins><r><t>30일</t></r></ins>"
        '<r><footnoteReference id="2"/></r><r><AlternateContent>'
        f"<Choice>{box}</Choice><Fallback>{box}</Fallback>"
        "</AlternateContent></r></p></sdtContent></sdt>",
        footnotes='<footnote id="2"><p><r><t>영업일</t></r></p></footnote>',
    )
    assert extract("a.docx", data) == "30일[^footnote2]\n상자\n\n[^footnote2]: 영업일"


def test_docx_articles_are_numbered_as_on_the_page():
    level = '<lvl ilvl="{}"><start val="1"/><numFmt val="{}"/><lvlText val="{}"/></lvl>'
    levels = level.format(0, "decimal", "제%1조") + level.format(1, "ganada", "%2.")
    item = '<p><pPr><numPr><ilvl val="{}"/><numId val="1"/></numPr></pPr><r><t>x</t></r></p>'
    data = word_body(
        "".join(map(item.format, [0, 1, 1, 0, 1])),
        numbering=f'<abstractNum abstractNumId="0">{levels}</abstractNum>'
        '<num numId="1"><abstractNumId val="0"/></num>',
    )
    assert extract("a.docx", data) == "제1조 x\n가. x\n나. x\n제2조 x\n가. x"


def test_slides_keep_their_numbers_groups_charts_and_notes():
    deck = Presentation(io.BytesIO(documents.pptx("", "둘째", "")))
    slide = deck.slides[2]
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "묶음"
    chart = CategoryChartData()
    chart.categories = ["1월"]
    chart.add_series("매출", [7])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, chart)
    slide.notes_slide.notes_text_frame.text = "천천히"
    assert extract("a.pptx", saved(deck)).split(PAGE_BREAK) == [
        "",
        "둘째",
        "묶음\n\n|  | 매출 |\n| --- | --- |\n| 1월 | 7 |\n\n[Speaker notes]\n천천히",
    ]


@pytest.mark.parametrize("kind", ["hwp", "hwpx"])
def test_hangul_text_boxes_and_footnotes(kind):
    document = documents.hangul_document()
    document.notes.add_footnote("영업일", document.add_paragraph("30일\t이내"))
    document.shapes.add_rectangle().set_draw_text("상자")
    assert extract("a", document.to_bytes(format=kind)) == "30일\t이내 [Note: 영업일]\n\n상자"


def test_cells_read_as_people_see_them():
    cases = [
        (datetime.date(2026, 1, 2), "yyyy-mm-dd", "2026-01-02"),
        (46024, 31, "2026-01-02"),
        (1.5, "[h]:mm", "36:00:00"),
        (3.0, "General", "3"),
        (0.1 + 0.2, "General", "0.3"),
        (0.07, "0%", "7%"),
        (6236, "00000", "06236"),
        (1012345678, "000\\-0000\\-0000", "010-1234-5678"),
        (5, '"$"#,##0', "$5"),
        (5, "[$-412]0", "5"),
        (1234567, "#,##0\\원", "1234567원"),
        (350, '"월 "#,##0"만원"', "월 350만원"),
        (1234567, '#,##0,"천원"', "1234.567천원"),
        (3.5, "0.0\\%", "3.5%"),
        (-0.002, '"▲"0.0%"p";"▼"0.0%"p"', "▼-0.2%p"),
        (-5, "#,##0_);[Red]\\(#,##0\\)", "-5"),
        (0, '_-* #,##0_-;-* #,##0_-;_-* "-"_-;_-@_-', "0"),
        (1012345678, "[<=999999999]0##-###-####;0##-####-####", "010-1234-5678"),
        (1234567, "[<=9999999]###-####;(0##) ###-####", "123-4567"),
        (21234567, "[<=9999999]###-####;(0##) ###-####", "(02) 123-4567"),
        (1200, "0.00E+00", "1200"),
        (2, "# ?/?", "2"),
        (1234, "0E+00", "1234"),
        (25, "0/0", "25"),
        (1.5, "?/8", "1.5"),
        (5, '0"원"/"kg"', "5원/kg"),
        (5, '0"개; 한정"', "5개; 한정"),
        (5, '#,##0"원(VAT 포함)"', "5원(VAT 포함)"),
        (-5, '#,##0"원(VAT 포함)"', "-5원(VAT 포함)"),
        (5, '"2026-"000', "2026-005"),
        (-1500000, '#,##0,,"백만원";△#,##0,,"백만원"', "-1.5백만원"),
        (0, '_-"₩"* #,##0_-;-"₩"* #,##0_-;_-"₩"* "-"??_-', "₩0"),
        (1234567, '#,##0,.0"천"', "1234.567천"),
        (1234567, '#,##0,",000원"', "1234567"),
        (123456789, '0\\.0,"만원"', "12345.6789만원"),
        (-56789, '0\\.0000"만"', "-5.6789만"),
        (56789, '#"억"####"만"####"원"', "56789"),
        (True, "General", "TRUE"),
        ("=A1+1", "General", "=A1+1"),
    ]
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet("값")
        for row, (value, pattern, _) in enumerate(cases):
            sheet.write(row, 0, value, book.add_format({"num_format": pattern}))
        other = book.add_worksheet("계산")
        other.write_formula("XFD1048576", "=6*7", None, 42)
        other.write_comment("A1", "확인")
        other.insert_textbox("B2", "상자")
        other.hide()
    assert list(filter(None, extract("a.xlsx", file.getvalue()).splitlines())) == [
        *["## 값", *(shown for _, _, shown in cases)],
        *["## 계산 (hidden)", "42", "상자", "[Comment on A1] 확인"],
    ]


def test_a_formula_with_no_value_is_shown():
    assert "| 2 | =A1*2 |" in extract("a.xlsx", documents.xlsx({"s": [[2, "=A1*2"]]}))


def test_a_cell_whose_style_is_not_defined_is_read():
    book, part = documents.xlsx({"s": [["가", 2]]}), "xl/worksheets/sheet1.xml"
    sheet = zipfile.ZipFile(io.BytesIO(book)).read(part).replace(b"<c ", b'<c s="9" ')

    assert "| 가 | 2 |" in extract("a.xlsx", zipped({part: sheet}, book))


def test_pdf_pages_keep_their_numbers():
    pages = ["", "환불은 30일 이내, OK?\n둘째 줄 입니다", "", "끝", ""]
    assert extract("a.pdf", documents.pdf(pages)).split(PAGE_BREAK) == pages


def test_scanned_pages_say_so():
    data = drawn_pdf([written(40, 800, "표지"), SCAN, SCAN + written(40, 20, "3")])
    assert extract("a.pdf", data).split(PAGE_BREAK) == ["표지", SCANNED, f"{SCANNED}\n3"]


def test_a_pdf_table_on_a_turned_page_with_rules_only_between_its_columns():
    lines = [(x, 700, x, 620) for x in (50, 150, 250, 350)]
    lines += [(50, y, 350, y) for y in (700, 680, 620)]
    page = "0 1 -1 0 750 0 cm\n" + strokes(*lines) + placed([*ROWS, ["합계", "1,200", "900"]])
    assert extract("a.pdf", drawn_pdf([page], rotate=90)) == f"{TABLE}\n| 합계 | 1,200 | 900 |"


def test_a_wrapped_cell_in_a_pdf_table_with_no_rules():
    page = placed(ROWS[:2]) + written(55, 646, "세탁기") + written(55, 634, "세트")
    data = drawn_pdf([page + written(255, 646, "900")])
    assert extract("a.pdf", data) == TABLE.replace("세탁기", "세탁기<br>세트")


def test_the_last_row_of_a_table_alone_on_its_page():
    lines = [(x, 700, x, 680) for x in (50, 150, 250)] + [(50, y, 250, y) for y in (700, 680)]
    tight = written(100, 686, "다섯글자임" + "900")
    assert extract("a.pdf", drawn_pdf([strokes(*lines) + tight])).startswith("| 다섯글자임 | 900 |")


def test_what_was_typed_into_a_pdf_form():
    data = drawn_pdf([written(50, 700, "지점:")], typed=written(90, 700, "서울"))
    assert extract("a.pdf", data).split() == ["지점:", "서울"]


def test_columns_of_prose_in_a_pdf_are_not_a_table():
    lines = [(x, 700 - 12 * i, f"{x}단 {i}째 줄") for x in (50, 300) for i in range(9)]
    data = drawn_pdf(["".join(written(*line) for line in lines)])
    assert extract("a.pdf", data).splitlines() == [text for _, _, text in lines]


def test_justified_prose_in_a_pdf_is_not_a_table():
    lines, page = ["이미 받은 금액을 곧", "돌려드립니다 고객은 언제든", "청약을 철회할 수 있다"], ""
    for i, words in enumerate(map(str.split, lines)):
        gap = (160 - 10 * len("".join(words))) / (len(words) - 1)
        for n, word in enumerate(words):
            page += written(50 + 10 * len("".join(words[:n])) + n * gap, 700 - 14 * i, word)
    assert extract("a.pdf", drawn_pdf([page])).splitlines() == lines


def test_a_pdf_table_whose_columns_fit_its_header_is_not_prose():
    cells = [(50, "상품명칭", "책"), (110, "수량", "1"), (150, "판매가", "900")]
    page = "".join(written(x, 700 - 14 * r, column[r]) for r in (0, 1) for x, *column in cells)
    assert extract("a.pdf", drawn_pdf([page])).startswith("| 상품명칭 | 수량 | 판매가 |")


def test_a_header_centred_over_equal_columns_is_not_prose():
    header = written(80, 700, "상품") + written(150, 700, "판매수량") + written(240, 700, "금액")
    row = written(52, 686, "세탁기") + written(198, 686, "20") + written(263, 686, "1,200")
    assert extract("a.pdf", drawn_pdf([header + row])).startswith("| 상품 | 판매수량 | 금액 |")


LOCK = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'1' * 64}> /U <{'2' * 64}> >>"
ENCRYPTED_PART = {"META-INF/manifest.xml": "<manifest><encryption-data/></manifest>"}
REFUSED = {
    "scan.pdf": (drawn_pdf([SCAN, ""]), 422, "scan"),
    "photos.docx": (zipped({"word/media/image1.png": "x"}, documents.docx()), 422, "scan"),
    "a.pdf": (drawn_pdf([placed(ROWS)], trailer=LOCK), 422, "encrypted"),
    "a.xlsx": (build_compound_file([("EncryptedPackage", b"x")]), 422, "encrypted"),
    "a.hwpx": (zipped(ENCRYPTED_PART, SAMPLES["hwpx"]), 422, "encrypted"),
    "a.hwp": (
        with_stream(SAMPLES["hwp"], "FileHeader", lambda old: old[:36] + b"\x03" + old[37:]),
        422,
        "encrypted",
    ),
    **{f"cut.{kind}": (SAMPLES[kind][:600], 422, "damaged") for kind in ("pdf", "docx", "hwp")},
    "text.pdf": (b"Not found", 422, "damaged"),
    "a.txt": (b"", 422, "empty"),
    "b.html": (b"<script>draw()</script>", 422, "empty"),
    "b.pdf": (documents.pdf(["", ""]), 422, "empty"),
    "b.xlsx": (documents.xlsx({"s": []}), 422, "empty"),
    "a.doc": (build_compound_file([("WordDocument", b"x")]), 415, "hwpx"),
    "a.zip": (zipped({"a.txt": "x"}), 415, "hwpx"),
    "a.rtf": (b"{\\rtf1 x}", 415, "hwpx"),
    "program.txt": (bytes(range(256)), 415, "hwpx"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(name):
    data, status, cause = REFUSED[name]
    refused = refusal(name, data)
    assert refused.status == status
    assert cause in refused.message.removeprefix(name)


def test_a_refusal_is_in_the_active_language():
    with translation.override("ko"):
        assert refusal("a.txt", b" \n").message == "a.txt: 파일이 비어 있습니다."


@given(st.sampled_from(["pdf", "docx", "pptx", "hwpx", "hwp", "html"]), st.data())
def test_a_damaged_file_gives_clean_text_or_a_cause(kind, data):
    damaged = bytearray(SAMPLES[kind])
    at = data.draw(st.integers(0, len(damaged)))
    damaged[at : at + 4] = data.draw(st.binary(max_size=8))
    problem, text = reading.read(kind, bytes(damaged), 10**7)
    assert bool(problem) != bool(text.encode())
    assert not {"\0", "\r"} & set(text)


def test_each_limit_names_its_setting(settings):
    settings.MAX_UPLOAD_BYTES = 100_000
    settings.MAX_UPLOAD_UNPACKED_BYTES = 200_000
    bomb = zlib.compress(bytes(300_000), wbits=-15)
    for data, setting in [
        (b"x" * 100_001, "MAX_UPLOAD_BYTES"),
        (zipped({"x": bytes(300_000)}, SAMPLES["xlsx"]), "MAX_UPLOAD_UNPACKED_BYTES"),
        (with_stream(SAMPLES["hwp"], "DocInfo", lambda _: bomb), "MAX_UPLOAD_UNPACKED_BYTES"),
        (b"a,b\n" + b"," * 10 + b"\nx,y" * 24_000, "MAX_UPLOAD_UNPACKED_BYTES"),
    ]:
        refused = refusal("a.csv", data)
        assert (refused.status, setting in refused.message) == (413, True)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux is sure to limit memory.")
@pytest.mark.parametrize("megabytes", [10, 30, 120])
def test_a_parser_that_runs_out_of_memory_is_not_blamed_on_the_file(settings, megabytes):
    settings.EXTRACTION_MEMORY_BYTES = megabytes * settings.MB
    refused = refusal("a.docx", word_body("<p/>" * 2_000_000))
    assert (refused.status, "EXTRACTION_MEMORY_BYTES" in refused.message) == (413, True)


def test_the_time_limit(settings):
    settings.EXTRACTION_SECONDS = 0.3
    with pytest.raises(Refusal, match="EXTRACTION_SECONDS"):
        async_to_sync(isolated)("time.sleep", 600)


def test_an_error_in_the_child_does_not_quote_its_input():
    with pytest.raises(RuntimeError, match="ValueError") as caught:
        async_to_sync(isolated)("builtins.int", "900101-1234567")
    assert "900101" not in str(caught.value)


@pytest.mark.skipif(sys.platform == "win32", reason="Asks after processes with signal 0.")
def test_only_a_few_run_at_once_and_cancelling_kills_them(tmp_path):
    script = f"import os, time; open(f'{tmp_path}/{{os.getpid()}}', 'w'); time.sleep(600)"

    async def scenario():
        tasks = [asyncio.create_task(isolated("builtins.exec", script)) for _ in range(AT_ONCE + 2)]
        while len(list(tmp_path.iterdir())) < AT_ONCE:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        for task in reversed(tasks):
            task.cancel()
        await asyncio.wait(tasks)
        return await asyncio.wait_for(isolated("operator.add", 1, 2), 20)

    assert asyncio.run(scenario()) == 3
    started = [int(file.name) for file in tmp_path.iterdir()]
    assert len(started) == AT_ONCE
    for pid in started:
        with pytest.raises(ProcessLookupError):
            for _ in range(200):
                os.kill(pid, 0)
                time.sleep(0.05)


def test_it_is_called_from_many_threads_and_loops():
    texts = [f"파일 {number}" for number in range(6)]
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(lambda text: extract("a.txt", text.encode()), texts)) == texts


def test_parsers_stay_out_of_the_server_and_django_out_of_the_child():
    server = """import asyncio, sys, django; django.setup()
from history.extraction import extract_text
asyncio.run(extract_text("a.pdf", sys.stdin.buffer.read()))
print({"pypdfium2", "hwpx", "openpyxl", "history.extraction.reading"} & set(sys.modules))"""
    done = subprocess.run(
        [sys.executable, "-c", server], input=SAMPLES["pdf"], capture_output=True, cwd=ROOT
    )
    assert done.stdout.strip() == b"set()", done.stderr

    child = """import sys, history.extraction.reading, history.extraction.formats.workbook
assert not sys.modules.get("django") and not sys.modules.get("numpy")"""
    async_to_sync(isolated)("builtins.exec", child)
