"""Matching three files, beside datacompy and a pandas merge: `python -m tests.benchmarks.matching [ROWS ...]`.

Each contender runs in a process of its own, reads the files, matches them and stores what it found. The peers are
timed from the CSVs and from the same typed Parquet that the studio starts with. Imports are not timed.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCES = ("invoices", "orders", "receipts")
COMPARED = ["po", "amount", "quantity"]
REPEATS = 3
SPEED_TARGETS = {"datacompy": 2, "pandas": 4}
AMOUNT, DATE = {"field": "amount", "tolerance": "0.05"}, {"field": "date", "window_days": 7}
NAME = {"field": "vendor", "similarity": 90}
PASSES = {
    "keyed": {"match_on": ["po"], "compare": [AMOUNT, {"field": "quantity"}]},
    "grouped": {"match_on": ["po"], "group": True, "compare": [AMOUNT, {"field": "quantity"}]},
    "keyless": {"compare": [AMOUNT, DATE]},
    "low-variety key": {"match_on": ["site"], "compare": [AMOUNT, DATE]},
    "key and similarity": {"match_on": ["po"], "compare": [AMOUNT, NAME]},
    "similarity alone": {"compare": [{"field": "contact", "similarity": 90}]},
}


def write_files(folder, rows):
    """One key in a hundred is missing from the receipts, and one is invoiced at another amount."""
    import numpy as np
    import polars as pl

    random = np.random.default_rng(rows)

    def words(count):
        return pl.Series(random.integers(97, 123, (count, 7), np.uint8).view("S7").ravel()).cast(pl.String)

    orders = pl.DataFrame({"n": np.arange(rows), "cents": random.integers(100, 50_000_000, rows)}).with_columns(
        po=pl.format("PO-{}", pl.col("n") + 1_000_000),
        vendor=(words(2000) + " Trading Ltd").gather(random.integers(0, 2000, rows)),
        contact=words(rows) + " " + words(rows),
        site=pl.format("S{}", pl.col("n") % 5),
        date=pl.Series(random.integers(20_000, 20_365, rows)).cast(pl.Date),
        quantity=random.integers(1, 500, rows),
    )
    slot = pl.col("n") % 100
    files = {
        "orders": orders,
        "receipts": orders.filter(slot != 0).with_columns(pl.col("date") + pl.duration(days=slot % 4)),
        "invoices": orders.with_columns(
            pl.col("cents") + (slot == 1) * 500 + (slot % 10 == 2) * 3,
            vendor=pl.when(slot % 10 == 3).then(pl.col("vendor").str.to_uppercase() + ".").otherwise("vendor"),
        ),
    }
    for seed, (name, frame) in enumerate(files.items()):
        frame = frame.with_columns(
            id=pl.format(name[0] + "{}", "n"), amount=pl.col("cents").cast(pl.Decimal(38, 2)) / 100
        )
        frame = frame.drop("n", "cents").sample(fraction=1, shuffle=True, seed=seed)
        frame.write_csv(folder / f"{name}.csv")
        frame.with_row_index("__line__", 2).write_parquet(folder / f"{name}.parquet")
        # The peers compare floats, and should not pay for converting decimals.
        frame.cast({"amount": pl.Float64}).write_parquet(folder / f"{name}-floats.parquet")


def studio(folder, variant):
    from studio.core.content.match import MatchRules
    from tables.matching.run import run_match

    rules = MatchRules(sources=dict.fromkeys(SOURCES, "doc:doc_1"), passes=[PASSES[variant]])
    files = {name: [(name, folder / f"{name}.parquet")] for name in SOURCES}
    return lambda: run_match(rules, files, folder / "result")["exception_count"]


def read(library, folder, variant):
    """Whole rows from the CSVs, or only the three columns that the match needs from Parquet."""
    if variant == "whole CSV":
        frames = [library.read_csv(folder / f"{name}.csv") for name in SOURCES]
        for name, frame in zip(SOURCES, frames, strict=True):
            frame.columns = [column if column in COMPARED else f"{name}_{column}" for column in frame.columns]
        return frames
    return [library.read_parquet(folder / f"{name}-floats.parquet", columns=COMPARED) for name in SOURCES]


def datacompy(folder, variant):
    import polars as pl
    from datacompy import PolarsCompare

    def run():
        first, *others = read(pl, folder, variant)
        found = []
        for other in others:
            compared = PolarsCompare(first, other, join_columns="po", abs_tol=0.05)
            found += [compared.all_mismatch(), compared.df1_unq_rows, compared.df2_unq_rows]
        exceptions = pl.concat(found, how="diagonal_relaxed")
        exceptions.write_parquet(folder / "datacompy.parquet")
        return exceptions["po"].n_unique()

    return run


def pandas(folder, variant):
    import pandas as pd

    def run():
        merged, *others = read(pd, folder, variant)
        matched = True
        for index, other in enumerate(others):
            merged = merged.merge(other, on="po", how="outer", suffixes=("", f"_{index}"))
        for index in range(len(others)):
            matched &= (merged["amount"] - merged[f"amount_{index}"]).abs() <= 0.05
            matched &= merged["quantity"] == merged[f"quantity_{index}"]
        merged.assign(matched=matched).to_parquet(folder / "pandas.parquet")
        return int((~matched).sum())

    return run


def measure(contender, folder, variant):
    run = {"studio": studio, "datacompy": datacompy, "pandas": pandas}[contender](Path(folder), variant)
    start = time.perf_counter()
    exceptions = run()
    seconds = time.perf_counter() - start
    # getrusage would include the parent's peak.
    peak = int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024
    print(json.dumps([seconds, peak, exceptions]))


def compare(rows):
    entries = [("studio", name) for name in PASSES if name != "similarity alone" or rows <= 20_000]
    if "PEERS_PYTHON" in os.environ:
        entries[1:1] = [(peer, start) for peer in ("datacompy", "pandas") for start in ("whole CSV", "narrow Parquet")]
    results = {entry: [] for entry in entries}
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), rows)
        for contender, variant in entries * REPEATS:
            python = sys.executable if contender == "studio" else os.environ["PEERS_PYTHON"]
            command = [python, "-m", "tests.benchmarks.matching", "measure", contender, folder, variant]
            results[contender, variant].append(json.loads(subprocess.check_output(command)))
    print(f"\nThree files of {rows:,} rows, best of {REPEATS}")
    ours = min(results[entries[0]])[0]
    for (contender, variant), runs in results.items():
        seconds, peak, exceptions = min(runs)
        label = f"{contender}, {variant}"
        print(f"{label:28}{seconds:8.3f} s{seconds / ours:7.1f}x{peak:7.0f} MB{exceptions:9,} exceptions")
    if rows >= 1_000_000:
        judge({entry: min(runs) for entry, runs in results.items()})


def judge(best):
    # Not at the top: the peers' interpreter imports this module, and has no Django.
    from tests.benchmarks.plumbing import verdict

    ours, our_peak, _ = best["studio", "keyed"]
    for (peer, start), (seconds, peak, _) in best.items():
        if peer in SPEED_TARGETS:
            print(f"Speed, to {peer} on {start}: {verdict(seconds / ours, at_least=SPEED_TARGETS[peer])}")
        if peer == "datacompy":
            print(f"Memory, to {peer} on {start}: {verdict(our_peak / peak, at_most=1)}")


def main():
    if sys.argv[1:2] == ["measure"]:
        measure(*sys.argv[2:])
    else:
        for size in map(int, sys.argv[1:] or (5_000, 100_000, 1_000_000)):
            compare(size)


if __name__ == "__main__":
    main()
