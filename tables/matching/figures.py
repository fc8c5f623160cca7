"""What particular rows are worth and when they arose: what people need to settle them one by one."""

import polars as pl

from studio.core.content.match import MatchRules
from tables.matching.fields import Fields, named
from tables.matching.plan import Plan
from tables.matching.sources import Files, open_sources

DATE = "date|datum|fecha|posted|booked"


def with_figures(plan: Plan, rows: pl.DataFrame) -> pl.DataFrame:
    """Adds money, currency and date to a frame that has `source` and `row`."""
    fields, parts = Fields(plan.rules, plan.sources), []
    for source, frame in plan.frames.items():
        mine = rows.filter(source=source)
        dates = _dates(plan, fields, source) if mine.height else None
        money = frame["money"].gather(mine["row"]) if source in plan.priced else pl.lit(None, plan.money_type)
        currency = frame["currency"].gather(mine["row"]) if source in plan.currencies else pl.lit("")
        day = pl.lit(None, pl.Date) if dates is None else dates.gather(mine["row"]).cast(pl.Date)
        parts.append(mine.with_columns(money=money, currency=currency, date=day))
    return pl.concat(parts)


def figures_of(rules: MatchRules, files: Files, rows: pl.DataFrame) -> pl.DataFrame:
    """For matched rows, whose figures a result does not keep."""
    return with_figures(Plan(rules, open_sources({name: files[name] for name in rules.sources})), rows)


def _dates(plan: Plan, fields: Fields, source: str) -> pl.Series | None:
    """The date that the rules compare, or else the source's most plainly named one."""
    compared = [each.field for each in plan.compared if each.window_days is not None]
    columns = [name for part in plan.sources[source].parts for name, kind in part.types.items() if kind.is_temporal()]
    for name in [*compared, *sorted(columns, key=lambda name: (not named(name, DATE), named(name, "due")))]:
        values = fields.read(source, name)
        if values is not None and values.dtype.is_temporal():
            return values
    return None
