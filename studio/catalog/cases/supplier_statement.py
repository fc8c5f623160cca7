from decimal import Decimal

from studio.catalog.entry import Entry, Sample, csv_file, document, reconciliation
from studio.catalog.invented import Dice

MATCH = {
    "name": "supplier_statement",
    "sources": {"statement": "@input.statement", "ledger": "@input.ledger"},
    "fields": {
        "reference": {"statement": "Reference", "ledger": "Supplier ref"},
        "date": {"statement": "Date", "ledger": "Date"},
        "amount": {"ledger": "Amount"},
    },
    "derived": [{"name": "amount", "operation": "subtract", "of": ["Debit", "Credit"], "sources": ["statement"]}],
    "passes": [
        {
            "match_on": ["reference"],
            "group": True,
            "clean": [{"field": "reference", "ignore": ["case", "punctuation", "leading_zeros"]}],
            "compare": [{"field": "amount", "tolerance": "0.02"}],
        },
        {"suggest_only": True, "compare": [{"field": "amount"}, {"field": "date", "window_days": 7}]},
    ],
}
OBJECTIVE = (
    "You reconcile a supplier's statement with our purchase ledger. Say match where a candidate is the same document "
    "under a mistyped reference. Accept a payment that the supplier has not received yet. Reject an amount that "
    "differs, and an invoice or credit note that we have not booked: someone must ask for a copy."
)


def samples() -> list[Sample]:
    dice = Dice(5)
    statement, ledger, planted = [], [], []
    faults = dice.deal(240, unbooked=4, miskeyed=3, mistyped=2, in_transit=1, credit=12, payment=8)
    for number, fault in enumerate(faults, 5101):
        day, amount = dice.day(3), dice.money(40, 3000)
        prefix = {"credit": "CN", "payment": "PAY", "in_transit": "PAY"}.get(fault, "SI")
        if fault != "in_transit":
            statement.append((day, f"{prefix}-{number:06}", *((amount, "") if prefix == "SI" else ("", amount))))
        slip = Decimal("90.00") * (fault == "miskeyed")
        if fault != "unbooked":
            reference = f"{prefix} {number + 3000 * (fault == 'mistyped')}"
            ledger.append(
                (dice.after(day, 5), f"AP{number + 20000}", reference, amount + slip if prefix == "SI" else -amount)
            )
        found = {"miskeyed": [("mismatch", slip)], "mistyped": [("suggested", amount)] * 2}
        planted += [("missing", amount)] if fault in ("unbooked", "in_transit") else found.get(fault, [])
    return [
        Sample(
            {
                "statement": csv_file(
                    "Sample supplier statement.csv", "Date,Reference,Debit,Credit", sorted(statement)
                ),
                "ledger": csv_file("Sample purchase ledger.csv", "Date,Entry No,Supplier ref,Amount", sorted(ledger)),
            },
            planted,
        )
    ]


ENTRY = Entry(
    slug="supplier-statement",
    name="Supplier statement",
    icon="receipt-text",
    about="Compares a supplier’s statement with your purchase ledger. Rows that agree only in amount and date are "
    "suggested to a person.",
    about_samples="A month of 240 entries, with unbooked invoices, keying slips and a payment in transit.",
    content={
        "inputs": [
            document("statement", "The supplier’s statement (Date, Reference, Debit, Credit)"),
            document("ledger", "Your ledger for that supplier (Date, Supplier ref, Amount)"),
        ],
        "steps": reconciliation(MATCH, OBJECTIVE),
    },
    samples=samples,
)
