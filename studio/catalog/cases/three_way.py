from decimal import Decimal

from studio.catalog.entry import Entry, Sample, csv_file, document, reconciliation
from studio.catalog.invented import GOODS, SUPPLIERS, Dice

ROWS = 5000
MATCH = {
    "name": "three_way",
    "sources": {"orders": "@input.orders", "receipts": "@input.receipts", "invoices": "@input.invoices"},
    "fields": {
        "order": {"orders": "PO No", "receipts": "PO No", "invoices": "PO No"},
        "quantity": {"orders": "Quantity", "receipts": "Received", "invoices": "Quantity"},
        "price": {"orders": "Unit price", "invoices": "Unit price"},
    },
    "derived": [
        {"name": "amount", "operation": "multiply", "of": ["quantity", "price"], "sources": ["orders", "invoices"]}
    ],
    "passes": [
        {
            "match_on": ["order"],
            "group": True,
            "compare": [
                {"field": "quantity", "limit": "at_most", "sources": ["receipts", "invoices"]},
                {
                    "field": "amount",
                    "per": "quantity",
                    "tolerance": "50",
                    "tolerance_percent": "2",
                    "sources": ["orders", "invoices"],
                },
            ],
        }
    ],
}
OBJECTIVE = (
    "You check supplier invoices against orders and goods receipts before payment. Reject an invoice that bills more "
    "than was received, is priced above the order, repeats another, or has no order or receipt. Accept goods that "
    "were received and are not invoiced yet: they are an accrual. Give the figures in each reason."
)


def samples() -> list[Sample]:
    dice = Dice(3)
    receipts: list[tuple[object, ...]] = []
    invoices: list[tuple[object, ...]] = []
    orders, planted = [], []
    # Each fault that takes a row from a file is balanced by one that adds a row.
    faults = dice.deal(ROWS, short=24, dear=22, unbilled=20, twice=12, unreceived=10, split=10, tolerable=30)
    for number, fault in enumerate(faults, 40001):
        order, supplier, goods = f"PO-{number}", dice.choice(SUPPLIERS), dice.choice(GOODS)
        quantity, price, ordered = dice.randrange(4, 60, 2), dice.money(4, 80), dice.day(2)
        arrived = dice.after(ordered, 14)
        orders.append((order, ordered, supplier, goods, quantity, price))
        half = quantity // 2
        for received in {"short": [half], "unreceived": [], "split": [half, half]}.get(fault, [quantity]):
            receipts.append((f"GR-{70001 + len(receipts)}", arrived, order, goods, received))
        rise = round(price * Decimal({"dear": "0.08", "tolerable": "0.005"}.get(fault, "0")), 2)
        for _ in range({"unbilled": 0, "twice": 2}.get(fault, 1)):
            billed = dice.after(arrived, 10)
            invoices.append((f"INV-{10001 + len(invoices)}", billed, supplier, order, quantity, price + rise))
        if fault in ("short", "dear", "twice"):
            planted.append(("mismatch", {"short": half * price, "dear": quantity * rise}.get(fault, quantity * price)))
        elif fault in ("unbilled", "unreceived"):
            planted.append(("missing", quantity * price))
    while len(invoices) < ROWS:
        number, price = 10001 + len(invoices), dice.money(50, 900)
        invoices.append((f"INV-{number}", dice.day(3), dice.choice(SUPPLIERS), f"PO-{number + 80000}", 1, price))
        planted.append(("missing", price))
    dice.shuffle(invoices)
    return [
        Sample(
            {
                "orders": csv_file("Sample orders.csv", "PO No,Date,Supplier,Item,Quantity,Unit price", orders),
                "receipts": csv_file("Sample receipts.csv", "Receipt No,Date,PO No,Item,Received", receipts),
                "invoices": csv_file(
                    "Sample invoices.csv", "Invoice No,Date,Supplier,PO No,Quantity,Unit price", invoices
                ),
            },
            planted,
        )
    ]


ENTRY = Entry(
    slug="three-way-match",
    name="Three-way match",
    icon="git-compare-arrows",
    about="Checks invoices against orders and goods receipts. Nothing may be billed beyond what arrived, and a price "
    "must be within 2% and 50.00 of the order.",
    about_samples="Three files of 5,000 rows, with short deliveries, price rises and invoices sent twice.",
    content={
        "inputs": [
            document("orders", "Purchase orders (PO No, Quantity, Unit price)"),
            document("receipts", "Goods receipts (PO No, Received)"),
            document("invoices", "Invoices (PO No, Quantity, Unit price)"),
        ],
        "steps": reconciliation(MATCH, OBJECTIVE),
    },
    samples=samples,
)
