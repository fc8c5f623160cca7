"""Uploading and paging a CSV through a served studio, against a polars script that is told the format."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from tests.benchmarks.plumbing import served, until, verdict

SIZES = (5_000, 100_000, 1_000_000)
ROUNDS = 5
SCRIPT = """
import hashlib, sys, time
import polars as pl

start = time.perf_counter()
path, german = sys.argv[1], sys.argv[2] == "German"
hashlib.file_digest(open(path, "rb"), "sha256")
amount = pl.col("amount")
if german:
    amount = amount.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
pl.read_csv(path, separator=";" if german else ",", skip_lines=2 * german, infer_schema=False).with_columns(
    pl.col("date").str.to_date("%d.%m.%Y" if german else "%Y-%m-%d"),
    pl.col("quantity").cast(pl.Int64),
    amount.cast(pl.Decimal(38, 2)),
).write_parquet(path + ".parquet")
print(time.perf_counter() - start)
"""


def write_ledger(path, size, style):
    number = pl.int_range(size)
    cents = number.hash(1) % 5_000_000
    whole, fraction = cents // 100, (cents % 100).cast(pl.String).str.zfill(2)
    if style == "German":
        thousands = pl.format("{}.{}", whole // 1000, (whole % 1000).cast(pl.String).str.zfill(3))
        whole = pl.when(whole >= 1000).then(thousands).otherwise(whole.cast(pl.String))
    day = pl.date(2026, 1, 1) + pl.duration(days=number.hash(2) % 365)
    rows = pl.select(
        reference=pl.format("INV-{}", number.cast(pl.String).str.zfill(8)),
        date=day.dt.strftime("%d.%m.%Y" if style == "German" else "%Y-%m-%d"),
        vendor=pl.format("Müller & Partner {}" if style == "German" else "Northwind Traders {}", number.hash(3) % 5000),
        order=pl.format("PO-{}", number.hash(4) % size),
        quantity=number.hash(5) % 200,
        amount=pl.concat_str(whole, fraction, separator="," if style == "German" else "."),
    )
    with path.open("wb") as file:
        file.write(b"Ledger export\n\n" if style == "German" else b"")
        file.flush()
        rows.write_csv(file, separator=";" if style == "German" else ",")


def upload(client, path):
    """The document, the seconds until it was ready, and how many of them the upload request took."""
    start = time.perf_counter()
    with path.open("rb") as file:
        document = client.post("/api/v1/documents", files={"file": file}).raise_for_status().json()
    sent = time.perf_counter() - start
    if document["status"] != "ready":
        document = until(client, f"/documents/{document['id']}", "ready")
    return document, time.perf_counter() - start, sent


def run_script(path, style):
    """Seconds for the whole script, and for its work alone."""
    start = time.perf_counter()
    work = subprocess.check_output([sys.executable, "-c", SCRIPT, path, style])
    return time.perf_counter() - start, float(work)


def time_reading(client, path, size, style):
    write_ledger(path, size, style)
    rounds = []
    for _ in range(ROUNDS):
        document, *ours = upload(client, path)
        rounds.append((*ours, *run_script(path, style)))
    expected = pl.read_parquet(f"{path}.parquet")["amount"].sum()
    assert (document["row_count"], document["columns"][-1]["sum"]) == (size, str(expected)), document
    ready, sent, script, work = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"{style:7}{size:>10,} rows: ready in {ready:.2f} s, of which the request {sent:.2f} s; "
        f"script {script:.2f} s ({ready / script:.1f}x), its work alone {work:.2f} s ({ready / work:.1f}x)"
    )
    if size == SIZES[-1]:
        print(f"{style} CSV ready, to the script: {verdict(ready / script, at_most=2)}")
    return document["id"]


def time_look_up(client, ids):
    def seconds(id):
        response = client.post(f"/api/v1/documents/{id}/query", json={"where": {"reference": "INV-00004321"}})
        assert response.json()["count"] == 1
        return response.elapsed.total_seconds()

    report("API, look-up", [[seconds(id) for id in ids.values()] for _ in range(ROUNDS * 3)])


def report(label, rounds):
    times = [statistics.median(column) * 1000 for column in zip(*rounds, strict=True)]
    figures = ", ".join(f"{ms:.0f} ms at {size:,}" for ms, size in zip(times, SIZES, strict=True))
    print(f"{label:18} {figures} ({times[-1] / times[0]:.1f}x)")


def time_pages(client, ids):
    for label, address in {
        "API, last rows": lambda id, size: f"/api/v1/documents/{id}/rows?limit=50&offset={size - 50}",
        "Page, middle rows": lambda id, size: f"/documents/{id}/rows?page={size // 100}",
        "Page, preview": lambda id, size: f"/documents/{id}",
        "Page, search": lambda id, size: f"/documents/{id}/rows?search=INV-00004321",
        "Page, sorted": lambda id, size: f"/documents/{id}/rows?sort=-amount",
    }.items():
        rounds = [
            [client.get(address(id, size)).raise_for_status().elapsed.total_seconds() for size, id in ids.items()]
            for _ in range(ROUNDS * 3)
        ]
        report(label, rounds)


def main():
    with tempfile.TemporaryDirectory() as folder, served() as client:
        path = Path(folder) / "ledger.csv"
        for style in ("Plain", "German"):
            ids = {size: time_reading(client, path, size, style) for size in SIZES}
        time_pages(client, ids)
        time_look_up(client, ids)


if __name__ == "__main__":
    main()
