"""Reports whose columns are lined up with spaces."""

import pytest

PAGE = """\
North Bank                                           Page {}

Date      Details             Paid out    Paid in     Balance
--------  ------------------  --------  ---------  ----------
"""
STATEMENT = f"""{PAGE.format(1)}\
13/03/26  CARD  4411 CAFE        30.00               1,970.00
          HIGH STREET
14/03/26  Smith, Jones                   5,000.00    6,970.00
\f{PAGE.format(2)}\
15/03/26  RENT FOR APRIL 2026 1,200.00               5,770.00
          FEE                     5.00               5,765.00
16/03/26  TEA                     2.00               5,763.00
17/03/26  TEA                     3.00               5,760.00
          Total               1,240.00   5,000.00
"""
REGISTER = """\
Supplier   Invoice           Original
Name       Number Cur          Amount
---------- ------ --- ---------------
Acme Tools 100001 USD    1,200.00  DR
Bo         00731  USD       45.10  CR
"""
LETTER = (
    "ACME Ltd / Invoice 4711 /  / Item      Qty   Amount / Bolts       2    20.00 / Nuts        1    15.00 / Thank you."
)


def test_a_statement_of_two_pages(read):
    result = read(STATEMENT.encode(), "a.txt")
    assert result["Paid out"] == ["30.00", None, "1200.00", "5.00", "2.00", "3.00"]
    assert result["Paid in"] == [None, "5000.00", None, None, None, None]
    assert result["Details"][:3] == ["CARD 4411 CAFE HIGH STREET", "Smith, Jones", "RENT FOR APRIL 2026"]
    assert (result["__line__"], result.asked, result.flagged) == ([5, 7, 12, 13, 14, 15], "", [])


def test_dashes_under_the_headings_part_full_cells(read):
    result = read(REGISTER.encode(), "a.prn")
    assert result.names == ["Supplier Name", "Invoice Number", "Cur", "Original Amount"]
    assert (result["Invoice Number"], result["Original Amount"]) == (["100001", "00731"], ["-1200.00", "45.10"])


def test_a_column_without_amounts_keeps_its_place(read):
    result = read("Name      Debit    Credit / Acme                10.00 / Bo                   2.00", "a.prn")
    assert (result["Debit"], result["Credit"]) == ([None, None], ["10.00", "2.00"])


@pytest.mark.parametrize(
    "text",
    [
        "Payee  Debit  Credit / Acme Holdings  10.00 / Bo    20.00 / Cafe Roma  5.00",
        "Payee        Amount / Acme    -     10.00 / Bo            20.00",
    ],
)
def test_values_that_do_not_line_up_are_never_guessed(read, text):
    assert read(text, "a.txt").kind == "text"
    with pytest.raises(ValueError, match="do not line up"):
        read(text, "a.csv")


def test_a_letter_with_a_small_table_stays_text_unless_rows_are_wanted(read):
    assert read(LETTER, "a.txt").kind == "text"
    assert read(LETTER, "a.txt", aligned=True)["Amount"] == ["20.00", "15.00"]


def test_a_statement_among_much_other_text_is_a_question(read):
    content = ("".join(f"Condition {letter}\n" for letter in "ABCDEFGH") + STATEMENT).encode()
    (question,) = read(content, "a.txt").questions
    answered = [read(content, "a.txt", **choice.read) for choice in question.choices]
    assert [(result.kind, result.asked) for result in answered] == [("rows", ""), ("text", "")]


def test_padding_does_not_hide_a_separator(read):
    assert read("Name  ,  Amount / A  12 ,   1.00 / B  13 ,   2.00")["Amount"] == ["1.00", "2.00"]


def test_centred_headings_and_a_row_without_an_amount(read):
    lines = [
        "  Payee       Amount      Side",
        "Acme Ltd         10.00  S",
        "Bo Ltd            2.00  H",
        "Cafe Roma               S",
    ]
    result = read(" / ".join(lines), "a.prn")
    assert (result["Amount"], result["Side"]) == (["10.00", "2.00", None], ["S", "H", "S"])


def test_a_lined_up_summary_above_separated_rows_is_only_a_title(read):
    rows = " / ".join(f"2026-03-1{day},{day}.50" for day in range(5))
    result = read(f"Account   Balance / Main        10.00 / Savings     20.00 /  / date,amount / {rows}")
    assert (result.names, result.row_count) == (["date", "amount"], 5)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (
            "Payee    NetAmount TaxCode   Qty / Acme         10.00 GST         1 / Bo            2.00 FREE        2",
            {"NetAmount": ["10.00", "2.00"], "TaxCode": ["GST", "FREE"]},
        ),
        (
            "Payee  Withdrawals Deposits / Acme                  10.00 / Bo                     2.00",
            {"Withdrawals": [None, None], "Deposits": ["10.00", "2.00"]},
        ),
        (
            "Transaction date Value date  Amount / 2026-03-01       2026-03-02   10.00 / "
            "2026-03-03       2026-03-04    2.00",
            {"Transaction date": ["2026-03-01", "2026-03-03"], "Value date": ["2026-03-02", "2026-03-04"]},
        ),
        (
            "Payee  Qty Net Amount / Acme    76      40.10 / Bo     116       9.62",
            {"Qty": [76, 116], "Net Amount": ["40.10", "9.62"]},
        ),
        (
            "Qty Debit   Credit  Cur Payee / 153           3.29  EUR Acme / 115          28.42  EUR Bo",
            {"Qty": [153, 115], "Debit": [None, None], "Cur": ["EUR", "EUR"]},
        ),
        (
            "Card Used  Original Amount / Visa 4411     10.00 CR / Visa 4412      2.00 DR",
            {"Card Used": ["Visa 4411", "Visa 4412"], "Original Amount": ["10.00", "-2.00"]},
        ),
    ],
)
def test_columns_that_are_one_space_apart(read, text, columns):
    result = read(text, "a.prn")
    assert {name: result[name] for name in columns} == columns


@pytest.mark.parametrize(
    "text",
    [
        "Item   Qty Amount / Bolts    2 150.00 / Nuts     3 200.00",
        "Item   Debit Credit Qty / Bolts  10.00          2 / Nuts   20.00          3",
    ],
)
def test_a_gap_that_may_be_inside_a_number_or_a_heading_is_refused(read, text):
    with pytest.raises(ValueError, match="do not line up"):
        read(text, "a.prn")


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        ("Payee    Fee Amount / Acme          10.00 / Bo             2.00", "Fee Amount"),
        ("Payee Memo    Amount / Acme           10.00 / Bo              2.00", "Payee Memo"),
    ],
)
def test_a_heading_that_may_include_an_empty_columns_is_pointed_out(read, text, heading):
    (notice,) = read(text, "a.prn").notices
    assert f"may head an empty column: “{heading}”." in notice


@pytest.mark.parametrize(
    "text",
    [
        "Payee    Net Amount / Acme      10,000.00 / Bo             2.00",
        "Payee    Net Amount / -----    ---------- / Acme          10.00 / Bo             2.00",
        "Payee      Paid out / Acme           1.00 / Bo             2.00",
    ],
)
def test_a_heading_that_is_shown_to_be_one_needs_no_notice(read, text):
    result = read(text, "a.prn")
    assert (len(result.names), result.notices) == (2, [])


DUE = "Invoice   Due          Amount / " + "".join(f"A-10{day}     1{day}/03/2026   400.00 / " for day in range(3, 9))


@pytest.mark.parametrize(
    "text",
    [
        f"Dear Ms Jones, /  / {DUE}Yours, Tom",
        f"ACME Ltd          TAX INVOICE INV-14 /  / {DUE}",
        f"These have not been paid in time: /  / {DUE}",
        "Dear Sir, /  / Please pay 1,200.00 today. / We paid $3,400.00.",
    ],
)
def test_letters_and_invoices_stay_text(read, text):
    assert read(text, "a.txt").kind == "text"


def test_a_register_of_invoices_is_rows(read):
    assert read(f"Invoice register 2026 /  / {DUE}", "a.txt").row_count == 6


def test_a_number_in_a_note_below_the_table_is_asked_about(read):
    rows = "".join(f"Bolt {size}     2    20.00 / " for size in "ABCDE")
    assert "stands apart" in read(f"Item     Qty   Amount / {rows} / Phone   5501 / Thank you", "a.prn").asked


def test_an_amount_one_space_before_its_text(read):
    result = read("Ref     Amount Details / R-1   1.200,00 Rent / R-2      20,50 Postage", "a.prn")
    assert (result["Amount"], result["Details"]) == (["1200.00", "20.50"], ["Rent", "Postage"])
