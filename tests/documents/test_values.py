from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from documents.readers.cells import jsonable, parse_cell
from documents.readers.columns import type_column


def typed(cells, heading="figure"):
    return type_column(pl.Series(heading, cells.split(" | ")))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("-4.000 | 12,50", "-4000.00 12.50"),
        ("($8.00) | −2.00 | 5.00-", "-8.00 -2.00 -5.00"),
        ("1'234.50 | Fr. 5'000.- | .5", "1234.50 5000.00 0.50"),
        ("-1 200,00 € | 30,5 €", "-1200.00 30.50"),
        ("Rs.100.50 | Rs.2,50,000.00", "100.50 250000.00"),
        ("-R$ 1.020,50 | R$ -3,00", "-1020.50 -3.00"),
        ("10.00 CR | 4.00 DR", "10.00 -4.00"),
        ("1.250.000 | 12.500", "1250000 12500"),
        ("0.125 | 1.250", "0.125 1.250"),
        ("$1,000 | $2,500", "1000 2500"),
        ("1.5E+3 | 2.5E-02 | 1.10", "1500.000 0.025 1.100"),
        ("+0000012.50 | -0000001.00", "12.50 -1.00"),
        ("1.00 | n/a | 12.3.4 | 2.00 | 3.00", "1.00 None None 2.00 3.00"),
        ("1.00 | " + "9" * 35 + ".00", "1.00 None"),
        ("2026-03-01 10:00 | 9999-12-31 23:00-05:00", "2026-03-01T10:00:00 None"),
        ("25/02/2026 | 03/01/2026", "2026-02-25 2026-01-03"),
        ("2/25/26 | 3/1/26", "2026-02-25 2026-03-01"),
        ("03.01.2026 | 04.02.2026", "2026-01-03 2026-02-04"),
        ("1er févr. 2026 | 3 juil. 2026 | 15 août 2026", "2026-02-01 2026-07-03 2026-08-15"),
        ("Tuesday, March 3rd, 2026 | 23-JAN-15", "2026-03-03 2015-01-23"),
        ("2 de marzo de 2026 | 5 dic 2026", "2026-03-02 2026-12-05"),
        ("2026年3月2日 | 2026/3/25", "2026-03-02 2026-03-25"),
        ("3/25/26 1:05 PM | 3/26/26 12:00 AM", "2026-03-25T13:05:00 2026-03-26T00:00:00"),
        ("2026-03-25T23:30:00-05:00 | 2026-03-26T10:00:00Z", "2026-03-26T04:30:00 2026-03-26T10:00:00"),
        ("2026-03-25 00:00:00 | 2026-02-30 00:00:00 | 2026-03-01", "2026-03-25 None 2026-03-01"),
    ],
)
def test_values_are_read_as_they_were_meant(cells, expected):
    column = typed(cells)
    assert column.question is None
    assert [str(jsonable(value)) for value in column.values] == expected.split()


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("-4.000", "-4000 or -4?"),
        ("1,234 | 5,678", "thousands mark"),
        ("1.50 | 2,50", "decimal point (1.50) and with a decimal comma (2,50)"),
        ("USD 100.00 | EUR 100.00", "several currencies (EUR, USD)"),
        ("10.00 | 4.00 CR", "marked as credits"),
        ("03/01/2026 | 03/02/2026", "3 January 2026 or 1 March 2026"),
        ("25/02/2026 | 02/25/2026 | 03/01/2026", "not all in one order"),
        ("26-03-02 | 26-03-15", "26 March 2002 or 2 March 2026"),
    ],
)
def test_two_possible_readings_are_a_question(cells, cause):
    assert cause in typed(cells).question.question


@pytest.mark.parametrize(
    ("heading", "cells", "type"),
    [
        ("figure", "00731 | 12", "text"),
        ("figure", "90071992547409931234 | 12", "text"),
        ("figure", "R1 | R2", "text"),
        ("figure", "1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 | A11", "text"),
        ("figure", "1.23457E+11 | 12", "text"),
        ("PO No", "1001 | 1002", "text"),
        ("Account", "4000.10 | 4000.20", "text"),
        ("Sort code", "20-12-34 | 11-01-22", "text"),
        ("Number of items", "3 | 4", "integer"),
        ("Amount INR", "30 | 40", "decimal"),
        ("Invoice", "30.50 | 40.00", "decimal"),
        ("Datum", "20260302 | 20260303", "date"),
        ("Paid", "TRUE | false", "boolean"),
    ],
)
def test_identifiers_stay_text_and_quantities_do_not(heading, cells, type):
    assert typed(cells, heading).type == type


def test_a_format_is_decided_from_all_values_not_from_the_first():
    amounts = type_column(pl.Series("amount", ["1.000"] * 5000 + ["2,50"]))
    assert amounts.values.sum() == Decimal("5000002.50")
    days = type_column(pl.Series("day", ["03/01/2026"] * 5000 + ["03/25/2026"]))
    assert days.values[0] == date(2026, 3, 1)


def test_other_columns_settle_a_doubt(read):
    assert read("qty;price / 1,500;10,00 / 2;3,00")["qty"] == ["1.500", "2.000"]
    assert read('item,qty / a,"1,500" / b,2')["qty"] == [1500, 2]
    assert "1500 or 1.5" in read("item;qty / a;1,500 / b;2").asked
    assert read("booked,due / 03/01/2026,25/01/2026")["booked"] == ["2026-01-03"]


@pytest.mark.parametrize("text", ["a;-4.000", "a;USD 1.00 / b;EUR 2.00", "a;1.00 / b;2.00 CR", "a;1/2/26", "a;46083"])
def test_every_choice_settles_its_question(read, text):
    text = ("id;date / " if text[-1] in "63" else "id;amount / ") + text
    (question,) = read(text).questions
    results = [read(text, **choice.read) for choice in question.choices]
    assert not any(result.questions for result in results)
    assert len({str(result.frame.rows()) for result in results}) == len(results)


@given(
    st.lists(st.decimals(-(10**12), 10**12, places=2), min_size=1, max_size=8),
    st.sampled_from([("", "."), (",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")]),
    st.sampled_from(["-{}", "({})", "{}-", "−{}"]),
    st.sampled_from(["{}", "£{}", "{} €", "CHF {}"]),
)
def test_any_spelling_of_an_amount_reads_back_exactly(amounts, marks, negative, currency):
    def spelt(amount):
        digits = currency.format(f"{abs(amount):,f}".translate({ord(","): marks[0], ord("."): marks[1]}))
        return negative.format(digits) if amount < 0 else digits

    assert type_column(pl.Series("figure", list(map(spelt, amounts)))).values.to_list() == amounts


def test_single_cells():
    assert parse_cell(0.1, "decimal") == Decimal("0.1")
    assert parse_cell("(1,200.50)", "decimal") == Decimal("-1200.50")
    assert parse_cell("2026-03-01T10:00+01:00", "datetime") == datetime.fromisoformat("2026-03-01T09:00")
    assert (parse_cell(731, "text"), parse_cell(" ", "integer"), parse_cell("Yes", "boolean")) == ("731", None, True)
    for value, type in [
        ("1,234", "decimal"),
        ("1.5", "integer"),
        ("03/01/2026", "date"),
        (46083, "date"),
        ([], "text"),
    ]:
        with pytest.raises(ValueError, match=r"two ways|is not|one value"):
            parse_cell(value, type)


def test_a_single_number_may_have_an_exponent_but_no_percent_sign_or_side():
    assert parse_cell("1.5e2", "decimal") == 150
    for text in ("12%", "12.00 DR"):
        with pytest.raises(ValueError, match="two ways"):
            parse_cell(text, "decimal")
