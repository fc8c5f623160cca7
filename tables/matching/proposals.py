"""Proposing rules for files that nobody has described. Values decide; column names only label the fields."""

from dataclasses import dataclass, field
from decimal import Decimal
from itertools import combinations
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from documents.readers.grid import LINE
from studio.core.content.match import Comparison, Derived, MatchRules, Pass
from tables.matching.affinity import Link, Pairing, Table, View, amount_links, key_links
from tables.matching.numbers import scale
from tables.matching.run import run_match
from tables.matching.sources import Files, open_sources

CURRENCIES = "USD EUR GBP CHF JPY CAD AUD NZD SEK NOK DKK PLN CZK HUF CNY HKD SGD INR BRL MXN ZAR AED".split()  # noqa: SIM905


@dataclass
class Proposal:
    rules: MatchRules
    # The share of all rows that the rules match, from 0 to 1.
    match_rate: float
    summary: dict[str, Any]


def propose(files: Files) -> Proposal:
    """Draft rules whose sources are the files' origins. Raises ValueError when the files have nothing in common."""
    tables = [
        Table(
            name,
            pl.concat([part.frame for part in source.parts], how="diagonal_relaxed").drop(LINE, strict=False).collect(),
        )
        for name, source in open_sources(files).items()
    ]
    if len(tables) < 2:
        raise ValueError("Choose two or more files to match.")
    found = []
    for draft in filter(None, (plan(tables) for plan in (_keyed, _keyless))):
        rules = draft.rules({name: [origin for origin, _ in held] for name, held in files.items()})
        with TemporaryDirectory() as folder:
            summary = run_match(rules, files, folder)
        counts = summary["sources"].values()
        found.append(
            Proposal(rules, sum(each["matched"] for each in counts) / sum(each["rows"] for each in counts), summary)
        )
        if found[-1].match_rate > 0.5 and rules.passes[0].compare:
            break
    if not found:
        raise ValueError("These files share no references or amounts. Check that they cover the same items.")
    # A key that nothing else bears out may be a coincidence.
    return max(found, key=lambda each: each.match_rate * (1 if each.rules.passes[0].compare else 0.5))


@dataclass
class Shared:
    """One thing that several tables hold."""

    first: Pairing
    views: dict[str, View]
    negated: set[str] = field(default_factory=set)
    allowance: float = 0
    is_rate: bool = False
    adds_up: bool = True


class Draft:
    def __init__(self, tables: list[Table]) -> None:
        self.tables = {table.name: table for table in tables}
        self.fields: dict[str, dict[str, str]] = {}
        self.derived: list[Derived] = []
        self.passes: list[Pass] = []
        self.shared: list[Shared] = []
        self.money: str | None = None

    def rules(self, sources: dict[str, list[str]]) -> MatchRules:
        currencies = {
            name: column
            for name, table in self.tables.items()
            for column, values in table.columns.items()
            if values.dtype == pl.String and values.is_in(CURRENCIES).all()
        }
        currency = self.name(currencies) if currencies else None
        return MatchRules(
            sources={name: held[0] if len(held) == 1 else held for name, held in sources.items()},
            fields=self.fields,
            derived=self.derived,
            passes=self.passes,
            money=self.money,
            currency=currency,
        )

    def name(self, columns: dict[str, str], label: str = "") -> str:
        """Declares a field, named after its first column unless that would hide some other column."""
        name = label = label or next(iter(columns.values()))
        for number in range(2, 1000):
            taken = name in self.fields or any(each.name == name for each in self.derived)
            if not taken and not any(self._needs(source, name, columns) for source in self.tables):
                break
            name = f"{label} ({number})"
        if columns:
            self.fields[name] = columns
        return name

    def _needs(self, source: str, name: str, columns: dict[str, str]) -> bool:
        """Whether the source has another column of this name that the rules would read."""
        if name not in self.tables[source].columns or columns.get(source) == name:
            return False
        return source not in columns or any(
            name in each.views[source].columns for each in self.shared if source in each.views
        )

    def note(self, one: str, two: str, pairing: Pairing) -> None:
        """Joins the pairing to what is already known of its first view."""
        if any(each.views.get(two) == pairing.views[1] for each in self.shared):
            return
        shared = next((each for each in self.shared if each.views.get(one) == pairing.views[0]), None)
        if shared is None:
            self.shared.append(shared := Shared(pairing, {one: pairing.views[0]}))
        if two not in shared.views:
            shared.views[two] = pairing.views[1]
            shared.negated |= {two} if pairing.negated != (one in shared.negated) else set()
            shared.allowance = max(shared.allowance, pairing.allowance)
            shared.is_rate |= pairing.is_rate
            shared.adds_up &= pairing.adds_up

    def comparisons(self, grouped: bool) -> list[Comparison]:
        """Every number that agrees, and the date that agrees best."""
        numbers = [each for each in self.shared if each.first.views[0].kind == "number"]
        dates = [each for each in self.shared if each.first.views[0].kind == "date"]
        if grouped:
            numbers = [addable for each in numbers if (addable := self._addable(each, numbers))]
        numbers.sort(key=lambda each: (not self._has_cents(each), -self._size(each)))
        found = [self._comparison(each) for each in numbers + sorted(dates, key=lambda each: -len(each.views))[:1]]
        self.money = found[0].field if numbers else None
        return found

    def _has_cents(self, shared: Shared) -> bool:
        views = shared.views.items()
        return any(scale(self.tables[name].columns[column].dtype) for name, view in views for column in view.columns)

    def _size(self, shared: Shared) -> float:
        name, view = next(iter(shared.views.items()))
        return float(self.tables[name].values(view, pl.int_range(self.tables[name].height, eager=True)).abs().sum())

    def _addable(self, shared: Shared, numbers: list[Shared]) -> Shared | None:
        """Prices do not add up, but price times quantity does."""
        if not shared.is_rate:
            return shared
        covering = [
            each for each in numbers if each is not shared and each.adds_up and set(each.views) >= set(shared.views)
        ]
        quantity = next((each for each in covering if not self._has_cents(each)), None)
        if not quantity or not self._has_cents(shared) or any(map(self._has_cents, covering)):
            return shared if shared.adds_up else None
        views = {
            name: View("number", (quantity.views[name].columns[0], view.columns[0]), "multiply")
            for name, view in shared.views.items()
        }
        return Shared(shared.first, views)

    def _comparison(self, shared: Shared) -> Comparison:
        columns = {name: view.columns[0] for name, view in shared.views.items() if view.operation in (None, "sign")}
        name = self.name(columns, "" if columns else "amount")
        for source, view in shared.views.items():
            if view.operation:
                operands = [name if source in columns else view.columns[0], view.columns[1]]
                self.derived.append(Derived(name=name, operation=view.operation, of=operands, sources=[source]))
        if shared.negated:
            self.derived.append(Derived(name=name, operation="negate", of=[name], sources=sorted(shared.negated)))
        sources = list(shared.views) if len(shared.views) < len(self.tables) else []
        if shared.first.views[0].kind == "date":
            return Comparison(field=name, window_days=int(shared.allowance), sources=sources)
        return Comparison(field=name, tolerance=Decimal(str(shared.allowance)), sources=sources)


def _keyed(tables: list[Table]) -> Draft | None:
    first, *others = tables
    options = [key_links(first, other) for other in others]
    # The key is whichever columns of the first table link best to all the others.
    choices = [
        [next((link for link in links if link.first_columns == each.first_columns), None) for links in options]
        for each in options[0]
    ]
    complete = [[link for link in links if link] for links in choices if all(links)]
    chosen = max(complete, key=lambda links: sum(link.score for link in links), default=[])
    if not chosen or min(link.score for link in chosen) < 0.05:
        return None

    draft = Draft(tables)
    between = [
        Link(
            (one.tables[1], two.tables[1]),
            [(a[1], b[1]) for a, b in zip(one.columns, two.columns, strict=True)],
            (one.keys[1], two.keys[1]),
        )
        for one, two in combinations(chosen, 2)
    ]
    for link in chosen + between:
        for pairing in link.pairings:
            draft.note(link.tables[0].name, link.tables[1].name, pairing)
    match_on = [
        draft.name({first.name: ours} | {link.tables[1].name: link.columns[index][1] for link in chosen})
        for index, (ours, _) in enumerate(chosen[0].columns)
    ]
    grouped = any(keys.drop_nulls().is_duplicated().any() for link in chosen for keys in link.keys)
    compare = draft.comparisons(grouped)
    cleans = [link.clean for link in chosen if link.clean]
    ignore = list(dict.fromkeys(each for clean in cleans for each in clean.ignore))
    inside = list(dict.fromkeys(each for clean in cleans for each in clean.inside))
    clean = [each.model_copy(update={"field": match_on[0], "ignore": ignore, "inside": inside}) for each in cleans[:1]]
    # Where the key and the money agree, a late date is no exception.
    dates = [each for each in compare if each.window_days is not None] if draft.money else []
    checks = [each for each in compare if each not in dates]
    draft.passes.append(Pass(match_on=match_on, group=grouped, compare=checks, clean=clean))
    lacks_keys = any(keys.null_count() for link in chosen for keys in link.keys)
    if lacks_keys and any(each.window_days for each in dates):
        draft.passes.append(Pass(compare=compare))
    elif dates:
        del draft.fields[dates[0].field]
    return draft


def _keyless(tables: list[Table]) -> Draft | None:
    first, *others = tables
    draft = Draft(tables)
    for other in others:
        found = sorted(amount_links(first, other), key=lambda each: -each[0].strength)[:8]
        if draft.shared:
            found = [each for each in found if each[0].views[0] == draft.shared[0].first.views[0]]
        if not found:
            return None
        amount, link = max(found, key=lambda each: each[1].score * (1 - sum(view.cost for view in each[0].views)))
        for pairing in [amount, *(each for each in link.pairings if each.views[0].kind == "date")]:
            draft.note(first.name, other.name, pairing)
    compare = draft.comparisons(grouped=False)
    # An amount alone is too little to go on.
    draft.passes.append(Pass(compare=compare, suggest_only=len(compare) == 1))
    return draft
