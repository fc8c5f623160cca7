from datetime import date
from decimal import Decimal

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tables.matching import harness, reference

SCHEMA = {"ref": pl.String, "amount": pl.Decimal(38, 2), "date": pl.Date, "currency": pl.String, "memo": pl.String}
CELLS = {
    "ref": ["R1", "R1", "R2", "R3", None, None],
    "amount": [*map(Decimal, ["10.00", "10.00", "10.05", "10.20", "20.00", "-10.00"]), None],
    "date": [*(date(2026, 3, day) for day in (1, 1, 2, 4, 9)), None],
    "currency": ["USD"] * 7 + ["EUR"],
    "memo": ["x", "x", "y"],
}
AMOUNTS = [
    {},
    {"tolerance": Decimal("0.05")},
    {"tolerance_percent": Decimal(2)},
    {"tolerance": Decimal("0.15"), "tolerance_percent": Decimal(2)},
    {"limit": "at_most"},
]


def make_case(random):
    names = ["a", "b", "c"][: random.choice([2, 2, 3])]
    common = [{name: random.choice(cells) for name, cells in CELLS.items()} for _ in range(4)]

    def row():
        changed = random.sample(sorted(CELLS), random.choice([0, 1, 1, 2]))
        return random.choice(common) | {name: random.choice(CELLS[name]) for name in changed}

    def rule():
        key = random.choice([[], [], ["ref"], ["ref"], ["ref", "date"]])
        compare = [{"field": "amount", **random.choice(AMOUNTS)}]
        compare += random.choice([[], [{"field": "date", "window_days": random.choice([0, 1, 3])}]])
        if random.random() < 0.25:
            compare[-1]["sources"] = random.sample(names, 2)
        group = bool(key) and random.random() < 0.3
        return {"match_on": key, "compare": compare, "group": group, "suggest_only": random.random() < 0.1}

    sources = {name: [row() for _ in range(random.randint(1, 7))] for name in names}
    return sources, [rule() for _ in range(random.randint(1, 3))]


def run(folder, sources, passes):
    return harness.match(folder, {name: pl.DataFrame(rows, SCHEMA) for name, rows in sources.items()}, *passes)


def content(rows):
    return sorted((name, *(str(cell) for cell in row.values())) for name, each in rows.items() for row in each)


def outline(result):
    exceptions = [
        (
            each["id"],
            each["reason"],
            each["rule"],
            each["money"],
            content(each["rows"]),
            each["differences"],
            [(offer["id"], offer["score"], content(offer["rows"])) for offer in each["candidates"]],
        )
        for each in result.exceptions()
    ]
    return result.summary, sorted(content(group["rows"]) for group in result.groups()), exceptions


def check_case(folder, random):
    sources, passes = make_case(random)
    result = run(folder, sources, passes)
    expected, groups, exceptions = reference.matched(sources, passes), result.groups(), result.exceptions()

    assert len(groups) == len(expected)
    for name, rows in sources.items():
        ours, theirs = (
            [row for group in each for row in group[name]] for each in ([g["rows"] for g in groups], expected)
        )
        assert content({name: ours}) == content({name: theirs})
        lines = sorted(place["line"] for each in groups + exceptions for place in each["lines"][name])
        assert lines == list(range(2, len(rows) + 2))
        totals = [line for line in result.summary["totals"] if line["source"] == name]
        assert sum(Decimal(line["matched"]) + Decimal(line["open"]) for line in totals) == sum(
            row["amount"] or 0 for row in rows
        )
    assert len({each["id"] for each in exceptions}) == len(exceptions)
    assert all(each["candidates"] for each in exceptions if each["reason"] in ("tie", "suggested"))

    shuffled = {name: random.sample(rows, len(rows)) for name, rows in sources.items()}
    assert outline(run(folder, shuffled, passes)) == outline(result)


@settings(max_examples=25)
@given(st.randoms(use_true_random=True))
def test_agrees_with_the_reference_uses_each_row_once_and_ignores_row_order(tmp_path, random):
    check_case(tmp_path, random)
