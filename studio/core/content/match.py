"""The rules of a match: what is matched with what, and how closely it must agree."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from studio.core.content.base import Name, Strict

Text = Annotated[str, Field(min_length=1, max_length=300)]
Allowance = Annotated[Decimal, Field(ge=0, max_digits=20, decimal_places=8)]


class Comparison(Strict):
    """One field that must agree with the first source. With no allowance it must be equal."""

    field: Text = Field(title="Field", description="A field, or a column that each source has.")
    tolerance: Allowance | None = Field(
        None, title="May differ by", description="An amount. A difference of exactly this much passes."
    )
    tolerance_percent: Allowance | None = Field(
        None,
        title="May differ by (%)",
        description="Percent of the first source's value. Beside an amount, both limits must hold.",
    )
    window_days: int | None = Field(None, ge=0, le=36500, title="Days apart, at most", description="For dates.")
    similarity: float | None = Field(
        None, ge=0, le=100, title="Alike, at least (%)", description="For names; 100 is the same words."
    )
    limit: Literal["at_most", "at_least"] | None = Field(
        None,
        title="Limit one side only",
        description="at_most: the other sources may be any amount below the first, as billed may be below received.",
    )
    per: Text | None = Field(
        None,
        title="Compare at the same quantity",
        description="A quantity field. The first source's amount is scaled to the other's quantity: a price check.",
    )
    sources: list[Name] = Field(
        [],
        title="Only between",
        description="Two or more sources; the rest are compared with the first one listed. Empty means all.",
    )

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        numeric = any(value is not None for value in (self.tolerance, self.tolerance_percent, self.per))
        if numeric + (self.window_days is not None) + (self.similarity is not None) > 1:
            raise ValueError(f"Compare '{self.field}' by only one of tolerance, window_days and similarity.")
        if self.limit and self.similarity is not None:
            raise ValueError(f"A one-sided limit is for amounts and dates: remove it from '{self.field}'.")
        if self.sources and len(set(self.sources)) != max(len(self.sources), 2):
            raise ValueError(f"List two or more different sources to compare '{self.field}' between, or none for all.")
        return self


class CleanUp(Strict):
    """How one key is tidied before it is looked up."""

    field: Text = Field(title="Key", description="One of the fields that this pass matches on.")
    ignore: list[Literal["case", "punctuation", "leading_zeros", "letters"]] = Field(
        [], title="Ignore", description="Punctuation includes spaces. Ignoring letters leaves the number."
    )
    prefixes: list[Text] = Field([], title="Prefixes to drop", description="Such as INV or CHQ, in any case.")
    inside: list[Name] = Field(
        [],
        title="Look inside the text of",
        description="Sources where this field is a narrative that holds the key as a whole word.",
    )


class Pass(Strict):
    """One attempt at the rows that earlier passes left open."""

    match_on: list[Text] = Field(
        [], title="Match on", description="Fields that must be the same. Leave empty to match by the comparisons alone."
    )
    compare: list[Comparison] = Field([], max_length=20, title="Then check", description="Every check must hold.")
    group: bool = Field(False, title="Add up rows that share a key", description="For part deliveries and batches.")
    suggest_only: bool = Field(False, title="Only suggest", description="A person confirms what this pass finds.")
    clean: list[CleanUp] = Field([], title="Tidy the keys", description="Without this, only outer spaces are ignored.")
    allow_conflicts: bool = Field(
        False,
        title="Match even when references differ",
        description="Otherwise rows whose keys from other passes conflict are only suggested.",
    )

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.match_on and not self.compare:
            raise ValueError("Give the pass a field in match_on or a comparison in compare.")
        if self.group and not self.match_on:
            raise ValueError("A pass that adds up rows needs a key in match_on.")
        for clean in self.clean:
            if clean.field not in self.match_on:
                raise ValueError(f"Only keys are tidied: add '{clean.field}' to match_on.")
        return self


class Derived(Strict):
    """A field worked out from others."""

    name: Text = Field(title="Field", description="What the result is called in passes.")
    operation: Literal["multiply", "subtract", "add", "negate", "sign"] = Field(
        title="Calculation",
        description="Quantity times price, debit minus credit, net plus tax, a sign flip, "
        "or an amount with the sign from a debit/credit column.",
    )
    of: list[Text] = Field(
        min_length=1,
        max_length=2,
        title="Of",
        description="Two fields or columns; one to negate. For sign, the amount and then its marks.",
    )
    negative: list[Text] = Field(
        [],
        title="Marks that mean negative",
        description="For sign; all other rows are positive. Empty means the usual debit marks: D, DR, S, Af.",
    )
    sources: list[Name] = Field([], title="In", description="The sources that need it. Empty means all.")

    @model_validator(mode="after")
    def _operands(self) -> Self:
        if len(self.of) != (1 if self.operation == "negate" else 2):
            raise ValueError(f"To work out '{self.name}', name one field to negate, or two for anything else.")
        if self.negative and self.operation != "sign":
            raise ValueError(f"Marks are only for the calculation sign: remove them from '{self.name}'.")
        return self


class Exclusion(Strict):
    """Rows that are set aside before matching. They are still counted."""

    field: Text = Field(title="Field", description="A field or a column.")
    when: Literal["equals", "not_equals", "contains", "blank", "below", "above"] = Field(
        "equals", title="When it", description="Text is compared in any case."
    )
    value: str = Field("", max_length=300, title="Value", description="Text, a number, or a date as 2026-03-31.")
    reason: Text = Field(title="Reason", description="Shown beside each row that is set aside.")
    sources: list[Name] = Field([], title="In", description="Empty means every source that has the field.")

    @model_validator(mode="after")
    def _has_value(self) -> Self:
        if self.when != "blank" and not self.value.strip():
            raise ValueError(f"Give the value of '{self.field}' that sets a row aside.")
        return self


class MatchRules(Strict):
    """Reconcile two or more sources. Each row ends as matched, open or excluded."""

    sources: dict[Name, Text | Annotated[list[Text], Field(min_length=1)]] = Field(
        min_length=2,
        max_length=8,
        title="Sources",
        description="A name for each side, with one or more of doc:ID, table:NAME or @input.NAME.",
    )
    fields: dict[Text, dict[Name, Text]] = Field(
        {},
        title="Fields",
        description="The column that holds a field in each source, where it is not the column of the same name.",
    )
    passes: list[Pass] = Field(
        min_length=1, max_length=20, title="Passes", description="Tried in order: put the strictest first."
    )
    derived: list[Derived] = Field([], title="Calculated fields", description="Worked out in order, before matching.")
    exclude: list[Exclusion] = Field([], title="Rows to set aside", description="Such as void or opening-balance rows.")
    money: Text | None = Field(
        None, title="Money at stake", description="The field that is totalled. Empty picks the amount being compared."
    )
    currency: Text | None = Field(
        None, title="Currency", description="Currencies never mix. Empty picks a column with a name like Currency."
    )

    @model_validator(mode="after")
    def _known_sources(self) -> Self:
        named = [source for columns in self.fields.values() for source in columns]
        named += [source for derived in self.derived for source in derived.sources]
        named += [source for exclusion in self.exclude for source in exclusion.sources]
        for each in self.passes:
            named += [source for comparison in each.compare for source in comparison.sources]
            for clean in each.clean:
                named += clean.inside
                if set(clean.inside) >= set(self.sources):
                    raise ValueError(f"One source must hold '{clean.field}' on its own, not inside a narrative.")
        for source in named:
            if source not in self.sources:
                raise ValueError(f"There is no source '{source}': use one of {', '.join(self.sources)}.")
        return self

    def references(self) -> dict[str, list[str]]:
        """Each source's documents and tables, always as a list."""
        return {name: [held] if isinstance(held, str) else held for name, held in self.sources.items()}
