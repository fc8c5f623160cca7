"""Custom tables through the API and the pages of a served studio.

    python -m tests.benchmarks.tables [ROWS ...]

It uses SQLite, or a database of its own on DATABASE_URL's server. An import is set against the database's bulk load
(COPY, or one executemany in one transaction) of the same rows, already encoded, into a copy of the same schema.
"""

import contextlib
import json
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
import uuid
from pathlib import Path

import numpy as np
import polars as pl

from tests.benchmarks.plumbing import seconds, served, until, verdict

FIELDS = 'table_id, change_id, number, revision, "key", data'


def invoices(count, *, shuffled, cents=0):
    dice = np.random.default_rng(count)
    frame = pl.DataFrame({"n": dice.permutation(count) if shuffled else np.arange(count)})
    amounts = pl.Series(dice.integers(-50_000, 9_000_000, count) + cents).cast(pl.Decimal(18, 2)) / 100
    rows = frame.select(
        invoice="INV-" + pl.col("n").cast(pl.String).str.zfill(8),
        vendor="Vendor " + (pl.col("n") * 7919 % 2000).cast(pl.String) + " GmbH",
        amount=amounts,
        quantity=pl.col("n") % 97,
        due=pl.date(2026, 1, 1) + pl.duration(days=pl.col("n") % 365),
        state=pl.when(pl.col("n") % 5 == 0).then(pl.lit("open")).otherwise(pl.lit("paid")),
    )
    return rows.write_csv().encode()


def upload(client, content, ending="csv"):
    document = client.post("/api/v1/documents", files={"file": (f"{uuid.uuid4().hex}.{ending}", content)}).json()
    return until(client, f"/documents/{document['id']}", "ready")


def timed_import(client, name, document):
    """The import's seconds, and the slowest page and write to another table meanwhile."""
    done, waits = threading.Event(), {"page": [0], "write": [0]}

    def carry_on():
        while not done.wait(0.25):
            waits["page"].append(seconds(lambda: client.get("/tables/log")))
            waits["write"].append(seconds(lambda: client.post("/api/v1/tables/log/rows", json={"rows": [{"n": 1}]})))

    def load():
        started = client.post(f"/api/v1/tables/{name}/imports", json={"document": document["id"]}).json()
        until(client, f"/tables/{name}/imports/{started['id']}", "completed")

    others = threading.Thread(target=carry_on)
    others.start()
    try:
        took = seconds(load)
    finally:
        done.set()
        others.join()
    return took, f"slowest page {max(waits['page']):.2f} s, slowest write {max(waits['write']):.2f} s"


def bulk_load(name):
    from django.db import connection

    with connection.cursor() as cursor:
        table = "SELECT max(id) FROM tables_table WHERE name = %s"
        text = FIELDS.replace("data", "CAST(data AS text)")
        cursor.execute(f"SELECT {text} FROM tables_row WHERE table_id = ({table}) ORDER BY number", [name])
        rows = cursor.fetchall()
        if connection.vendor == "postgresql":
            content = pl.DataFrame(rows, orient="row").write_csv(include_header=False).encode()
            cursor.execute("CREATE TABLE bulk_rows (LIKE tables_row INCLUDING ALL)")
            start = time.perf_counter()
            with cursor.copy(f"COPY bulk_rows ({FIELDS}) FROM STDIN (FORMAT csv)") as copy:
                copy.write(content)
            took = time.perf_counter() - start
            cursor.execute("DROP TABLE bulk_rows")
            return took
        schema = cursor.execute(
            "SELECT sql FROM sqlite_master WHERE tbl_name = 'tables_row' AND sql NOT NULL"
        ).fetchall()
    # The same durability and cache as an import has.
    pragmas = [connection.settings_dict["OPTIONS"]["init_command"], "PRAGMA cache_size = -131072"]
    with tempfile.TemporaryDirectory() as folder, contextlib.closing(sqlite3.connect(Path(folder, "bulk"))) as copy:
        copy.executescript(";".join([*pragmas, *(sql for (sql,) in schema)]))
        return seconds(
            lambda: (copy.executemany(f"INSERT INTO tables_row ({FIELDS}) VALUES (?,?,?,?,?,?)", rows), copy.commit())
        )


def imports(client, count):
    for name, shuffled in ((f"shuffled{count}", True), (f"rows{count}", False)):
        document = upload(client, invoices(count, shuffled=shuffled))
        columns = [{"name": column["name"], "type": column["type"]} for column in document["columns"]]
        client.post("/api/v1/tables", json={"name": name, "columns": columns, "key": ["invoice"]})
        (took, meanwhile), bulk = timed_import(client, name, document), bulk_load(name)
        order = "shuffled keys" if shuffled else "keys in order"
        print(f"{count:>9,} import, {order}: {took:.2f} s, bulk load {bulk:.2f} s, {took / bulk:.2f}x; {meanwhile}")
        if count >= 1_000_000:
            print(f"Import with {order}, to the bulk load: {verdict(took / bulk, at_most=2)}")


def reads(count):
    api, page, key = f"/api/v1/tables/rows{count}/rows", f"/tables/rows{count}", f"INV-{count * 2 // 3:08}"
    return {
        "API, first page": (api, {"limit": 50}),
        "API, deep page": (api, {"limit": 50, "offset": count - 500}),
        "API, by key": (api, {"where": json.dumps({"invoice": key})}),
        "grid, first page": (page, {}),
        "grid, deep page": (page, {"page": count // 50 - 10}),
        "grid, by key": (page, {"column": "invoice", "test": "eq", "value": key}),
    }


def compare_reads(client, counts):
    for label in reads(counts[0]):
        times = {count: [] for count in counts}
        for count in counts * 25:
            path, query = reads(count)[label]
            times[count].append(seconds(lambda path=path, query=query: client.get(path, params=query)))
        medians = {count: statistics.median(each) * 1000 for count, each in times.items()}
        figures = ", ".join(f"{ms:.1f} ms at {count:,}" for count, ms in medians.items())
        print(f"{label}: {figures}; {verdict(medians[counts[-1]] / medians[counts[0]], at_most=2)}")


def whole_table_work(client, count):
    api = f"/api/v1/tables/rows{count}"
    queries = {
        "filter": {"where": {"amount": {"gt": 89_000}}},
        "sort": {"sort": "-amount"},
        "sort by key": {"sort": "-invoice"},
        "search": {"where": {"vendor": {"contains": "vendor 199"}}},
        "group totals": {"group_by": "vendor", "sum": "amount"},
    }
    took = {label: seconds(lambda q=query: client.post(f"{api}/query", json=q)) for label, query in queries.items()}
    took["CSV export"] = seconds(lambda: client.get(f"{api}/export"))
    print(f"{count:>9,} " + ", ".join(f"{label} {time:.2f} s" for label, time in took.items()))
    for label, cents in (("no row", 0), ("every row", 1)):
        document = upload(client, invoices(count, shuffled=False, cents=cents))
        took, meanwhile = timed_import(client, f"rows{count}", document)
        print(f"{count:>9,} upsert that changes {label}: {took:.2f} s; {meanwhile}")


def main(counts):
    with served() as client:
        client.post("/api/v1/tables", json={"name": "log", "columns": [{"name": "n", "type": "integer"}]})
        for count in counts:
            imports(client, count)
        compare_reads(client, counts)
        for count in counts:
            whole_table_work(client, count)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [5000, 100_000, 1_000_000])
