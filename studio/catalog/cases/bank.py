from datetime import date
from decimal import Decimal

from studio.catalog.entry import Entry, Sample, csv_file, document, reconciliation
from studio.catalog.invented import SUPPLIERS, Dice

Line = tuple[date, str, Decimal]
OPENING = Decimal("84200.00")
MATCH = {
    "name": "bank_reconciliation",
    "sources": {"bank": "@input.statement", "ledger": "@input.ledger"},
    "fields": {
        "date": {"bank": "Date", "ledger": "Date"},
        "reference": {"bank": "Description", "ledger": "Reference"},
        "amount": {"bank": "Amount", "ledger": "Amount"},
    },
    "passes": [
        {
            "match_on": ["reference"],
            "group": True,
            "clean": [{"field": "reference", "ignore": ["case", "punctuation", "leading_zeros"], "inside": ["bank"]}],
            "compare": [{"field": "amount"}],
        },
        {"compare": [{"field": "amount"}, {"field": "date", "window_days": 5}]},
    ],
}
OBJECTIVE = (
    "You reconcile a bank statement with the cash ledger. Say match where a candidate is plainly the same payment. "
    "Reject an entry that looks booked twice or keyed wrongly. Cheques not yet presented, deposits in transit and "
    "bank fees not yet booked clear in a later period: say unsure, and name which it is."
)
INPUTS = [
    document("statement", "Bank statement (Date, Description, Amount)"),
    document("ledger", "Cash ledger (Date, Reference, Amount)"),
    {"name": "account", "type": "text", "label": "Account, named the same way each period"},
    {"name": "period_end", "type": "date", "label": "Last day of the period"},
    {"name": "bank_opening", "type": "number", "label": "Opening balance on the statement"},
    {"name": "ledger_opening", "type": "number", "label": "Opening balance in the ledger"},
]


def samples() -> list[Sample]:
    fee, cheque, deposit, twice = map(Decimal, ("-18.50", "-2340.00", "1275.40", "-149.00"))
    bank, ledger = _ordinary(3)
    bank += [(date(2026, 3, 17), "CARD PAYMENT", twice), (date(2026, 3, 31), "ACCOUNT FEE", fee)]
    ledger += [(date(2026, 3, day), "", twice) for day in (14, 16)]
    ledger += [(date(2026, 3, 30), "009001", cheque), (date(2026, 3, 31), "", deposit)]
    planted = [*(("missing", abs(each)) for each in (fee, cheque, deposit)), *[("tie", -twice)] * 3]
    march = _sample("March", "2026-03-31", bank, ledger, (OPENING, OPENING), planted)

    opening = OPENING + sum(line[2] for line in bank), OPENING + sum(line[2] for line in ledger)
    interest = Decimal("6.12")
    bank, ledger = _ordinary(4)
    bank += [(date(2026, 4, 1), "COUNTER CREDIT", deposit), (date(2026, 4, 9), "CHQ 9001", cheque)]
    bank.append((date(2026, 4, 30), "INTEREST", interest))
    ledger.append((date(2026, 4, 2), "", fee))
    # Once March's tie is settled, the entry that was booked twice is still open.
    return [march, _sample("April", "2026-04-30", bank, ledger, opening, [("missing", interest), ("missing", -twice)])]


def _ordinary(month: int) -> tuple[list[Line], list[Line]]:
    """Receipts, cheques and deposits of several items, which all match."""
    dice = Dice(month)
    bank: list[Line] = []
    ledger: list[Line] = []
    for number, kind in enumerate(dice.deal(120, cheque=45, deposit=10), month * 1000):
        day = dice.day(month)
        amounts = [dice.money(200, 4000) for _ in range(3 if kind == "deposit" else 1)]
        if kind == "cheque":
            reference, narrative, amounts = f"{number:06}", f"CHQ {number}", [-amounts[0]]
        elif kind == "deposit":
            reference, narrative = f"DEP{number}", f"DEPOSIT DEP{number}"
        else:
            reference, narrative = f"INV-{number:05}", f"{dice.choice(SUPPLIERS).upper()} INV {number}"
        ledger += [(day, reference, amount) for amount in amounts]
        bank.append((dice.after(day, 4), narrative, sum(amounts, Decimal(0))))
    return bank, ledger


def _sample(
    month: str,
    end: str,
    bank: list[Line],
    ledger: list[Line],
    opening: tuple[Decimal, Decimal],
    planted: list[tuple[str, Decimal]],
) -> Sample:
    return Sample(
        {
            "statement": csv_file(f"Sample bank statement, {month}.csv", "Date,Description,Amount", sorted(bank)),
            "ledger": csv_file(f"Sample cash ledger, {month}.csv", "Date,Reference,Amount", sorted(ledger)),
            "account": "Sample account",
            "period_end": end,
            "bank_opening": str(opening[0]),
            "ledger_opening": str(opening[1]),
        },
        planted,
    )


ENTRY = Entry(
    slug="bank-reconciliation",
    name="Bank reconciliation",
    icon="landmark",
    about="Matches a statement with the cash ledger by reference, then by amount and date, and proves both to one "
    "balance. Open items come forward into the next period.",
    about_samples="Two months. Sign off March, and its cheque, deposit and fee clear in April.",
    content={
        "inputs": INPUTS,
        "steps": reconciliation(
            MATCH,
            OBJECTIVE,
            opening_balances={"bank": "@input.bank_opening", "ledger": "@input.ledger_opening"},
            carry_forward={"table": "bank_open_items", "period": "@input.period_end", "account": "@input.account"},
        ),
    },
    samples=samples,
    periods=("March", "April"),
)
