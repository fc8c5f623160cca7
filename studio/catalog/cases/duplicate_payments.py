from decimal import Decimal

from studio.catalog.entry import Entry, Sample, csv_file, document, reconciliation
from studio.catalog.invented import SUPPLIERS, Dice

MATCH = {
    "name": "duplicate_payments",
    "sources": {"invoices": "@input.invoices", "payments": "@input.payments"},
    "fields": {
        "supplier": {"invoices": "Supplier", "payments": "Payee"},
        "invoice": {"invoices": "Invoice No", "payments": "Invoice No"},
        "amount": {"invoices": "Amount", "payments": "Amount"},
    },
    "exclude": [{"field": "Status", "value": "Open", "reason": "Not paid yet", "sources": ["invoices"]}],
    "passes": [
        {
            "match_on": ["supplier", "invoice"],
            "group": True,
            "clean": [
                {"field": "supplier", "ignore": ["case", "punctuation"]},
                {"field": "invoice", "ignore": ["case", "punctuation", "leading_zeros"], "prefixes": ["INV"]},
            ],
            "compare": [{"field": "amount", "limit": "at_most"}],
        }
    ],
}
OBJECTIVE = (
    "You look for money to recover from suppliers. Reject an invoice that was paid twice or overpaid, and say how "
    "much to reclaim. For a payment with no invoice, say match if a candidate is plainly that invoice, and "
    "otherwise reject it."
)


def samples() -> list[Sample]:
    dice = Dice(7)
    invoices, paid, planted = [], [], []
    faults = dice.deal(2000, twice=9, retyped=6, overpaid=3, unfounded=4, instalments=40, unpaid=120)
    for number, fault in enumerate(faults, 2001):
        supplier, invoice, day, amount = dice.choice(SUPPLIERS), f"INV-{number:05}", dice.day(1), dice.money(150, 9000)
        if fault != "unfounded":
            invoices.append((invoice, supplier, day, amount, "Open" if fault == "unpaid" else "Paid"))
        part = Decimal("100.00")
        amounts = {
            "twice": [amount] * 2,
            "overpaid": [amount + part],
            "instalments": [part, amount - part],
            "unpaid": [],
        }
        paid += [(dice.after(day, 45), supplier, invoice, each) for each in amounts.get(fault, [amount])]
        if fault == "retyped":
            paid.append((dice.after(day, 60), supplier.upper(), str(number), amount))
        if fault in ("twice", "retyped", "overpaid", "unfounded"):
            planted.append(("missing" if fault == "unfounded" else "mismatch", part if fault == "overpaid" else amount))
    payments = [(f"PAY-{number}", *line) for number, line in enumerate(sorted(paid), 60001)]
    return [
        Sample(
            {
                "invoices": csv_file("Sample invoice register.csv", "Invoice No,Supplier,Date,Amount,Status", invoices),
                "payments": csv_file("Sample payments.csv", "Payment No,Date,Payee,Invoice No,Amount", payments),
            },
            planted,
        )
    ]


ENTRY = Entry(
    slug="duplicate-payments",
    name="Duplicate payments",
    icon="copy",
    about="Adds up the payments on each invoice, however its number was typed, and finds those paid twice, overpaid "
    "or paid with no invoice.",
    about_samples="About 2,000 invoices and their payments, some in instalments and some made twice.",
    content={
        "inputs": [
            document("invoices", "Invoices (Invoice No, Supplier, Amount, Status)"),
            document("payments", "Payments (Invoice No, Payee, Amount)"),
        ],
        "steps": reconciliation(MATCH, OBJECTIVE),
    },
    samples=samples,
)
