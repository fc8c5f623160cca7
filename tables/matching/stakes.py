"""Money at stake and money tolerated, as expressions over a frame with the sources side by side."""

import polars as pl

from tables.matching.checks import Check, side
from tables.matching.fields import PRICE, named
from tables.matching.numbers import share, wide
from tables.matching.plan import Plan, Step

NOTHING = wide(pl.lit(None))


def tolerated(plan: Plan, step: Step) -> pl.Expr:
    """The largest difference in money that a matched group was allowed."""
    allowed = [check.excess() for check in step.checks if _is_money(plan, check) and not check.exact]
    return pl.max_horizontal(*(each.cast(plan.money_type) for each in allowed), pl.lit(0, plan.money_type))


def worth(plan: Plan, source: str) -> pl.Expr:
    """What a source's rows are worth. Receipts have no money of their own, so they are priced from another source."""
    if source in plan.priced:
        return wide(side(source, "money")).abs()
    return _priced(plan, side(source, "quantity")).abs() if source in plan.counted else NOTHING


def whole(plan: Plan) -> pl.Expr:
    return pl.coalesce(worth(plan, source) for source in plan.sources)


def contested(plan: Plan) -> pl.Expr:
    """In a tie, only as much as could be matched."""
    return pl.min_horizontal(worth(plan, source) for source in plan.sources)


def breached(plan: Plan, step: Step) -> pl.Expr:
    """What the failed checks are worth. A wrong date or name puts the whole amount in doubt."""
    prices, quantities, amounts = [NOTHING], [NOTHING], [NOTHING]
    for check in step.checks:
        failed = pl.when(~check.holds(grouped=True))
        if _is_money(plan, check):
            (prices if check.rule.per else amounts).append(failed.then(wide(check.excess()).fill_null(whole(plan))))
        elif check.kind != "number":
            amounts.append(failed.then(whole(plan)))
        elif check.rule.field == plan.quantity:
            quantities.append(failed.then(_priced(plan, check.excess()).abs().fill_null(whole(plan))))
        elif named(check.rule.field, PRICE) and check.other in plan.counted:
            prices.append(failed.then((wide(check.excess()) * wide(side(check.other, "quantity"))).abs()))
        else:
            amounts.append(failed.then(wide(check.excess()).fill_null(whole(plan))))
    price, quantity = pl.max_horizontal(prices), pl.max_horizontal(quantities)
    # Too many units and too high a price are two separate losses; a difference in the amount already holds both.
    return pl.max_horizontal(pl.coalesce(price + quantity, price, quantity), *amounts).fill_null(whole(plan))


def _is_money(plan: Plan, check: Check) -> bool:
    return check.kind == "number" and check.rule.field == plan.money


def _priced(plan: Plan, quantity: pl.Expr) -> pl.Expr:
    """A quantity at the agreed price: that of the source which prices are checked against, if there is one."""
    agreed = [check.first for step in plan.steps for check in step.checks if check.rule.per]
    sources = [name for name in (*agreed, *plan.sources) if name in plan.priced and name in plan.counted]
    return pl.coalesce(*(share(side(name, "money"), quantity, side(name, "quantity")) for name in sources), NOTHING)
