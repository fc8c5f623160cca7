from decimal import Decimal

from runs.actions.defining import TableWriteDefinition
from studio.catalog.entry import Entry, Sample, SampleFile, document
from studio.catalog.invented import GOODS, SUPPLIERS, Dice
from tables.columns import Definition

FIELDS = {
    "supplier": ("text", "The company that sent the invoice"),
    "number": ("text", "The invoice number, as printed"),
    "date": ("date", "The date of the invoice"),
    "currency": ("text", "The three-letter currency code"),
    "net": ("number", "The total before tax; negative on a credit note"),
    "tax": ("number", "The tax"),
    "total": ("number", "The total with tax"),
}
READ = {
    "type": "agent",
    "name": "read",
    "for_each": "@input.invoices",
    "objective": "Read the invoice @item with read_document, and give its details exactly as printed. Check that net "
    "plus tax is the total. If a detail is missing or they do not add up, ask a person instead of guessing.",
    "tools": [{"type": "action", "name": "read_document"}],
    "answer_fields": [{"name": name, "type": kind, "label": label} for name, (kind, label) in FIELDS.items()],
}
SAVE = {
    "type": "action",
    "name": "save",
    "for_each": "@read.items",
    "concurrency": 20,
    "action": "save_invoice",
    "arguments": {"rows": [{name: f"@item.{name}" for name in FIELDS}]},
    "on_reject": "continue",
}


def samples() -> list[Sample]:
    dice = Dice(11)
    files, planted = [], []
    for supplier in dice.sample(SUPPLIERS, 3):
        number, day = f"{supplier[:2].upper()}-{dice.randrange(1000, 9999)}", dice.day(3)
        goods = [(each, dice.randint(2, 40), dice.money(3, 60)) for each in dice.sample(GOODS, 3)]
        net = sum((quantity * price for _, quantity, price in goods), Decimal(0))
        tax = round(net / 5, 2)
        lines = [supplier, "", f"Invoice {number}", f"Date: {day:%d %B %Y}", "All amounts in EUR", ""]
        lines += [f"{each:<20}{quantity:>4} at {price:>6}{quantity * price:>12,}" for each, quantity, price in goods]
        totals = {"Net": net, "VAT at 20%": tax, "Total due": net + tax}
        lines += ["", *(f"{label:<34}{figure:>12,}" for label, figure in totals.items())]
        files.append(SampleFile(f"Sample invoice {number}.pdf", _pdf(lines)))
        planted.append(dict(zip(FIELDS, map(str, (supplier, number, day, "EUR", net, tax, net + tax)), strict=True)))
    return [Sample({"invoices": files}, planted)]


def _pdf(lines: list[str]) -> bytes:
    """One page of plain lines. PDFium could draw it, but is not safe to call from a web thread."""
    text = "BT /F 11 Tf 16 TL 72 760 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
        f"<</Length {len(text)}>>\nstream\n{text}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Courier>>",
    ]
    body, index = "%PDF-1.4\n", "xref\n0 6\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    return f"{body}{index}trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n".encode()


ENTRY = Entry(
    slug="invoice-pdfs",
    name="Invoice PDFs into a table",
    icon="file-input",
    about="A model reads each invoice. A reviewer sees the row, corrects it if need be, and approves it before it is "
    "written to a table.",
    about_samples="Three one-page invoices.",
    content={"inputs": [document("invoices", "Invoice PDFs", multiple=True)], "steps": [READ, SAVE]},
    samples=samples,
    needs_model=True,
    tables=[
        Definition.model_validate(
            {
                "name": "supplier_invoices",
                "description": "Invoices that were read from PDFs and approved.",
                "columns": [{"name": n, "type": kind.replace("number", "decimal")} for n, (kind, _) in FIELDS.items()],
                "key": ["supplier", "number"],
            }
        )
    ],
    tools=[
        TableWriteDefinition(
            name="save_invoice",
            kind="table_write",
            table="supplier_invoices",
            description="Saves an invoice, once for each supplier and number. Returns how many rows were written.",
            operations=["upsert"],
            requires_approval=True,
        )
    ],
)
