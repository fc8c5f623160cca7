import random
from datetime import date, timedelta
from decimal import Decimal

import polars as pl
import pytest

from tables.matching.proposals import propose
from tests.tables.matching import test_scenarios as scenarios
from tests.tables.matching.harness import store, table
from tests.tables.matching.test_samples import adventureworks


@pytest.fixture
def proposed(tmp_path):
    """Proposes for files whose columns are renamed and shuffled. Gives the proposal, and its keys' old names."""

    def run(files):
        chance, hidden, was = random.Random(4), {}, {}
        for name, frame in files.items():
            frame = table(frame) if isinstance(frame, str) else frame
            was[name] = {f"c{n}": old for n, old in enumerate(chance.sample(frame.columns, frame.width))}
            hidden[name] = frame.select(**was[name]).sample(fraction=1, shuffle=True, seed=len(name))
        proposal = propose(store(tmp_path, hidden))
        fields = proposal.rules.fields
        keys = [[was[name][fields[key][name]] for name in files] for key in proposal.rules.passes[0].match_on]
        return proposal, keys

    return run


def purchases(count=300):
    chance = random.Random(1)
    return pl.DataFrame(
        {
            "id": n + 1,
            "po": f"PO-{7000 + n * 3:06}",
            "vendor": f"Vendor {chance.randrange(20)}",
            "quantity": chance.randrange(2, 200, 2),
            "price": Decimal(chance.randrange(100, 90_000)) / 100,
            "date": date(2026, 1, 1) + timedelta(days=chance.randrange(200)),
        }
        for n in range(count)
    ).with_columns(amount=pl.col("quantity") * pl.col("price"))


def renumbered(frame):
    return frame.sample(fraction=1, shuffle=True, seed=2).with_columns(id=pl.int_range(pl.len()) + 1)


def test_three_way_files_with_part_deliveries(proposed):
    orders = purchases().drop("amount")
    halves = orders.head(60).with_columns(pl.col("quantity") // 2)
    parts = renumbered(pl.concat([halves, halves, orders.slice(60, 230)]))
    proposal, keys = proposed({"receipts": parts.select("id", "po", "quantity"), "orders": orders, "invoices": parts})
    assert keys == [["po", "po", "po"]]
    assert (proposal.summary["matched_groups"], proposal.summary["exception_count"]) == (290, 10)
    assert proposal.match_rate == 990 / 1000
    assert [each.operation for each in proposal.rules.derived] == ["multiply"] * 2


def test_an_order_and_its_line_make_one_key(proposed):
    lines = purchases().with_columns(po=pl.col("id") // 4 + 500, line=pl.col("id") % 4 + 1)
    proposal, keys = proposed({"orders": lines.drop("id"), "invoices": renumbered(lines)})
    assert sorted(keys) == [["line", "line"], ["po", "po"]]
    assert proposal.match_rate == 1


@pytest.mark.parametrize("debit", [-pl.col("amount"), pl.col("amount")], ids=["unsigned", "signed"])
def test_a_reference_inside_a_narrative_with_debits_and_credits(proposed, debit):
    ledger = purchases().select("id", "po", "date", amount=pl.col("amount") * (pl.col("id") % 2 * 2 - 1))
    bank = ledger.select(
        text=pl.format("Payment {} thank you", pl.col("po").str.replace("-00", " ")),
        day=pl.col("date") + timedelta(days=2),
        debit=pl.when(pl.col("amount") < 0).then(debit),
        credit=pl.when(pl.col("amount") > 0).then("amount"),
    )
    proposal, keys = proposed({"bank": bank, "ledger": ledger})
    assert keys == [["text", "po"]]
    assert proposal.match_rate == 1
    assert [each.field for each in proposal.rules.passes[0].compare] == [proposal.rules.money]


def test_rows_entered_twice_are_found_and_not_taken_for_a_rate(proposed):
    invoices = purchases().select("po", "amount")
    proposal, _ = proposed({"invoices": invoices, "payments": pl.concat([invoices, invoices.head(4)])})
    assert proposal.summary["exception_count"] == 4


def test_files_with_no_reference_are_matched_by_amount_and_date(proposed):
    ledger = purchases().select("id", "date", "amount")
    bank = renumbered(ledger).with_columns(-pl.col("amount"), pl.col("date") + timedelta(days=4))
    proposal, keys = proposed({"bank": bank, "ledger": ledger})
    assert (keys, proposal.match_rate) == ([], 1)
    assert proposal.rules.passes[0].compare[1].window_days == 5


def test_a_handful_of_rows_is_enough(proposed):
    proposal, keys = proposed({"bank": scenarios.BANK, "ledger": scenarios.LEDGER})
    assert (keys, proposal.summary["matched_groups"]) == ([["ref", "ref"]], 3)
    _, keys = proposed({"orders": scenarios.ORDERS, "receipts": scenarios.RECEIPTS, "invoices": scenarios.INVOICES})
    assert keys == [["po", "po", "po"]]


@pytest.mark.parametrize("order", [("orders", "lines"), ("lines", "orders")])
def test_adventureworks(proposed, samples, order):
    files = adventureworks(samples)
    proposal, keys = proposed({name: files[name] for name in order})
    assert keys == [["column_1", "column_1"]]
    assert proposal.match_rate > 0.98
    assert proposal.summary["totals"][0]["total"] == "63791994.8380"


@pytest.mark.parametrize("other", ["x,y / B,2.50", "x,y"])
def test_files_with_nothing_in_common_say_so(proposed, other):
    with pytest.raises(ValueError, match="share no references or amounts"):
        proposed({"a": "ref,amount / A,1.00", "b": other})


@pytest.mark.parametrize("key", [["po"], []])
@pytest.mark.parametrize("ledger_is_marked", [False, True])
def test_marks_for_debit_and_credit_give_the_sign(proposed, key, ledger_is_marked):
    rows = purchases().with_columns(is_paid=pl.col("id") % 3 > 0)
    # Three entries were booked on the wrong side.
    booked = pl.col("is_paid") != (pl.col("id") <= 3)
    bank = rows.select(*key, "date", "amount", side=pl.when("is_paid").then(pl.lit("Af")).otherwise(pl.lit("Bij")))
    if ledger_is_marked:
        ledger = rows.select(*key, "date", "amount", side=pl.when(booked).then(pl.lit("H")).otherwise(pl.lit("S")))
    else:
        ledger = rows.select(*key, "date", amount=pl.when(booked).then(-pl.col("amount")).otherwise("amount"))
    proposal, _ = proposed({"bank": bank, "ledger": ledger})
    assert proposal.summary["matched_groups"] == 297
