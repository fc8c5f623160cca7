"""Each kind of file, read or exported through a served studio, at a usual size and at ten times that."""

import io
import json
from functools import partial

import docx
import polars as pl

from tests.benchmarks.engine import prose
from tests.benchmarks.plumbing import report_growth, seconds, served, until
from tests.benchmarks.tables import invoices, upload


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


def ledger(rows):
    return pl.read_csv(invoices(rows, shuffled=True), try_parse_dates=True)


def wide_csv(columns):
    few = ledger(2000)
    return "csv", pl.DataFrame({f"c{n}": few[:, n % few.width] for n in range(columns)}).write_csv().encode()


def long_cells(characters):
    notes = {"ref": [f"N-{n}" for n in range(1000)], "note": [f"{prose(characters, n)}\n" * 2 for n in range(1000)]}
    return "csv", pl.DataFrame(notes).write_csv().encode()


def workbook(rows):
    return "xlsx", saved(ledger(rows).write_excel)


def json_lines(rows):
    return "jsonl", saved(ledger(rows).write_ndjson)


def nested_json(rows):
    items = [{"id": f"P{n}", "payee": {"name": prose(30, n)}, "amount": n / 4} for n in range(rows)]
    return "json", json.dumps({"payments": items}).encode()


def text(characters):
    return "txt", "\n\n".join(prose(600, n) for n in range(characters // 600)).encode()


def word(paragraphs):
    paper = docx.Document()
    for number in range(paragraphs):
        paper.add_paragraph(prose(400, number))
    return "docx", saved(paper.save)


def reading(make, client, size):
    ending, content = make(size)
    return lambda: upload(client, content, ending)


def table_of(client, rows, name):
    document = upload(client, invoices(rows, shuffled=True))["id"]
    client.post("/api/v1/tables", json={"name": name, "key": ["invoice"], "document": document})
    [started] = client.get(f"/api/v1/tables/{name}/imports").json()["items"]
    until(client, f"/tables/{name}/imports/{started['id']}", "completed")
    return name


def export(format, client, rows):
    table = table_of(client, rows, f"{format}{rows}")
    return lambda: client.get(f"/api/v1/tables/{table}/export", params={"format": format})


KINDS = {
    "columns in a CSV of 2,000 rows": (partial(reading, wide_csv), 600),
    "characters in each of 1,000 cells' two lines": (partial(reading, long_cells), 15_000),
    "rows of xlsx": (partial(reading, workbook), 200_000),
    "rows of JSON Lines": (partial(reading, json_lines), 200_000),
    "objects of nested JSON": (partial(reading, nested_json), 200_000),
    "characters of text": (partial(reading, text), 10_000_000),
    "paragraphs of docx": (partial(reading, word), 10_000),
    "rows exported as CSV": (partial(export, "csv"), 200_000),
    "rows exported as xlsx": (partial(export, "xlsx"), 200_000),
}


def main():
    with served() as client:
        upload(client, invoices(10, shuffled=False))
        report_growth(
            (*(seconds(kind(client, each)) for each in (size // 10, size)), 10, f"{size:,} {label}")
            for label, (kind, size) in KINDS.items()
        )


if __name__ == "__main__":
    main()
