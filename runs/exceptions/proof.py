"""The proof that totals tie, and that two sides come to one figure."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any, NamedTuple

import polars as pl

from runs.exceptions.standing import Standing

ZERO, EXACT = Decimal("0.00"), Context(prec=80)
PARTS = {
    "by_rules": "Matched by rules",
    "matched": "Matched by people",
    "accepted": "Accepted",
    "rejected": "Rejected",
    "carried_forward": "Carried forward",
    "open": "Undecided",
    "excluded": "Excluded",
}


@dataclass
class Tally:
    """A source's rows or its money in one currency: the total as the matcher read it, and where it all went."""

    source: str
    unit: str
    total: Decimal
    parts: dict[str, Decimal]

    @property
    def unexplained(self) -> Decimal:
        return self.total - sum(self.parts.values())


class Line(NamedTuple):
    label: str
    figures: list[Decimal | None]
    is_total: bool = False


@dataclass
class Bridge:
    """Each of two sides adjusted by what only the other has."""

    currency: str
    lines: list[Line]
    adjusted: list[Decimal]

    @property
    def difference(self) -> Decimal:
        return self.adjusted[0] - self.adjusted[1]


class Proof:
    def __init__(self, standing: Standing) -> None:
        self.standing, self.match = standing, standing.match
        summary = self.match.summary
        self.counts = [
            self._tally(source, "rows", line | {"total": line["rows"]}, standing.rows, pl.len())
            for source, line in summary["sources"].items()
        ]
        self.money = [
            self._tally(line["source"], unit, line, standing.rows.filter(currency=unit), pl.sum("money"))
            for line in summary["totals"]
            for unit in [line["currency"]]
        ]
        self.bridges = self._bridges()

    @property
    def ties(self) -> bool:
        return not any(tally.unexplained for tally in self.counts + self.money)

    @property
    def holds(self) -> bool:
        return self.ties and not any(bridge.difference for bridge in self.bridges)

    def settled(self) -> list[dict[str, str]]:
        """What does not come forward still sits in next period's opening balances, so that its proof needs this."""
        sums: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
        for line in self.match.settled_before:
            sums[line["source"], line["currency"]] += Decimal(line["money"])
        for tally in self.money:
            sums[tally.source, tally.unit] += sum(
                tally.parts[p] for p in ("by_rules", "matched", "accepted", "rejected")
            )
        return [{"source": source, "currency": unit, "money": f"{money:f}"} for (source, unit), money in sums.items()]

    def as_json(self) -> dict[str, Any]:
        def tallies(listed: list[Tally]) -> list[dict[str, Any]]:
            return [{"source": each.source, "unit": each.unit, "total": each.total, **each.parts} for each in listed]

        balances = [
            {
                "currency": bridge.currency,
                "lines": [{"label": line.label, "figures": line.figures} for line in bridge.lines],
                "adjusted": dict(zip(self.standing.sources, bridge.adjusted, strict=True)),
                "difference": bridge.difference,
            }
            for bridge in self.bridges
        ]
        return {"holds": self.holds, "rows": tallies(self.counts), "money": tallies(self.money), "balances": balances}

    def _tally(self, source: str, unit: str, line: dict[str, Any], rows: pl.DataFrame, measure: pl.Expr) -> Tally:
        rows = rows.filter(source=source)
        reopened = rows.filter(pl.col("id").is_in(list(self.standing.reopened))).select(measure).item()
        found = dict(rows.group_by("state").agg(measure).rows())
        found |= {"by_rules": Decimal(line["matched"]) - reopened, "excluded": line["excluded"]}
        total = Decimal(line["total"])
        return Tally(
            source, unit, total, {part: Decimal(found.get(part, 0)).quantize(total, context=EXACT) for part in PARTS}
        )

    def _bridges(self) -> list[Bridge]:
        sources = self.standing.sources
        if len(sources) != 2 or not (self.money or self.match.opening):
            return []
        # A side with no rows has no totals, yet it may well have a balance.
        if any(
            source not in self.standing.priced and self.match.summary["sources"][source]["rows"] for source in sources
        ):
            return []
        currencies = sorted({tally.unit for tally in self.money} - {""})
        if len(currencies) <= 1:
            return [self._bridge("".join(currencies), None, self.match.opening)]
        # An opening balance is in one currency, and a side that names none cannot be split by currency.
        named = {tally.source for tally in self.money if tally.unit}
        units = sorted({tally.unit for tally in self.money}) if len(named) == 2 else []
        return [self._bridge(unit, unit, {}) for unit in units]

    def _bridge(self, currency: str, only: str | None, opening: dict[str, str]) -> Bridge:
        first, second = sources = self.standing.sources

        def both(*parts: str) -> list[Decimal]:
            tallies = [tally for tally in self.money if only in (None, tally.unit)]
            return [sum((t.parts[p] for t in tallies if t.source == source for p in parts), ZERO) for source in sources]

        def earlier(lines: list[dict[str, Any]]) -> list[Decimal]:
            mine = [line for line in lines if only in (None, line["currency"])]
            return [sum((Decimal(e["money"]) for e in mine if e["source"] == source), ZERO) for source in sources]

        brought, settled = earlier(self.match.brought), earlier(self.match.settled_before if opening else [])
        counted = both(*(part for part in PARTS if part != "excluded"))
        start = [Decimal(opening.get(source, 0)) + ZERO for source in sources]
        moved = [total - old for total, old in zip(counted, brought, strict=True)]
        closing = [a + b for a, b in zip(start, moved, strict=True)]
        matched = both("by_rules", "matched")
        adjustments = [
            Line("Open items that only the other side has", [*reversed(both("open", "carried_forward"))]),
            Line("Accepted items that only the other side has", [*reversed(both("accepted"))]),
            Line("Rejected items that only the other side has", [*reversed(both("rejected"))]),
            Line(f"Differences inside matches, {first} less {second}", [None, matched[0] - matched[1]]),
            Line(f"Differences settled in earlier periods, {first} less {second}", [None, settled[0] - settled[1]]),
        ]
        adjusted = [closing[side] + sum(line.figures[side] or 0 for line in adjustments) for side in (0, 1)]
        lines = [Line("Opening balance", [*start]), Line("Movements in the period", [*moved])] if opening else []
        lines.append(Line("Closing balance" if opening else "Total of the period’s rows", [*closing], True))
        lines += [line for line in adjustments if any(line.figures)]
        if not opening and any(brought):
            # With no balances to hold them, items of earlier periods count on their own side.
            lines.append(Line("Brought forward", [*brought]))
            adjusted = [a + b for a, b in zip(adjusted, brought, strict=True)]
        lines.append(Line("Adjusted balance" if opening else "Adjusted total", [*adjusted], True))
        return Bridge(currency, lines, adjusted)
