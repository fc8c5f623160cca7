"""From open rows to exceptions: which rows belong together, why they are open, and what is at stake."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from hashlib import blake2b

import numpy as np
import polars as pl

from tables.matching import stakes
from tables.matching.candidates import Leads, find_leads
from tables.matching.checks import LAST, Check, as_side, side
from tables.matching.pairing import Matches
from tables.matching.plan import Plan, Pool, Step

ID_DIGITS = 12
DIFFERENCE = pl.Struct(dict.fromkeys(["field", "source", "value", "against", "expected", "difference"], pl.String))


@dataclass
class Exceptions:
    # id, reason, rule, money, currency, differences: largest money first.
    found: pl.DataFrame
    # id, source, row
    members: pl.DataFrame
    candidates: pl.DataFrame


def explain(plan: Plan, matches: Matches) -> Exceptions:
    pool = _with_ids(plan, _gather(plan, matches.left_open))
    leads = find_leads(plan, pool)
    used = set(pl.concat(rows["pass"] for rows in pool.values()).unique())
    steps = [step for step in _keyed_steps(plan) if step.number in used]
    described = [_describe(plan, step, pool, matches, leads) for step in steps + [None] * (0 in used or not used)]
    found = pl.concat(described).sort("money", "id", descending=[True, False], nulls_last=True)
    members = pl.concat(rows.select("id", pl.lit(name).alias("source"), "row") for name, rows in pool.items())
    return Exceptions(found, members, leads.candidates(found))


def _keyed_steps(plan: Plan) -> list[Step]:
    """In the order that they claim open rows: the first key, in its most forgiving form first."""
    keyed = [step for step in plan.steps if step.rule.match_on]
    keys = [set(step.rule.match_on) for step in keyed]
    return sorted(keyed, key=lambda step: (keys.index(set(step.rule.match_on)), -step.number))


def _gather(plan: Plan, pool: Pool) -> Pool:
    """Adds `pass`, whose key holds the row's exception together (0 for none), and `case`, which its rows share."""
    steps = _keyed_steps(plan)
    has_key = [pl.when(pl.all_horizontal(pl.col(step.keys).is_not_null())) for step in steps]
    number = pl.coalesce(*(has.then(step.number) for has, step in zip(has_key, steps, strict=True)), 0)
    keys = [has.then(pl.struct(step.keys).hash(step.number)) for has, step in zip(has_key, steps, strict=True)]
    return {
        name: rows.with_columns(number.alias("pass"), case=pl.coalesce(*keys, pl.struct("row").hash(100 + index)))
        for index, (name, rows) in enumerate(pool.items())
    }


def _with_ids(plan: Plan, pool: Pool) -> Pool:
    """An id is a digest of what the rules see in an exception's rows, so row order and line numbers play no part."""
    texts = []
    for name, rows in pool.items():
        seen = [column for column in sorted(plan.frames[name].columns) if column != "row"]
        text = pl.concat_str(
            pl.lit(name), *(pl.col(each).cast(pl.String).fill_null("") for each in seen), separator="\t"
        )
        texts.append(rows.select("case", "row", source=pl.lit(name), text=text))
    cases = pl.concat(texts).sort("text").group_by("case").agg(pl.col("text").str.join("\n"), pl.first("source", "row"))
    digests = b"".join([blake2b(text, digest_size=8).digest() for text in cases["text"].cast(pl.Binary).to_list()])
    digest = pl.Series(np.frombuffer(digests, ">u8").astype(np.uint64)) // 16 ** (16 - ID_DIGITS)
    cases = cases.with_columns(digest=digest, mark=pl.lit(0, pl.UInt64))
    # Rows that look the same to the rules take successive ids, in an order set by the rest of their content.
    twins = cases.filter(digest.is_duplicated())
    marked = [plan.sources[name].marked(rows) for (name,), rows in twins.partition_by("source", as_dict=True).items()]
    cases = pl.concat([cases.filter(digest.is_unique()), *marked]).sort("digest", "mark", "row")
    position = pl.int_range(pl.len(), dtype=pl.Int64)
    numbers = cases.select((pl.col("digest").cast(pl.Int64) - position).cum_max() + position).to_series()
    digits = pl.Series(numbers.to_numpy().astype(">u8").tobytes().hex(" ", 8).split(), dtype=pl.String)
    named = cases.select("case", id="ex_" + digits.str.tail(ID_DIGITS))
    return {name: rows.join(named, on="case") for name, rows in pool.items()}


def _judging(plan: Plan, step: Step) -> Step:
    """The pass whose checks an exception is said to break: the last automatic one on the same key."""
    same = [each for each in plan.steps if set(each.rule.match_on) == set(step.rule.match_on) and each.automatic]
    return same[-1] if same else step


def _side_by_side(plan: Plan, step: Step | None, pool: Pool, matches: Matches) -> pl.DataFrame:
    """One line for each exception that this pass's key holds together, with each source's rows added up."""
    mine = {name: rows.filter(pl.col("pass") == (step.number if step else 0)) for name, rows in pool.items()}
    lines = pl.concat(rows.select("id") for rows in mine.values()).unique()
    for name, rows in mine.items():
        sums = [pl.len().alias("n"), pl.col("repeat").any(), *(plan.sums(_judging(plan, step), name) if step else [])]
        one_currency = pl.col("currency").n_unique() == 1 if name in plan.currencies else pl.lit(True)
        if name in plan.priced:
            sums.append(pl.when(one_currency & (pl.col("money").count() > 0)).then(pl.sum("money")))
        if name in plan.counted:
            sums.append(pl.sum("quantity"))
        if name in plan.currencies:
            sums.append(pl.when(one_currency).then(pl.first("currency")).alias("in"))
        totals = rows.with_columns(repeat=_repeats(plan, step, name, rows, matches)).group_by("id").agg(sums)
        lines = lines.join(as_side(name, totals), left_on="id", right_on=f"{name}/id", how="left")
    return lines


def _repeats(plan: Plan, step: Step | None, source: str, rows: pl.DataFrame, matches: Matches) -> pl.Expr:
    """Whether each open row repeats a matched one: the same values, or a reference that was used just once."""
    if not rows.height:
        return pl.lit(False)
    step = step or next((each for each in plan.steps if not each.rule.match_on), None)
    if step is None:
        return pl.lit(False)
    members, frame = matches.members[source], plan.frames[source]
    seen = list(dict.fromkeys([*step.keys, *step.columns(source)]))
    if not seen:
        return pl.lit(False)
    if step.rule.match_on and not plan.repeated_keys(step, source).len():
        return pl.lit(False)
    lead = pl.col(step.keys[0] if step.rule.match_on else seen[0]).hash()
    near = frame.select(lead.is_in(rows.select(lead).to_series().implode())).to_series()
    used = members.filter(near.gather(members["row"]))
    used = frame.select(seen)[used["row"]].with_columns(used["group"])
    repeats = _among(rows, used, seen)
    if any(map(plan.identifies, step.rule.match_on)):
        repeats |= _among(rows, used.filter(pl.col("group").n_unique().over(step.keys) == 1), step.keys)
    return pl.lit(repeats)


def _among(rows: pl.DataFrame, others: pl.DataFrame, columns: list[str]) -> pl.Series:
    ours, theirs = (frame.select(pl.struct(columns).hash()).to_series() for frame in (rows, others))
    return ours.is_in(theirs.implode())


def _describe(plan: Plan, step: Step | None, pool: Pool, matches: Matches, leads: Leads) -> pl.DataFrame:
    lines = _side_by_side(plan, step, pool, matches).join(leads.causes, on="id", how="left")
    has = {name: side(name, "n").is_not_null() for name in plan.sources}
    checks = {f"#{index}": check for index, check in enumerate(_judging(plan, step).checks if step else [])}
    lines = lines.with_columns(
        complete=pl.all_horizontal(has.values()),
        **{failed: has[each.first] & has[each.other] & ~each.holds(grouped=True) for failed, each in checks.items()},
    ).with_columns(breach=pl.col("complete") & pl.any_horizontal(False, *checks))
    causes = _causes(plan, step, checks)
    lines = lines.with_columns(
        reason=pl.coalesce(pl.when(test).then(reason) for test, reason, _ in causes),
        rule=pl.coalesce(pl.when(test).then(rule) for test, _, rule in causes),
    )
    money = (
        pl.when(pl.col("reason") == "tie")
        .then(stakes.contested(plan))
        .when("breach")
        .then(stakes.breached(plan, _judging(plan, step)) if step else None)
        .otherwise(stakes.whole(plan))
    )
    return lines.join(_differences(plan, lines, checks), on="id", how="left").select(
        "id",
        "reason",
        "rule",
        money=money.round(plan.money_type.scale, mode="half_away_from_zero").cast(plan.money_type),
        currency=pl.coalesce(*(side(name, "in") for name in plan.currencies), pl.lit("")),
        differences=pl.col("differences").fill_null([]),
    )


def _causes(plan: Plan, step: Step | None, checks: dict[str, Check]) -> list[tuple[pl.Expr, pl.Expr, pl.Expr]]:
    """When each cause applies, its name and its sentence. The first that applies is the exception's."""
    complete, cause, because = pl.col("complete"), pl.col("cause"), pl.col("because")
    mismatch, duplicate = pl.lit("mismatch"), pl.lit("duplicate")
    several = pl.any_horizontal(side(name, "n") > 1 for name in plan.sources)
    repeats = pl.any_horizontal(side(name, "repeat") for name in plan.sources)
    adds_up = bool(step and _judging(plan, step).rule.group)
    key = " and ".join(f"'{field}'" for field in step.rule.match_on) if step else "values"
    absent = _listed(" or ", ((side(name, "n").is_null(), name) for name in plan.sources))
    if step:
        missing = pl.concat_str(pl.lit("No open row in "), absent, pl.lit(f" has this {key}."))
    elif all(each.rule.match_on for each in plan.steps):
        missing = pl.lit("The key is blank or was not found, so the row cannot be looked up.")
    else:
        missing = pl.concat_str(pl.lit("No match was found in "), absent, pl.lit("."))
    return [
        (cause != "conflict", cause, because),
        (pl.col("breach"), mismatch, _listed(" ", ((pl.col(name), each.sentence()) for name, each in checks.items()))),
        (repeats & ~complete, duplicate, pl.lit(f"A row with the same {key} is already matched.")),
        (cause == "conflict", pl.lit("suggested"), because),
        (complete & several & (not adds_up), duplicate, pl.lit(f"Several rows share this {key} and do not pair off.")),
        (complete, mismatch, pl.lit(f"The rows with this {key} differ in currency or in another reference.")),
        (pl.lit(True), pl.lit("missing"), missing),
    ]


def _listed(separator: str, texts: Iterable[tuple[pl.Expr, str]]) -> pl.Expr:
    chosen = (pl.when(test).then(pl.lit(text)) for test, text in texts)
    return pl.concat_str(pl.lit(None, pl.String), *chosen, separator=separator, ignore_nulls=True)


def _differences(plan: Plan, lines: pl.DataFrame, checks: dict[str, Check]) -> pl.DataFrame:
    """For each exception that fails a check, the values that fail, in the order of the checks."""
    found = [pl.DataFrame(schema={"id": pl.String, "differences": DIFFERENCE})]
    for failed, check in checks.items():
        if lines[failed].any():
            found.append(lines.filter(failed).select("id", differences=_difference(plan, check)))
    return pl.concat(found).group_by("id").agg("differences")


def _difference(plan: Plan, check: Check) -> pl.Expr:
    def text(value: pl.Expr) -> pl.Expr:
        return (value.cast(plan.money_type) if check.rule.per else value).cast(pl.String)

    def worst(of: Callable[[str], pl.Expr]) -> pl.Expr:
        """Of a group's first and last value, the one that fails."""
        return text(of("") if check.kind == "number" else pl.when(check.holds()).then(of(LAST)).otherwise(of("")))

    value, expected = worst(check.value), worst(check.expected)
    difference = worst(check.difference) if check.kind in ("number", "date") else pl.lit(None, pl.String)
    if check.kind != "number":
        stray = pl.when(check.holds()).then(check.stray()).struct
        value, expected = stray.field("value").fill_null(value), stray.field("expected").fill_null(expected)
        difference = pl.when(stray.field("value").is_null()).then(difference)
    return pl.struct(
        field=pl.lit(check.rule.field),
        source=pl.lit(check.other),
        value=value,
        against=pl.lit(check.first),
        expected=expected,
        difference=difference,
    )
