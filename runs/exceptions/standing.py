"""Where a match stands: the matcher's result, which never changes, with people's decisions laid over it."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date
from decimal import Decimal
from functools import cached_property
from typing import Literal

import polars as pl
from django.db.models import TextField
from django.db.models.functions import Cast

from runs.evidence.matches import result_of
from runs.models import Decision, Match, Review

Kind = Decision.Kind
State = Literal["open", "matched", "accepted", "rejected", "carried_forward"]
STATES: dict[str, State] = {
    Kind.MATCH: "matched",
    Kind.ACCEPT: "accepted",
    Kind.REJECT: "rejected",
    Kind.CARRY_FORWARD: "carried_forward",
}
# Rows in these states are the open items that a sign-off leaves.
LEFT_OPEN = pl.col("state").is_in(["open", "carried_forward"])
REOPENED = "The rules matched these rows, and a person reopened them."


class Standing:
    """Everything is read once, so make a new one after a decision."""

    def __init__(self, match: Match) -> None:
        self.match = match
        self.result = result_of(match)
        self.sources: list[str] = list(match.summary["sources"])
        self.priced: list[str] = list(dict.fromkeys(line["source"] for line in match.summary["totals"]))

    @cached_property
    def reviews(self) -> list[Review]:
        return list(self.match.reviews.select_related("decided_by"))

    @property
    def sign_off(self) -> Review | None:
        return next((review for review in self.reviews if review.decision == "approve"), None)

    @property
    def open_review(self) -> Review | None:
        return next((review for review in self.reviews if review.status == Review.Status.OPEN), None)

    @property
    def is_frozen(self) -> bool:
        return self.open_review is None or self.sign_off is not None or bool(self.match.report)

    @property
    def as_of(self) -> date:
        """The day up to which ages are counted."""
        return self.match.period or self.match.run.created.date()

    @cached_property
    def reopened(self) -> dict[str, Decision]:
        return {each.exception_id: each for each in self.match.decisions.filter(kind=Kind.REOPEN, undone_at=None)}

    @cached_property
    def rows(self) -> pl.DataFrame:
        """Each row that the rules left open or a person reopened, with its `state` and the `decision` that set it."""
        rows = self.result.open_rows()
        if figures := [[group, *row] for group, each in self.reopened.items() for row in each.figures]:
            texts = pl.DataFrame(figures, dict.fromkeys(rows.columns, pl.String), orient="row")
            rows = pl.concat([rows, texts.with_columns(pl.col("date").str.to_date("%F")).cast(rows.schema)])
        live = self.match.decisions.filter(undone_at=None).exclude(kind=Kind.REOPEN)
        columns = {"decision": pl.Int64, "state": pl.String, "row_id": pl.String}
        decided = pl.DataFrame(list(live.values_list("pk", "kind", Cast("rows", TextField()))), columns, orient="row")
        decided = decided.with_columns(
            pl.col("state").replace(STATES), pl.col("row_id").str.json_decode(pl.List(pl.String))
        ).explode("row_id")
        return (
            rows.with_columns(row_id=pl.format("{}:{}", "source", "row"))
            .join(decided, on="row_id", how="left", maintain_order="left")
            .with_columns(pl.col("state").fill_null("open"))
        )

    @cached_property
    def exceptions(self) -> pl.DataFrame:
        """Each exception's id, reason, rule, currency and state, and the money of what people have not matched."""
        state, unmatched = pl.col("state"), pl.col("state") != "matched"
        settled = self.rows.group_by("id").agg(
            state=pl.when((state == "open").any()).then(pl.lit("open")).otherwise(state.filter(unmatched).first()),
            partly=unmatched.any() & ~unmatched.all(),
        )
        found = self.result.index()
        reopened = [(id, "suggested", REOPENED, d.money or None, d.currency) for id, d in self.reopened.items()]
        texts = pl.DataFrame(reopened, dict.fromkeys(found.columns, pl.String), orient="row")
        found = pl.concat([texts.cast(found.schema), found]).join(settled, on="id", maintain_order="left")
        rest = self.rows.filter(unmatched).join(settled.filter("partly"), on="id", how="semi")
        return (
            found.join(rest.group_by("id").agg(rest=self.gap()), on="id", how="left", maintain_order="left")
            .with_columns(state.fill_null("matched"), money=pl.coalesce("rest", "money").cast(found.schema["money"]))
            .drop("partly", "rest")
        )

    def gap(self) -> pl.Expr:
        """How far apart the sources' money is in some rows. A source with none of them counts as zero."""
        sums = [pl.col("money").filter(pl.col("source") == source).sum() for source in self.priced]
        if len(sums) < 2:
            return sums[0].abs() if sums else pl.col("money").first()
        return pl.max_horizontal(sums) - pl.min_horizontal(sums)

    def where(self, *, reason: str | None = None, state: str | None = None, opinion: str | None = None) -> pl.DataFrame:
        """`opinion` is what the model advised, or `unjudged`."""
        found = self.exceptions
        found = found.filter(reason=reason) if reason else found
        found = found.filter(state=state) if state else found
        if not opinion:
            return found
        newest = dict(self.match.opinions.values_list("exception_id", "decision"))
        advice = pl.col("id").replace_strict(newest, default="unsure", return_dtype=pl.String)
        return found.filter(advice == ("unsure" if opinion == "unjudged" else opinion))

    def counts(self) -> dict[str, int]:
        """How many exceptions are in each state."""
        return dict.fromkeys(["open", *STATES.values()], 0) | dict(self.exceptions["state"].value_counts().rows())


def money_of(amounts: Iterable[tuple[str, Decimal | str | None]]) -> list[dict[str, str]]:
    """Totals by currency, since currencies are never added together."""
    sums: dict[str, Decimal] = defaultdict(Decimal)
    for currency, money in amounts:
        if money not in (None, ""):
            sums[currency] += Decimal(money)
    return [{"currency": currency, "money": f"{money:f}"} for currency, money in sorted(sums.items())]


def totals_of(exceptions: pl.DataFrame) -> list[dict[str, str]]:
    return money_of(exceptions.drop_nulls("money").group_by("currency").agg(pl.sum("money")).rows())


def positions(row_ids: Iterable[str]) -> dict[str, list[int]]:
    rows = defaultdict(list)
    for source, _, row in (each.partition(":") for each in row_ids):
        rows[source].append(int(row))
    return dict(rows)
