import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from documents.readers import delimited

ROWS = "2026-03-01,A,10.00 / 2026-03-02,B,20.00"
TABLE = f"date,payee,amount / {ROWS}"
# Each holds two rows whose amounts are 10.00 and 20.00.
LAYOUTS = {
    "titles": f'Statement, March / Opening balance:,"1,000.00" /  / {TABLE}',
    "wider title": f"Account,Holder,From,To,Currency,Balance / 123,Ann,2026-03-01,2026-03-31,EUR,5.00 /  / {TABLE}",
    "summary above": f"Item,,Sum / Credits,,30.00 / Debits,,0.00 /  / {TABLE}",
    "two header lines": f",,Figures / date,payee,amount / ,,EUR / {ROWS}",
    "ruled lines": f"date,payee,amount / ----,-----,------ / {ROWS} / ====,=====,======",
    "total": f"{TABLE} / Total,,30.00",
    "total of more than is here": f"{TABLE} / ,Gesamt,99.00",
    "dated total": f"{TABLE} / 2026-03-02,Total,30.00",
    "bare total": f"{TABLE} / ,,30.00",
    "total of two columns": "payee,amount / A,10.00 / B,20.00 / Total,30.00",
    "groups": ",date,amount / Cash,, / ,2026-03-01,10.00 / Total for Cash,,10.00 / Bank,, / ,2026-03-02,20.00 / "
    "Total for Bank,,20.00 / TOTAL,,30.00",
    "balances": f"date,payee,amount / 2026-03-01,Opening balance,5.00 / {ROWS} / 2026-03-31,Closing balance,35.00",
    "balance in the date column": f"{TABLE} / Kontostand,2026-03-31,35.00",
    "summary below": f"{TABLE} /  / SUMMARY / Debits,Credits,Balance / 0.00,30.00,30.00",
    "footnotes": f"{TABLE} /  / * Amounts include VAT / Rows:,,2",
    "headings on each page": "date,payee,amount / 2026-03-01,A,10.00 / Page 2 / date,payee,amount / 2026-03-02,B,20.00",
    "declared separator": "sep=; / date;payee;amount / 2026-03-01;A,a;10,00 / 2026-03-02;B,b;20,00",
    "one column of decimal commas": "amount / 10,00 / 20,00",
    "separator after each row": "date,payee,amount / 2026-03-01,A,10.00, / 2026-03-02,B,20.00,",
    "unnamed last column": "date,payee,amount / 2026-03-01,A,10.00,POS / 2026-03-02,B,20.00,ATM",
    "each line one cell": '"date,payee,amount" / "2026-03-01,""A, a"",10.00" / "2026-03-02,B,20.00"',
    "every cell quoted": '"id";"amount" / "a";"10,00" / "b";"20,00"',
    "figures after the total": f"{TABLE} / ,Total for March,30.00 / ,Transactions,2",
    "foreign amounts": "id,amount,original / a,10.00,USD 12.00 / b,20.00,EUR 22.00",
    "stray quotes": 'id,item,amount / 1,"5 pipe,10.00 / 2,"say "hi" now",20.00',
    "padding": ' date , payee , amount / 2026-03-01, "A, a", 10.00 / 2026-03-02 ,B,２０．００',
    "a payee called Total": "date,payee,amount / 2026-03-01,Total Produce,10.00 / 2026-03-02,TOTAL,20.00",
    "a row without its date": "date,payee,ref,amount / 2026-03-01,A,R1,10.00 / Pending,B,,20.00",
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_the_table_is_found_and_every_other_line_is_accounted_for(read, text):
    result = read(text)
    assert (result["amount"], result.asked) == (["10.00", "20.00"], "")
    lines = [*result["__line__"], *(skipped["line"] for skipped in result.skipped), result.source["header_row"]]
    assert sorted(lines) == list(range(1 + text.startswith("sep"), text.count(" / ") + 2))


@pytest.mark.parametrize(
    "text",
    [
        "payee,amount / A,10.00 / B,20.00 / C,30.00",
        f"{TABLE} / ,C,30.00 / 2026-03-03,D,0.00",
        "payee,amount / Shell,10.00 / Total,25.00 / Esso,25.00",
        "date,payee,amount / 2026-03-01,Opening balance,30.00 / " + ROWS,
    ],
)
def test_a_row_is_not_dropped_for_a_coincidence(read, text):
    result = read(text)
    assert (result.column("amount")["sum"], result.skipped, result.asked) == ("60.00", [], "")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("payee,amount / Shell,10.00 / Total,25.00", "do not add up"),
        (f"{TABLE} / ,Jumla,30.00", "may be a total"),
        (f"{TABLE} / 2026-03-03,C,1,200.00", "Line 4 has 4 values"),
        ("id,amount / a,12,50 / b,3,20", "Line 2 has 3 values"),
        (f"{TABLE} /  / date,payer,credit / {ROWS}", "Line 5 starts another table"),
        (f"{TABLE} /  / Overdraft,limit,500.00", "stands apart"),
        (b"date,amount,balance\n2026-03-01,10.00,10.00\n2026-03-02,12", "cut off"),
    ],
)
def test_a_doubtful_line_is_a_question_that_each_choice_settles(read, text, cause):
    (question,) = read(text).questions
    assert cause in question.question
    assert not any(read(text, **choice.read).questions for choice in question.choices)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (ROWS, ["column_1", "column_2", "column_3"]),
        ("#,payee / 1,A / 2,B", ["#", "payee"]),
        ("Account,2024,2025 / Rent,1200,1300 / Power,300,350", ["Account", "2024", "2025"]),
        ("Customer,Current,91,Total / A,1.00,2.00,3.00 / B,2.00,5.00,7.00", ["Customer", "Current", "91", "Total"]),
        ("Contacts / name,city / Ann,Oslo / Bo,Rome", ["name", "city"]),
        (f"a,,a / {ROWS}", ["a", "column_2", "a_2"]),
        (f"*,__line__,^a$ / {ROWS}", ["*_", "__line___2", "^a$_"]),
    ],
)
def test_headings(read, text, names):
    result = read(text)
    assert (result.names, result.row_count) == (names, 2)


def test_an_unreadable_cell_is_flagged_with_its_line_and_text(read):
    result = read('id,note,amount / a,"two / lines",1.00 / b,,about 5 / c,,2.00 / c,,2.00')
    assert result["amount"] == ["1.00", None, "2.00", "2.00"]
    assert [(cell["line"], cell["column"], cell["text"]) for cell in result.flagged] == [(4, "amount", "about 5")]


def test_control_records_are_not_rows(read):
    assert read("H,BANK,3 / D,A,1.00,x / D,B,2.00,x / D,C,3.00,x / T,3,6.00").column("column_3")["sum"] == "6.00"


def test_a_spilled_description_joins_its_row(read):
    result = read("date,payee,amount / 2026-03-01,Card,10.00 / ,Cafe Nord / ,Oslo / 2026-03-02,B,20.00")
    assert result["payee"] == ["Card Cafe Nord Oslo", "B"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("delimiter", "line_end"), [(";", "\r\n"), ("\t", "\r"), ("|", "\r\r\n")])
def test_another_way_of_saving_gives_the_same_rows(read, encoding, delimiter, line_end):
    text = "ref;payee;amount\n00731;Café Müller;1.200,50\n90071992547409931234;Société;-3,00\n"
    result = read(text.replace(";", delimiter).replace("\n", line_end).encode(encoding))
    assert result["ref"] == ["00731", "90071992547409931234"]
    assert (result["payee"][0], result["amount"], result["__line__"]) == ("Café Müller", ["1200.50", "-3.00"], [2, 3])


def test_pound_signs_are_not_taken_for_letters(read):
    for count in (1, 3, 10, 50):
        text = "Date,Amount\n" + "".join(f'25/03/2026,"£{n},{n * 7 % 900 + 100}.00"\n' for n in range(1, count + 1))
        assert read(text.encode("cp1252")).column("Amount")["note"] == "In £."


def test_the_end_of_a_long_file_can_decide_its_encoding(read):
    text = "payee,amount\n" + "Acme Holdings Limited,1.00\n" * 10_000 + "Café Müller,2.00\n" * 6000
    assert {read(text.encode(encoding))["payee"][-1] for encoding in ("utf-8", "cp1252")} == {"Café Müller"}
    with pytest.raises(ValueError, match="encoding is not utf-8"):
        read(text.encode() + b"Caf\xe9,3.00\n", encoding="utf-8")


@pytest.mark.parametrize(
    ("encoding", "early", "late"),
    [
        ("cp1251", "Acme Holdings", "Общество Ромашка"),
        ("cp1250", "Müller", "Spółka Łączność świętokrzyska"),
        ("cp932", "Acme Holdings", "株式会社ひまわり"),
    ],
)
def test_a_language_that_starts_late_in_a_long_file_decides_its_encoding(read, encoding, early, late):
    text = "payee,amount\n" + f"{early},1.00\n" * 20_000 + f"{late},2.00\n" * 20_000
    assert set(read(text.encode(encoding))["payee"]) == {early, late}


@pytest.mark.parametrize("repeats", [1, 10_000])
def test_a_utf8_file_with_a_line_in_another_encoding_is_refused_rather_than_garbled(read, repeats):
    data = ("payee,amount\n" + "Café Müller,1\nSociété Générale,2\n" * repeats).encode() + b"Cr\xe9dit,3\n"
    with pytest.raises(ValueError, match="UTF-8, but “Cr\ufffddit” is in another encoding"):
        read(data)
    assert read(data, encoding="cp1252")["payee"][-1] == "Crédit"


@pytest.mark.parametrize("control", ["\0", "\x01"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1251", "utf-16"])
def test_a_stray_control_character_does_not_hide_a_later_language(read, encoding, control):
    text = f"payee,amount\nAcme{control},1\n" + "Acme Holdings,1\n" * 1000 + "Общество Ромашка,2\n" * 20
    assert read(text.encode(encoding))["payee"][-1] == "Общество Ромашка"


def test_a_line_that_the_sample_missed_can_still_decide_the_encoding(read):
    text = "payee,amount\n" + "Café Müller,1.00\n" * 20_000 + "Šťastný a synové,2.00\n"
    assert read(text.encode("cp1250"))["payee"][-1] == "Šťastný a synové"


def test_a_long_file_that_starts_like_a_compressed_one_is_read(read):
    assert read("x^2,amount" + " / A,1.50" * 20_000).row_count == 20_000


@pytest.mark.parametrize(("cell", "value"), [("2.5", "2.5"), ("1,200.5", "1200.5"), ("1 200", "1200"), ("(3)", "-3")])
def test_one_amount_in_another_form_is_read_among_thousands(read, cell, value):
    amounts = ["7"] * 1500 + [cell] + ["7"] * 1500
    assert read("ref;amount / " + " / ".join(f"A;{amount}" for amount in amounts))["amount"][1500] == value


CELLS = st.text('ab1 ,"\n', max_size=4)


@given(st.lists(st.lists(CELLS, max_size=4), max_size=6), st.text('a,"\n', max_size=8), st.sampled_from(["\n", "\r\n"]))
def test_the_quick_reader_agrees_with_the_careful_one(rows, ending, line_end):
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows([["x", "y\nyyy", "z"]] * 40 + rows)
    data = (text.getvalue() + ending).encode()
    careful = delimited.read_delimited(data, ",").cells
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "HEAD_BYTES", 50)
        quick = delimited.read_delimited(data, ",").cells
    assert quick.drop("__width__").rows() == careful.drop("__width__").rows()


ODD_CELLS = ["", "Total", "date", "amount", "1", "1.000", "2,50", "03/01/2026", "2026-03-25 10:00", "-", "x y", "#N/A"]


@settings(max_examples=40)
@given(st.lists(st.lists(st.sampled_from(ODD_CELLS), max_size=4), max_size=7))
def test_no_line_is_ever_lost(read, rows):
    if any(cell for row in rows for cell in row):
        result = read(" / ".join(map(";".join, rows)), delimiter=";")
        assert result.row_count + result.skipped_count + bool(result.source["header_row"]) == len(rows)
