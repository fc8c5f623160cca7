"""The rules, checked against the data: a narrow frame for each source, and the checks of each pass."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from studio.core.content.match import Comparison, MatchRules, Pass
from tables.matching import keys, names
from tables.matching.checks import EVERY, LAST, UNNAMED, Check, column
from tables.matching.currencies import find_currencies
from tables.matching.fields import MONEY, PRICE, QUANTITY, Fields, Values, convert, is_blank, named
from tables.matching.numbers import decimal, product, scale
from tables.matching.sources import Source
from tables.matching.threads import for_each

# Rows that are still open, for each source.
Pool = dict[str, pl.DataFrame]


@dataclass(frozen=True)
class Step:
    """A pass, ready to run."""

    number: int
    rule: Pass
    checks: list[Check]
    references: list[Check]
    # Rows meet only if they are the same in these columns: the pass's key, and the currency.
    keys: list[str]

    @property
    def names_alone(self) -> bool:
        return not self.rule.match_on and all(each.similarity is not None for each in self.rule.compare)

    @property
    def automatic(self) -> bool:
        return not self.rule.suggest_only and not self.names_alone

    def columns(self, source: str) -> list[str]:
        mine = [check for check in self.checks + self.references if source in (check.first, check.other)]
        return list(dict.fromkeys(name for check in mine for name in check.columns))


class Plan:
    def __init__(self, rules: MatchRules, sources: dict[str, Source]) -> None:
        self.rules = rules
        self.sources = sources
        self.first, *self.others = sources
        self._fields = fields = Fields(rules, sources)
        self.frames = {
            name: pl.select(row=pl.int_range(each.height, dtype=pl.UInt32)) for name, each in sources.items()
        }
        self.excluded = {
            name: frame.with_columns(excluded=fields.excluded(name)).drop_nulls() for name, frame in self.frames.items()
        }
        self._repeated: dict[tuple[str, ...], pl.Series] = {}
        self.compared = [each for rule in rules.passes for each in rule.compare]
        self.quantity = next((each.per for each in self.compared if each.per), None) or next(
            (each.field for each in self.compared if named(each.field, QUANTITY) and self._is_number(each.field)), None
        )
        self.money = self._money_field()
        self.currencies = list(self._add("currency", find_currencies(fields, self.money)))
        self._add_money()
        self.steps = [self._step(number, rule) for number, rule in enumerate(rules.passes, 1)]

    def pool(self) -> Pool:
        return {name: self.without(name, frame, self.excluded[name]["row"]) for name, frame in self.frames.items()}

    def without(self, source: str, rows: pl.DataFrame, taken: pl.Series) -> pl.DataFrame:
        free = np.ones(self.sources[source].height, bool)
        free[taken.to_numpy()] = False
        return rows.filter(free[rows["row"].to_numpy()]) if len(taken) else rows

    def repeated_keys(self, step: Step, source: str) -> pl.Series:
        """The blocks that occur more than once in the whole source."""
        if (asked := (source, *step.keys)) not in self._repeated:
            self._repeated[asked] = repeated(self.keyed(step, self.frames[source].select(step.keys))["block"])
        return self._repeated[asked]

    def identifies(self, field: str) -> bool:
        """Whether a key names a thing, as a reference does and an amount or a date does not."""
        dtype = next((values.dtype for values in self._fields.get(field).values()), pl.String())
        return field not in (self.money, self.quantity) and not dtype.is_temporal() and not scale(dtype)

    def keyed(self, step: Step, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows that have the pass's key, with its hash as `block`."""
        block = pl.struct(step.keys) if len(step.keys) > 1 else pl.col(step.keys) if step.keys else pl.lit(0)
        return rows.drop_nulls(step.keys).with_columns(block=block.hash())

    def sums(self, step: Step, source: str) -> list[pl.Expr]:
        """What the pass's checks see of several rows. One blank makes the whole group's value blank."""
        sums: dict[str, pl.Expr] = {}
        for check in step.references + step.checks:
            for name in check.columns if source in (check.first, check.other) else []:
                values, whole = pl.col(name), pl.col(name).null_count() == 0
                if check.kind == "reference":
                    sums[name] = pl.when(values.n_unique() == 1).then(values.first())
                elif check.kind == "number":
                    # As decimals, because a sum of integers wraps around.
                    sums[name] = pl.when(whole).then(
                        values.cast(decimal(scale(self.frames[source].schema[name]))).sum()
                    )
                else:
                    sums[name] = pl.when(whole).then(values.min())
                    sums[name + LAST] = values.max()
                    sums[name + EVERY] = values
        return [value.alias(name) for name, value in sums.items()]

    def _add(self, name: str, values: Values) -> Values:
        for source, series in values.items():
            self.frames[source] = self.frames[source].with_columns(series.alias(name))
        return values

    def _is_number(self, field: str) -> bool:
        return self._fields.kind(field) == "numbers"

    def _money_field(self) -> str | None:
        if self.rules.money:
            if not self._is_number(self.rules.money) and self._fields.kind(self.rules.money):
                raise ValueError(f"The money at stake must be a field of numbers, which '{self.rules.money}' is not.")
            if not self._fields.get(self.rules.money):
                self._fields.require(self.rules.money, self.sources)
            return self.rules.money
        compared = [each.field for each in self.compared if each.similarity is None]
        used = [*compared, *(field for rule in self.rules.passes for field in rule.match_on)]
        numbers = [field for field in used if self._is_number(field) and field != self.quantity]
        allowed = [each.field for each in self.compared if (each.tolerance, each.tolerance_percent) != (None, None)]
        likely = sorted((field for field in numbers if named(field, MONEY)), key=len) + [
            field
            for field in numbers
            if not named(field, PRICE)
            and (field in allowed or any(scale(values.dtype) for values in self._fields.get(field).values()))
        ]
        return next(iter(likely), None)

    def _add_money(self) -> None:
        fields = self._fields
        quantity = fields.get(self.quantity) if self.quantity else {}
        if self.money:
            money = fields.get(self.money)
        else:
            prices, quantity = fields.by_name(PRICE, "numbers"), quantity or fields.by_name(QUANTITY, "numbers")
            money = {
                name: product(price, quantity[name]) if name in quantity and not is_blank(quantity[name]) else price
                for name, price in prices.items()
            }
            money = fields.sole_decimals() | money | fields.by_name(MONEY, "numbers")
        self.money_type = decimal(max([2, *(scale(values.dtype) for values in money.values())]))
        self.priced = list(self._add("money", {name: convert(each, self.money_type) for name, each in money.items()}))
        if self.quantity and fields.kind(self.quantity) not in ("numbers", None):
            raise ValueError(f"'{self.quantity}' must be a quantity: set its columns to a number type.")
        self.counted = list(self._add("quantity", {name: as_number(each) for name, each in quantity.items()}))

    def _step(self, number: int, rule: Pass) -> Step:
        checks = [check for comparison in rule.compare for check in self._checks(comparison)]
        key_columns = [self._key(number, rule, field) for field in dict.fromkeys(rule.match_on)]
        if len(self.currencies) == len(self.sources):
            key_columns.append("currency")
        else:
            same = Comparison(field="currency")
            checks += [Check("equal", self.currencies[0], other, same, "currency") for other in self.currencies[1:]]
        return Step(number, rule, checks, self._references(number, rule), key_columns)

    def _key(self, number: int, rule: Pass, field: str) -> str:
        self._fields.require(field, self.sources)
        found = self._fields.get(field)
        values = for_each(found, lambda name: keys.usable(found[name]))
        clean = next((each for each in rule.clean if each.field == field), None)
        if clean is None:
            self._add(f"k:{field}", values)
            return f"k:{field}"
        whole = {name: each for name, each in values.items() if name not in clean.inside}
        tidy = keys.as_phrase if clean.inside else keys.tidy
        tidied = for_each(whole, lambda name: pl.select(tidy(pl.lit(whole[name]), clean)).to_series())
        tidied |= {name: keys.find_inside(values[name], pl.concat(whole.values()), clean) for name in clean.inside}
        self._add(f"k{number}:{field}", tidied)
        return f"k{number}:{field}"

    def _checks(self, rule: Comparison) -> list[Check]:
        fields, field = self._fields, rule.field
        sources = rule.sources or list(self.sources)
        declared = field in self.rules.fields or any(each.name == field for each in self.rules.derived)
        if not rule.sources and declared and len(fields.get(field)) > 1:
            # Receipts have no price: a field that was mapped for some sources is compared between those.
            sources = list(fields.get(field))
        fields.require(field, sources)
        values, found = fields.get(field), fields.kind(field)
        numeric = any(each is not None for each in (rule.tolerance, rule.tolerance_percent, rule.per))
        wanted = "numbers" if numeric else "dates" if rule.window_days is not None else None
        if (wanted and found and wanted != found) or (rule.limit and found == "text"):
            wrong = next((name for name in sources if fields.kind_in(name, field) not in (wanted, None)), sources[0])
            raise ValueError(
                f"'{field}' holds {found} in {wrong}, but its comparison needs {wanted or 'numbers or dates'}. Set the "
                "column's type, or use tolerance for numbers, window_days for dates and similarity for text."
            )
        if rule.per:
            fields.require(rule.per, sources)
            if fields.kind(rule.per) not in ("numbers", None):
                raise ValueError(f"'{rule.per}' must be a quantity: set its columns to a number type.")
            self._add(column(rule.per), {name: as_number(each) for name, each in fields.get(rule.per).items()})
        if rule.similarity is not None:
            self._add(f"t:{field}", {name: each.cast(pl.String) for name, each in values.items()})
            return [Check("name", sources[0], other, rule, f"t:{field}") for other in sources[1:]]
        found = wanted or found or ("numbers" if rule.limit else "text")
        if found == "numbers":
            values = {name: as_number(each) for name, each in values.items()}
        elif found == "dates" and not fields.kind(field):
            values = {name: convert(each, pl.Date()) for name, each in values.items()}
        self._add(column(field), values)
        return [
            Check("number" if found == "numbers" else "date" if found == "dates" else "equal", sources[0], other, rule)
            for other in sources[1:]
        ]

    def _references(self, number: int, rule: Pass) -> list[Check]:
        """Keys of other passes must not conflict. A pass with a reference of its own answers only to earlier ones."""
        if rule.allow_conflicts:
            return []
        passes = self.rules.passes[:number] if any(map(self.identifies, rule.match_on)) else self.rules.passes
        found = [field for each in passes for field in each.match_on]
        used = {field for each in self.rules.passes for field in (*each.match_on, *(c.field for c in each.compare))}
        if not any(map(self.identifies, rule.match_on)):
            found += [field for field in self.rules.fields if names.is_reference(field) and field not in used]
        checks = []
        for field in dict.fromkeys(found):
            values = self._fields.get(field)
            mine = field in rule.match_on or any(each.field == field for each in rule.compare)
            if len(values) > 1 and not mine and self.identifies(field):
                checks += self._reference_checks(field, f"r:{field}", values)
        if not any(map(self.identifies, rule.match_on)):
            for field, values in self._unnamed_references(used):
                checks += self._reference_checks(field, UNNAMED + field, values)
        return checks

    def _reference_checks(self, field: str, name: str, values: Values) -> list[Check]:
        first, *others = self._add(name, values)
        return [Check("reference", first, other, Comparison(field=field), name) for other in others]

    def _unnamed_references(self, used: set[str]) -> Iterator[tuple[str, Values]]:
        """Columns of references that every source has, although the rules do not mention them."""
        mentioned = used | self.rules.fields.keys() | {c for each in self.rules.fields.values() for c in each.values()}
        for field in sorted(self.sources[self.first].types.keys() - mentioned):
            if not names.is_reference(field) or named(field, f"{MONEY}|{QUANTITY}|date"):
                continue
            found = {name: self._fields.read(name, field) for name in self.sources}
            values = {
                name: each.cast(pl.String)
                for name, each in found.items()
                if each is not None and (each.dtype == pl.String or each.dtype.is_integer())
            }
            if len(values) == len(self.sources):
                yield field, values


def repeated(hashes: pl.Series) -> pl.Series:
    ordered = np.sort(hashes.to_numpy())
    return pl.Series(ordered[1:][ordered[1:] == ordered[:-1]])


def as_number(values: pl.Series) -> pl.Series:
    return values if values.dtype.is_numeric() else convert(values, pl.Int64())
