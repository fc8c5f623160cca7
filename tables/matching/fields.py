"""From the names in the rules to typed values: mappings, calculated fields, exclusions, money and currency."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from decimal import Decimal
from typing import Annotated

import polars as pl
from pydantic import Field, TypeAdapter

from studio.core.content.match import Derived, Exclusion, MatchRules
from tables.matching.numbers import decimal, plain, product, scale
from tables.matching.signs import signed
from tables.matching.sources import Part, Source
from tables.matching.threads import for_each

Values = dict[str, pl.Series]

NUMBER = TypeAdapter[Decimal](Annotated[Decimal, Field(max_digits=28)])
MONEY = "amount|amt|total|subtotal|value|sum|net|gross|paid|betrag|summe|montant|importe|bedrag"
QUANTITY = "quantity|qty|units|menge|ordered|received"
PRICE = "price|rate|preis|prix|precio|unit cost"
REFERENCE = "reference|ref|invoice|cheque|check|chq|po|order|referenz|referencia"


def named(name: str, words: str) -> bool:
    """Whether a name such as `NetAmount` or `net_amount` holds one of the words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name)
    return bool(re.search(rf"\b(?:{words})\b", spaced, re.IGNORECASE))


def is_blank(values: pl.Series) -> bool:
    return values.null_count() == len(values)


def holds(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "numbers"
    return "dates" if dtype.is_temporal() else "text"


def common_type(field: str, columns: Collection[tuple[str, pl.Series]]) -> pl.DataType:
    """The one type in which all the columns can meet. A column with nothing in it has no say."""
    places = {values.dtype: place for place, values in columns if not is_blank(values)}
    kinds = {holds(dtype) for dtype in places}
    if len(places) <= 1:
        return next(iter(places), pl.String())
    if kinds == {"numbers"}:
        return decimal(max(map(scale, places)))
    if kinds == {"dates"}:
        return pl.Date() if pl.Date() in places else pl.Datetime("us")
    if "dates" not in kinds and all(_is_whole(values) for _, values in columns if scale(values.dtype)):
        return pl.String()
    found = " and ".join(f"{holds(dtype)} in {place}" for dtype, place in places.items())
    raise ValueError(f"'{field}' holds {found}: set its columns to the same type, or map it to other columns.")


def _is_whole(values: pl.Series) -> bool:
    return (values.cast(decimal(0)) == values).all()


def convert(values: pl.Series, dtype: pl.DataType) -> pl.Series:
    if dtype == pl.String and scale(values.dtype):
        values = values.cast(decimal(0))
    return values.cast(pl.Null).cast(dtype) if is_blank(values) else values.cast(dtype)


def calculate(derived: Derived, operands: Sequence[pl.Series]) -> pl.Series:
    numbers = operands[:1] if derived.operation == "sign" else operands
    for name, values in zip(derived.of, numbers, strict=False):
        if not values.dtype.is_numeric() and not is_blank(values):
            raise ValueError(f"'{derived.name}' is worked out from '{name}', which must be a column of numbers.")
    exact = [convert(values, decimal(scale(values.dtype))) for values in numbers]
    if derived.operation == "sign":
        return signed(derived, exact[0], operands[1])
    if derived.operation == "multiply":
        return product(*exact)
    if derived.operation == "negate":
        return pl.select(-pl.lit(exact[0])).to_series()
    # A statement fills in its debit or its credit, never both.
    left, right = (values.fill_null(0) for values in exact)
    total = left + right if derived.operation == "add" else left - right
    return pl.select(pl.when(exact[0].is_not_null() | exact[1].is_not_null()).then(total)).to_series()


class Fields:
    def __init__(self, rules: MatchRules, sources: dict[str, Source]) -> None:
        self.rules = rules
        self.sources = sources
        self._found: dict[str, Values] = {}
        for field, columns in rules.fields.items():
            for source, column in columns.items():
                if column not in sources[source].types:
                    raise self._no_column(source, column, f"Map '{field}' to one of them.")

    def get(self, field: str) -> Values:
        """The field in every source that has it, in one type."""
        if field not in self._found:
            found = for_each(self.sources, lambda name: self.read(name, field))
            present = {name: values for name, values in found.items() if values is not None}
            dtype = common_type(field, present.items())
            self._found[field] = {name: convert(values, dtype) for name, values in present.items()}
        return self._found[field]

    def require(self, field: str, sources: Iterable[str]) -> None:
        for name in sources:
            for part in self.sources[name].parts:
                if name not in self.get(field) or (part.height and not self._has(name, part, field)):
                    raise self._no_column(name, field, "Say in fields which one to use.", part)

    def kind(self, field: str) -> str | None:
        """What the field holds; nothing when it is blank throughout."""
        return next((holds(values.dtype) for values in self.get(field).values() if not is_blank(values)), None)

    def kind_in(self, source: str, field: str) -> str | None:
        values = self.read(source, field)
        return None if values is None or is_blank(values) else holds(values.dtype)

    def read(self, source: str, field: str) -> pl.Series | None:
        parts = self.sources[source].parts
        found = [self._read_part(source, part, field, self.rules.derived) for part in parts]
        present = [(part.origin, values) for part, values in zip(parts, found, strict=True) if values is not None]
        if not present:
            return None
        dtype = common_type(field, present)
        pieces = [
            pl.repeat(None, part.height, dtype=dtype, eager=True) if values is None else convert(values, dtype)
            for part, values in zip(parts, found, strict=True)
        ]
        # In one piece, because picking rows out of several is ten times slower.
        return pl.concat(pieces).rechunk()

    def _column(self, source: str, part: Part, field: str) -> str | None:
        # A table of items brought forward may use the field's own name beside a document that needs the mapping.
        names = (self.rules.fields.get(field, {}).get(source), field)
        alike = [name for name in part.types if name.casefold() == field.casefold()]
        return next((name for name in names if name in part.types), alike[0] if len(alike) == 1 else None)

    def columns_behind(self, source: str, part: Part, field: str) -> list[str]:
        """The columns that a field is read or worked out from."""
        names = {field}
        for derived in reversed(self.rules.derived):
            if derived.name in names and source in (derived.sources or self.sources):
                names |= set(derived.of)
        return [column for name in sorted(names) if (column := self._column(source, part, name))]

    def _has(self, source: str, part: Part, field: str) -> bool:
        return bool(self._column(source, part, field)) or any(
            derived.name == field and source in (derived.sources or self.sources) for derived in self.rules.derived
        )

    def _read_part(self, source: str, part: Part, field: str, earlier: Sequence[Derived]) -> pl.Series | None:
        column = self._column(source, part, field)
        for index, derived in reversed(list(enumerate(earlier))):
            if derived.name != field or source not in (derived.sources or self.sources):
                continue
            operands = {name: self._read_part(source, part, name, earlier[:index]) for name in derived.of}
            lacking = [name for name, values in operands.items() if values is None]
            if not lacking:
                result = calculate(derived, [values for name in derived.of if (values := operands[name]) is not None])
                # A blank may count as zero, but an amount that could not be read never does.
                for behind in (part.traits.unreadable.keys() - {column}) & {*self.columns_behind(source, part, field)}:
                    result = result.set(part.unreadable(behind), None)
                return result
            if derived.sources and not column and part.height:
                raise self._no_column(source, lacking[0], f"Work out '{field}' from those.", part)
        if column is None:
            return None
        values = part.read(column)
        if values.dtype == pl.String:
            text = values.str.strip_chars()
            return text.set(blank, None) if (blank := text.eq_missing("")).any() else text
        return values.dt.replace_time_zone(None) if values.dtype == pl.Datetime else values

    def _no_column(self, source: str, column: str, fix: str, part: Part | None = None) -> ValueError:
        several = part is not None and len(self.sources[source].parts) > 1
        place = f"{source} ({part.origin})" if part and several else source
        columns = ", ".join((part or self.sources[source]).types)
        return ValueError(f"There is no column '{column}' in {place}, which has: {columns}. {fix}")

    def by_name(self, words: str, kind: str, unless: str | None = None) -> Values:
        """In each source, the most plainly named column of this kind."""
        found: Values = {}
        for name, source in self.sources.items():
            columns = [*self.rules.fields, *(each.name for each in self.rules.derived), *sorted(source.types, key=len)]
            for column in (
                column for column in columns if named(column, words) and not (unless and named(column, unless))
            ):
                values = self.read(name, column)
                if values is not None and not is_blank(values) and holds(values.dtype) == kind:
                    found[name] = values
                    break
        return found

    def sole_decimals(self) -> Values:
        """In each source that has just one column with decimal places, that column."""
        found: Values = {}
        for name, source in self.sources.items():
            columns = [column for column, dtype in source.types.items() if scale(dtype) and not named(column, QUANTITY)]
            if len(columns) == 1 and (values := self.read(name, columns[0])) is not None:
                found[name] = values
        return found

    def excluded(self, source: str) -> pl.Expr:
        """The reason that each row is set aside: the first that applies."""
        reasons = []
        for rule in self.rules.exclude:
            if source not in (rule.sources or self.sources):
                continue
            values = self.read(source, rule.field)
            if values is not None:
                reasons.append(pl.when(applies(rule, values)).then(pl.lit(rule.reason)))
            elif rule.sources or all(self.read(other, rule.field) is None for other in self.sources):
                raise self._no_column(source, rule.field, "Set rows aside by one of them.")
        return pl.coalesce(*reasons, pl.lit(None, pl.String))


def applies(rule: Exclusion, values: pl.Series) -> pl.Expr:
    cell, text, kind = pl.lit(values), rule.value.strip(), holds(values.dtype)
    if rule.when == "blank":
        return cell.is_null()
    if rule.when == "contains" or is_blank(values) or kind == "text":
        if rule.when in ("below", "above") and not is_blank(values):
            raise ValueError(f"'{rule.field}' holds text: use {rule.when} on a column of numbers or dates.")
        cell, value = cell.cast(pl.String).str.to_lowercase(), pl.lit(text.lower())
        if rule.when == "contains":
            return cell.str.contains(value, literal=True)
    else:
        try:
            value = pl.lit(plain(NUMBER.validate_python(text)) if kind == "numbers" else date.fromisoformat(text))
        except ValueError:
            example = "1234.50" if kind == "numbers" else "2026-03-31"
            raise ValueError(f"'{rule.field}' holds {kind}: write '{text}' in the form {example}.") from None
        cell = cell.dt.date() if kind == "dates" else cell
    tests = {
        "equals": cell == value,
        "not_equals": cell.ne_missing(value),
        "below": cell < value,
        "above": cell > value,
    }
    return tests[rule.when]
