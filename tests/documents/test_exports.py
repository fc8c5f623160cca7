"""Habits of particular banks, ledgers and spreadsheets."""

from datetime import date
from pathlib import Path

import openpyxl
import pytest

from tests.documents.test_formats import archive, saved, workbook

DAYS = "2026-03-02,A,10.00 / 2026-03-03,B,15.00"


@pytest.mark.parametrize(
    "text",
    [
        f"date,payee,amount / --,-,-- / {DAYS}",
        "item,weight,amount / -,kg,EUR / A,1,10.00 / B,2,15.00",
        "date,payee,amount / 2026-03-02,A,10.00 / 2026-03-02,SALDO DO DIA,910.00 / 2026-03-03,B,15.00",
        "date,payee,amount / 2026-03-02,A,10.00 / ,Übertrag,10.00 / 2026-03-03,B,15.00",
        "date,payee,amount / 2026-03-02,A,10.00 / ,A Ergebnis,10.00 / 2026-03-03,B,15.00 / ,Gesamtergebnis,25.00",
        "date,text,amount,credit,balance / 2026-03-01,Opening balance,,,5.00 / 2026-03-02,A,10.00,,1.00 / "
        "2026-03-03,B,15.00,,2.00",
        f"date,payee,amount / {DAYS} / ****,****,**** / Opening Balance,Debits,Credits / 900.00,2,1.00",
        f"date,payee,amount / 2026-03-01,ANCIEN SOLDE,9.00 / {DAYS} / 2026-03-31,Solde au 31/03/2026,34.00",
        f"date,payee,amount / {DAYS} / 2026-03-31,Turnover,25.00 / 2026-03-31,Closing balance,34.00",
        "date,payee,amount,balance / ,,,9.00 / 2026-03-02,A,10.00, / 2026-03-03,B,15.00, / ,,,34.00",
        "CH,date,payee,amount / SB,2026-03-02,A,10.00 / SB,2026-03-03,B,15.00 / SF,2,USD,25.00 / FF,2",
        "EXTF;700;21;Stapel;20260101;4;EUR / amount;Konto;Text / 10,00;1200;A / 15,00;1200;B",
    ],
)
def test_units_balances_and_subtotals_are_not_rows(read, text):
    result = read(text)
    assert (result["amount"], result.asked) == (["10.00", "15.00"], "")


def test_a_supplier_called_total_is_a_row_even_where_the_sum_fits(read):
    assert read("supplier,invoice,amount / A,1,10.00 / B,2,20.00 / Total Energies,3,30.00 / C,4,5.00").row_count == 4


def test_an_undated_line_that_adds_up_the_rows_above_is_a_question(read):
    assert "subtotal" in read(f"date,payee,amount / {DAYS} / 2026-03-04,C,1.00 / ,Delsumma,26.00 / {DAYS}").asked


def test_a_report_printed_between_bars(read):
    lines = [
        "Vendor line items",
        "-" * 30,
        "|Vendor |Date      |   Amount |",
        "|" + "-" * 28 + "|",
        "|100023 |02.03.2026| 1.200,50-|",
        "|100023 |13.03.2026|   300,00 |",
        "|*100023|          |   900,50-|",
        "|100024 |14.03.2026|    50,00 |",
        "-" * 30,
    ]
    assert read(" / ".join(lines), "list.txt")["Amount"] == ["-1200.50", "300.00", "50.00"]


@pytest.mark.parametrize("text", ["Zeit;Betrag / 10.15;1.200 / 11.30;3.400", 'tags,amount / "1,2","1,200"'])
def test_a_column_that_is_not_money_does_not_settle_the_decimal_mark(read, text):
    assert "thousands mark" in read(text).asked


def test_a_number_that_would_be_rounded_is_flagged(read):
    result = read("id,amount / a,0.0000000000000000001234 / b,1.10")
    assert (result["amount"], result.flagged_count) == ([None, "1.10"], 1)


def test_buddhist_years_and_a_lone_day_with_the_year_first(read):
    assert read("date,amount / 29/02/2567,1.00")["date"] == ["2024-02-29"]
    assert "15 March 2026" in read("date,amount / 26-03-15,1.00").asked


def test_dates_that_a_spreadsheet_half_converted_can_be_swapped_back(read):
    content = workbook(Sheet=[["date", "amount"], [date(2026, 1, 3), 1.5], ["25/03/2026", 2.5]])
    (question,) = read(content, "a.xlsx").questions
    assert [read(content, "a.xlsx", **choice.read)["date"] for choice in question.choices[:2]] == [
        ["2026-03-01", "2026-03-25"],
        ["2026-01-03", "2026-03-25"],
    ]


def test_references_stored_as_numbers_keep_the_zeros_shown_and_every_digit(read):
    book = openpyxl.Workbook()
    for row in [["ref", "amount"], [731, 1.5], [4111111111111111, 2.5]]:
        book.active.append(row)
    book.active["A2"].number_format = "00000"
    assert read(saved(book), "a.xlsx")["ref"] == ["00731", "4111111111111111"]


def test_the_old_format_keeps_the_zeros_shown(read):
    assert read(Path(__file__).with_name("padded.xls").read_bytes(), "a.xls")["ref"] == ["00731", "12345"]


def test_an_open_document_keeps_the_zeros_shown_in_repeated_cells(read):
    def row(rows, columns, kind, shown):
        cell = f'<table:table-cell table:number-columns-repeated="{columns}" {kind}><text:p>{shown}</text:p>'
        return f'<table:table-row table:number-rows-repeated="{rows}">{cell}</table:table-cell></table:table-row>'

    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    number = 'office:value-type="float" office:value="731"'
    rows = row(1, 2, 'office:value-type="string"', "ref") + row(2, 2, number, "00731") + row(1, 2, number, "731")
    content = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<office:body {spaces}><table:table table:name="S">{rows}</table:table></office:body>',
    }
    assert read(archive(content), "a.ods")["ref_2"] == ["00731", "00731", "731"]


@pytest.mark.parametrize("time", ["14.05", "14h05", "klo 14.05.00", "14:05 MESZ", "14:05:00:000", "02.05.00.000000 PM"])
def test_times_as_other_countries_write_them(read, time):
    assert read(f"when;amount / 25.03.2026 {time};1,50")["when"] == ["2026-03-25T14:05:00"]


def test_a_date_and_time_without_separators(read):
    assert read("date,amount / 20260325140500,1.50")["date"] == ["2026-03-25T14:05:00"]
    assert read("date,amount / 20260325.0,1.50")["date"] == ["2026-03-25"]


def test_facts_about_the_account_are_not_headings(read):
    result = read(f"Start date : 01/03/2026,Account name : Acme,Bank code : 101 / {DAYS}")
    assert result["column_3"] == ["10.00", "15.00"]


def test_a_pending_row_with_a_code_of_its_own_is_no_trailer(read):
    assert read("s,date,amount / B,2026-03-02,1.00 / B,2026-03-03,2.00 / P,,7.00").row_count == 3


def test_a_heading_that_spans_two_lines_names_its_column(read):
    rows = [["Vendor", "Invoice", None, "Amount", None], [None, "No", "Date", "Net", "VAT"]]
    rows += [["A", number, date(2026, 3, 2), 10.5, 2.1] for number in (1, 2)]
    assert read(workbook(Sheet=rows), "a.xlsx").names == ["Vendor", "No", "Date", "Net", "VAT"]


def test_a_workbook_in_the_old_format(read):
    result = read(Path(__file__).with_name("ledger.xls").read_bytes(), "ledger.xls")
    assert (result["date"], result["ref"]) == (["2026-03-01", "2026-03-02"], ["00731", "732"])
    assert (result["amount"], result["__line__"]) == (["1200.5", "0.3"], [4, 5])


def test_an_amount_that_a_missing_separator_has_moved_is_a_question(read):
    rows = "2026-03-01,A,5,1.00 / 2026-03-01,B,{} / 2026-03-02,C,6,1.00 / 2026-03-02,D,7,1.00"
    assert "too few values" in read("date,payee,ref,amount / " + rows.format("2.00")).asked
    assert not read("date,payee,ref,amount / " + rows.format("8")).asked


def test_decimal_commas_are_not_separators_under_a_line_of_another_width(read):
    rows = " / ".join(f"2{day}/03/2026;CARTE;SHOP;-12,50" for day in range(8))
    assert read(f"Compte;****1234;;;31/03/2026;1 234,56 / {rows}")["column_4"][-1] == "-12.50"


@pytest.mark.parametrize(
    ("name", "encoding"), [("Café", "cp1252"), ("SOCIÉTÉ GÉNÉRALE", "cp1252"), ("Wpłata", "cp1250")]
)
def test_a_few_accents_in_a_long_file(read, name, encoding):
    text = "date,payee,amount\n" + "".join(f"2026-03-01,V{n},1.00\n" for n in range(500)) + f"2026-03-01,{name},1.00\n"
    assert read(text.encode(encoding))["payee"][-1] == name


def test_statistics_below_the_table_and_an_exponent_without_a_sign(read):
    result = read("ref,date,amount / A,2026-03-02,1.5E7 / B,2026-03-03,2.5 / Count,,2 / Average,,7500001.25")
    assert result["amount"] == ["15000000.0", "2.5"]


@pytest.mark.parametrize("sign", ["Â£", "œ"])
def test_a_garbled_pound_sign_is_still_money(read, sign):
    assert read(f'payee,amount / A,"{sign}1,000.50" / B,-{sign}30.00')["amount"] == ["1000.50", "-30.00"]


def test_the_subtotal_of_one_row_is_not_counted_twice(read):
    pair, single = "A,2026-03-01,1.00 / A,2026-03-02,2.00 / ,,3.00", "B,2026-03-03,5.00 / ,,5.00"
    result = read(f"payee,date,amount / {pair} / {single} / C,2026-03-04,7.00")
    assert (result["amount"], result.asked) == (["1.00", "2.00", "5.00", "7.00"], "")
    assert "Line 3 (5.00)" in read(f"payee,date,amount / {single} / {pair}").asked


def test_years_with_gaps_between_them_are_headings(read):
    result = read(";2000;2005;2010 / Rent;10;20;30 / Fuel;11;21;31")
    assert (result.names[1:], result.row_count) == (["2000", "2005", "2010"], 2)
