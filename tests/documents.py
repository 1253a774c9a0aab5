"""Builders of small files. A block is a paragraph (a string) or a table (a list of rows)."""

import io
import zipfile


def doc(name, body, number=1):
    """A file as GenOS sends it."""
    return f'<doc file_name="{name}" temp_doc_id="{number}">{body}</doc>'


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def zipped(parts, base=None):
    """A zip of `parts`, laid over those of the zip `base`."""
    if base:
        with zipfile.ZipFile(io.BytesIO(base)) as old:
            parts = {name: old.read(name) for name in old.namelist()} | parts
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as new:
        for name, content in parts.items():
            new.writestr(name, content)
    return file.getvalue()


SCAN = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q\n"


def written(x, y, text):
    """Drawing commands for `drawn_pdf`. Hangul is 10 points wide, and ASCII 5."""
    return f"BT /F 10 Tf {x} {y} Td <{text.encode('utf-16-be').hex()}> Tj ET\n"


def pdf(pages: list[str]) -> bytes:
    return drawn_pdf(
        "".join(written(40, 800 - 14 * i, line) for i, line in enumerate(page.splitlines()))
        for page in pages
    )


def drawn_pdf(pages, *, rotate=0, trailer="", typed=""):
    """A PDF from each page's drawing commands. `typed` draws the value of a form field."""
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "",
        "<< /Type /Font /Subtype /Type0 /BaseFont /HYGoThic-Medium /Encoding /UniKS-UTF16-H "
        "/DescendantFonts [<< /Type /Font /Subtype /CIDFontType0 /BaseFont /HYGoThic-Medium "
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (Korea1) /Supplement 2 >> /W [1 95 500] "
        "/FontDescriptor << /Type /FontDescriptor /FontName /HYGoThic-Medium /Flags 4 "
        "/Ascent 800 /Descent -200 /FontBBox [0 -200 1000 800] >> >>] >>",
    ]
    fonts, kids, fields = "/Resources << /Font << /F 3 0 R >> >>", [], ""
    if typed:
        area = "[0 0 595 842]"
        objects += [
            f"<< /Subtype /Form /BBox {area} {fonts} /Length {len(typed)} >>\n"
            f"stream\n{typed}\nendstream",
            f"<< /Subtype /Widget /FT /Tx /T (a) /F 4 /Rect {area} /AP << /N 4 0 R >> >>",
        ]
        fields = "5 0 R"
        objects[0] = "<< /Type /Catalog /Pages 2 0 R /AcroForm << /Fields [5 0 R] >> >>"
    for commands in pages:
        objects.append(f"<< /Length {len(commands)} >>\nstream\n{commands}\nendstream")
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Rotate {rotate} "
            f"/Contents {len(objects)} 0 R /Annots [{fields}] {fonts} >>"
        )
        kids.append(f"{len(objects)} 0 R")
    objects[1] = f"<< /Type /Pages /Count {len(kids)} /Kids [{' '.join(kids)}] >>"
    body, index = "%PDF-1.7\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, start=1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    end = f"trailer\n<< /Size {len(objects) + 1} /Root 1 0 R {trailer} >>\nstartxref\n{len(body)}"
    return f"{body}{index}{end}\n%%EOF\n".encode()


def fill(table, rows):
    for r, row in enumerate(rows):
        for c, text in enumerate(row):
            table.cell(r, c).text = text
    return table


def docx(*blocks) -> bytes:
    from docx import Document

    document = Document()
    for block in blocks:
        if isinstance(block, str):
            document.add_paragraph(block)
        else:
            fill(document.add_table(len(block), len(block[0])), block)
    return saved(document)


def xlsx(sheets: dict[str, list[list]]) -> bytes:
    from openpyxl import Workbook

    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return saved(book)


def pptx(*slides) -> bytes:
    """Each slide is one block."""
    from pptx import Presentation

    deck = Presentation()
    for block in slides:
        shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
        place = (0, 0, 8_000_000, 3_000_000)
        if isinstance(block, str):
            shapes.add_textbox(*place).text = block
        else:
            fill(shapes.add_table(len(block), len(block[0]), *place).table, block)
    return saved(deck)


def hangul_document(*blocks):
    from hwpx import HwpxDocument

    document = HwpxDocument.new()
    for block in blocks:
        if isinstance(block, str):
            document.add_paragraph(block)
        else:
            fill(document.add_table(len(block), len(block[0])), block)
    return document


def hwpx(*blocks) -> bytes:
    return hangul_document(*blocks).to_bytes()


def hwp(*blocks) -> bytes:
    return hangul_document(*blocks).to_bytes(format="hwp")
