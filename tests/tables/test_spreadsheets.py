import io
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import polars as pl
from openpyxl.utils.escape import unescape

from tables import spreadsheets


def workbook(sheets):
    file = io.BytesIO()
    spreadsheets.write_xlsx(sheets, file)
    return openpyxl.load_workbook(file)


def test_text_stays_text_in_a_workbook():
    texts = ["=1+1", "{=A1}", "00731", "90071992547409931234", "http://example.com", "<r>a & b</r>", "-5"]
    cells = [row[0] for row in workbook({"Rows": pl.DataFrame({"=name": texts})}).active.iter_rows()]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=name", *texts]]


def test_text_that_xml_cannot_carry_comes_back_whole():
    texts = [" a\tb\r\nc ", "\x00\x1f\uffff", "_x0041_", "_x0041_x0042_", "_x0041\x01", "]]></t>&amp;", "{} $1 😀"]
    file = io.BytesIO()
    spreadsheets.write_xlsx({"Rows": pl.DataFrame({text: [text] for text in [*texts, "*", "^a$", "line"]})}, file)
    names, cells = (
        [unescape(cell.value) for cell in row] for row in openpyxl.load_workbook(file, read_only=True).active
    )
    assert names == cells == [*texts, "*", "^a$", "line"]


def test_long_text_is_cut_to_what_excel_holds_in_which_an_emoji_counts_twice():
    texts = ["😀" * 20_000, "a" * 32_766 + "😀", "é" * 32_767, "&" * 40_000, None, "short"]
    cells = [text for (text,) in workbook({"Rows": pl.DataFrame({"text": texts})}).active.values]
    assert cells[1:] == ["😀" * 16_383, "a" * 32_766, "é" * 32_767, "&" * 32_767, None, "short"]


def test_moments_keep_their_time_of_day():
    moments = [datetime.fromisoformat(each) for each in ("2026-03-01 23:59:59.123", "1900-03-01", "1899-01-01 12:30")]
    sheet = workbook({"Rows": pl.DataFrame({"at": [*moments, None], "rate": [0.1, -1e-9, float("inf"), 2]})}).active
    assert list(sheet.values)[1:] == [(moments[0], 0.1), (moments[1], -1e-9), ("1899-01-01T12:30:00", "inf"), (None, 2)]


def test_a_long_sheet_keeps_its_order_and_filters_every_row(monkeypatch):
    monkeypatch.setattr(spreadsheets, "CELLS_AT_ONCE", 4)
    sheet = workbook({"Rows": pl.DataFrame({"n": range(7), "blank": None})}).active
    assert list(sheet.values) == [("n", "blank"), *((n, None) for n in range(7))]
    assert (sheet.auto_filter.ref, sheet.freeze_panes, sheet["A1"].font.bold) == ("A1:B8", "A2", True)


def test_amounts_are_numbers_unless_a_spreadsheet_would_round_them():
    frame = pl.DataFrame(
        {
            "amount": [Decimal("-1200.50"), Decimal("1234567890123456.78")],
            "count": [7, 90071992547409931],
            "day": [date(2026, 3, 1), date(1850, 1, 1)],
            "paid": [True, None],
        }
    )
    sheet = workbook({"Rows": frame}).active
    assert list(sheet.values)[1:] == [
        (-1200.5, 7, datetime.fromisoformat("2026-03-01"), True),
        ("1234567890123456.78", "90071992547409931", "1850-01-01", None),
    ]
    assert sheet["A2"].number_format == "#,##0.00"


def test_rows_beyond_a_sheet_carry_on_in_the_next(monkeypatch):
    monkeypatch.setattr(spreadsheets, "SHEET_ROWS", 2)
    book = workbook({"Open: a/b": pl.LazyFrame({"n": [1, 2, 3]}), "x" * 40: pl.DataFrame({"n": []})})
    assert book.sheetnames == ["Open  a b", "Open  a b 2", "x" * 31]
    assert [[row[0] for row in sheet.values] for sheet in book] == [["n", 1, 2], ["n", 3], ["n"]]


def test_csv_disarms_formulas_and_leaves_numbers_alone():
    file = io.BytesIO()
    frame = pl.DataFrame({"@note": ["=1+1", " +cmd", "-5.00", "00731"], "amount": [Decimal("-1.50")] * 4})
    spreadsheets.write_csv(frame, file)
    lines = file.getvalue().decode().splitlines()
    assert lines == ["\ufeff'@note,amount", "'=1+1,-1.50", "' +cmd,-1.50", "-5.00,-1.50", "00731,-1.50"]
