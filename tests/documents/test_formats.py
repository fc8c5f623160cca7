import io
import zipfile
from datetime import date

import docx
import openpyxl
import pypdfium2
import pytest

from documents.readers import limits, records

LEDGER = [["date", "ref", "amount"], [date(2026, 3, 1), "00731", 40000000.12], [date(2026, 3, 2), 732, 0.1 + 0.2]]


def saved(document):
    file = io.BytesIO()
    document.save(file)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return saved(book)


def archive(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return file.getvalue()


def blank_pdf():
    pdf = pypdfium2.PdfDocument.new()
    pdf.new_page(100, 100)
    return saved(pdf)


def test_a_workbook_gives_exact_amounts_and_sheet_lines(read):
    result = read(workbook(Cover=[["Ledger"], ["Printed", date(2026, 4, 1)]], March=[[], *LEDGER]), "a.xlsx")
    assert (result["amount"], result["ref"], result["__line__"]) == (["40000000.12", "0.30"], ["00731", "732"], [3, 4])
    assert (result.source["sheet"], result.asked) == ("March", "")


def test_stored_numbers_are_never_in_doubt_beside_typed_ones(read):
    result = read(workbook(Sheet=[["id", "amount"], ["a", 1.234], ["b", "1.200,50"], ["c", "#DIV/0!"]]), "a.xlsx")
    assert (result["amount"], result.flagged[0]["text"]) == (["1.234", "1200.500", None], "#DIV/0!")


def test_a_formula_that_was_never_calculated_is_flagged(read):
    result = read(workbook(Sheet=[["id", "amount"], ["a", 1.5], ["b", "=B2*2"]]), "a.xlsx")
    assert (result["amount"], result.flagged[0]["line"]) == (["1.5", None], 3)


def test_two_sheets_with_tables_are_a_question(read):
    content = workbook(March=LEDGER, April=LEDGER[:2])
    (question,) = read(content, "a.xlsx").questions
    assert [read(content, "a.xlsx", **choice.read).row_count for choice in question.choices] == [2, 1]


def test_an_open_document_spreadsheet(read):
    cells = (
        '<table:table-cell office:value-type="string"><text:p>amount</text:p></table:table-cell>',
        '<table:table-cell office:value-type="float" office:value="1.234"/>',
    )
    rows = "".join(f"<table:table-row>{cell}</table:table-row>" for cell in cells)
    content = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>',
    }
    assert read(archive(content), "a.ods")["amount"] == ["1.234"]


@pytest.mark.parametrize(
    ("text", "name", "lines"),
    [
        ('[ / {"id": 7, "pay": {"amount": 1.234}}, / {"id": "008", "pay": {"amount": 2e1}}]', "a.json", [2, 3]),
        ('{"id": 7, "pay": {"amount": 1.234}} /  / {"pay": {"amount": 20}, "id": "008"}', "a.jsonl", [1, 3]),
        ('{"next": 2, "data": [{"id": 7, "pay.amount": 1.234}, {"id": "008", "pay.amount": 20}]}', "a.json", [1, 2]),
        ("id\tpay.amount / 7\t1.2340 / 008\t20", "a.txt", [2, 3]),
        ("<table><tr><th>id<th>pay.amount<tr><td>7<td>1,2340<tr><td>008<td>20</table>", "a.xls", [2, 3]),
    ],
)
def test_other_sources_of_rows(read, text, name, lines):
    result = read(text, name)
    assert (result["id"], float(result.column("pay.amount")["sum"]), result["__line__"]) == (
        ["7", "008"],
        21.234,
        lines,
    )


def test_names_that_turn_up_in_later_records_become_the_last_columns(read, monkeypatch):
    monkeypatch.setattr(records, "BATCH_RECORDS", 2)
    result = read('[{"a": {"x": 1}, "b": "p"}, {"b": true}, {"a": {"y": 1.234}}, {"b": [1], "a": {"x": 2}}]', "a.json")
    assert result.names == ["a.x", "b", "a.y"]
    assert (result["a.x"], result["b"]) == ([1, None, None, 2], ["p", "true", None, "[1]"])
    assert (result["a.y"], result["__line__"]) == ([None, None, "1.234", None], [1, 2, 3, 4])


def test_a_word_document_keeps_its_tables_and_page_breaks(read):
    document = docx.Document()
    document.add_paragraph("Terms\tof sale")
    document.add_page_break()
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("Fee", "12.00"), strict=True):
        cell.text = text
    assert read(saved(document), "a.docx")["text"] == ["Terms\tof sale", "Fee | 12.00"]


def test_long_text_is_cut_into_pages_without_loss(read):
    text = "Pay on time, every time.\n" * 500
    pages = read(text, "a.txt")["text"]
    assert (len(pages), " ".join(pages).split()) == (5, text.split())


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"\xef\xbb\xbf\r\n", "a.csv", "empty"),
        (",, / ,,", "a.csv", "empty"),
        ("[]", "a.json", "empty"),
        (workbook(Sheet=[]), "a.xlsx", "empty"),
        (workbook(Sheet=LEDGER)[:900], "a.xlsx", "damaged"),
        (archive({"xl/workbook.xml": "<"}), "a.xlsx", "damaged"),
        (archive({"word/document.xml": "<"}), "a.docx", "damaged"),
        (archive({"a.csv": "a"}), "a.zip", "zip archive"),
        (b"%PDF-1.4 broken", "a.pdf", "damaged"),
        (blank_pdf(), "a.pdf", "scanned"),
        (b"\x89PNG\r\n", "a.png", "scanned"),
        (bytes(range(256)) * 9, "a.csv", "damaged"),
        ('[{"a": 1}, {"a"', "a.json", "damaged at line"),
        ('[{"a": 1}', "a.json", "damaged"),
        ('[{"a": 1, "a": 2}]', "a.json", "two different values"),
        ('{"a":' * 30 + "1" + "}" * 30, "a.json", "limit of 20 levels"),
        ("[" * 100_000, "a.json", "limit of 20 levels"),
        ("a," * 1001, "a.csv", "limit of 1,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(read, content, name, cause):
    with pytest.raises(ValueError, match=cause):
        read(content, name)


def test_rows_and_unpacked_size_are_limited(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match="limit of 10 rows"):
        read("1,2\n" * 2000)
    with pytest.raises(ValueError, match="Unpacked"):
        read(archive({"xl/sheet.xml": " " * 2000}), "a.xlsx")
