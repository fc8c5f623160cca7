"""What an open row might go with: ties, suggestions and near misses, best first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import polars as pl
from rapidfuzz import process

from tables.matching import graph, names
from tables.matching.checks import Check, side
from tables.matching.plan import Plan, Pool, Step
from tables.matching.search import Array, Side

MOST = 5
NEAR_MISSES = 3
# A near miss in amount is within this share of it.
NEAR = 0.1
# Up to this many pairs, every open name is compared with every other; beyond it, with its alphabetical neighbours.
ALL_NAMES = 2_000_000
# Below this score, a near miss is not worth showing.
FAINT = 35
CAUSES = pl.Schema({"id": pl.String, "cause": pl.String, "because": pl.String})
# `of` is the candidate's own exception. With `whole`, the candidate is all of that exception's rows in the source.
LEADS = pl.Schema(
    {"id": pl.String, "source": pl.String, "row": pl.UInt32, "of": pl.String, "score": pl.Float64, "whole": pl.Boolean}
)


@dataclass
class Leads:
    plan: Plan
    pool: Pool
    causes: pl.DataFrame
    passing: pl.DataFrame

    def candidates(self, exceptions: pl.DataFrame) -> pl.DataFrame:
        by_name = any(step.names_alone for step in self.plan.steps)
        lost = exceptions.filter(pl.col("reason").is_in(["missing", "suggested"] if by_name else ["missing"]))["id"]
        near = self._best(pl.concat([LEADS.to_frame(), *_near_misses(self.plan, self.pool, lost)]), NEAR_MISSES)
        # A tie inside one exception lists the side that offers the choice, not both sides.
        inside = self.passing.filter(pl.col("id") == pl.col("of"))
        order = pl.col("source").replace_strict({name: n for n, name in enumerate(self.pool)}, return_dtype=pl.Int8)
        sides = (
            inside.group_by("id", "source").agg(pl.col("row").n_unique()).sort("row", order).unique("id", keep="last")
        )
        offered = inside.join(sides, on=["id", "source"], how="semi")
        return self._best(pl.concat([offered, self.passing.filter(pl.col("id") != pl.col("of")), near]), MOST)

    def _best(self, leads: pl.DataFrame, most: int) -> pl.DataFrame:
        if not leads.height:
            return leads
        marked = pl.concat(
            self.plan.sources[name].marked(rows, ["id", "of", "score"])
            for (name,), rows in leads.partition_by("source", as_dict=True).items()
        )
        ranked = marked.sort("id", -pl.col("score"), "of", "source", "whole", "mark", "row")
        which = pl.struct("id", "of", "source", pl.when(~pl.col("whole")).then("row"))
        return ranked.filter(which.is_first_distinct()).filter(pl.int_range(pl.len()).over("id") < most).drop("mark")


def find_leads(plan: Plan, pool: Pool) -> Leads:
    """Tries every pass on the rows that are left. Whatever still passes was a tie, or may only be suggested."""
    causes, leads = [CAUSES.to_frame()], [LEADS.to_frame()]
    for step in plan.steps if all(rows.height for rows in pool.values()) else []:
        keyed = {name: plan.keyed(step, rows) for name, rows in pool.items()}
        lots = graph.lots(plan, step, keyed)
        linked = graph.link(plan, step, lots, step.checks + step.references)
        if not step.references and not linked.links[plan.others[0]].height and not linked.crowded[plan.first].any():
            continue
        owners = {
            name: frame.select(row="rows")
            .with_row_index("lot")
            .explode("row")
            .join(pool[name].select("row", "id"), on="row")
            for name, frame in lots.items()
        }
        number = f"pass {step.number}"
        if step.automatic:
            settled, rivals = linked.settled(), _linked(linked)
            for name in lots:
                rivals[name][settled[name].to_numpy()] = False
            found = [
                (linked.crowded, "tie", f"Too many rows are alike under {number} to choose: add a key or a check."),
                (rivals, "tie", f"More than one row fits under {number}, so a person has to choose."),
                (_linked(linked), "suggested", f"The rows fit under {number}, once others had been matched."),
            ]
        else:
            why = "similar names alone never match" if step.names_alone else "that pass only suggests"
            found = [(_linked(linked), "suggested", f"The rows fit under {number}, but {why}.")]
        leads += _leads(step, linked, owners)
        if step.references:
            # A row that has a partner without a conflict needs no weaker suggestion.
            weaker, free = graph.link(plan, step, lots, step.checks), _linked(linked)
            for other, links in weaker.links.items():
                weaker.links[other] = links.filter(~free[plan.first][links["a"]] & ~free[other][links["b"]])
            fields = " or ".join(dict.fromkeys(f"'{check.rule.field}'" for check in step.references))
            found.append((_linked(weaker), "conflict", f"The rows fit under {number}, but conflict in {fields}."))
            leads += _leads(step, weaker, owners)
        for chosen, cause, because in found:
            for name, rows in owners.items():
                ids = rows.filter(chosen[name][rows["lot"].to_numpy()]).select("id")
                causes.append(ids.with_columns(cause=pl.lit(cause), because=pl.lit(because)))
    ranked = pl.concat(causes).sort(pl.col("cause") != "tie", pl.col("cause") == "conflict", maintain_order=True)
    return Leads(plan, pool, ranked.unique("id", keep="first"), pl.concat(leads))


def _linked(linked: graph.Graph) -> dict[str, Array]:
    """For each source, whether each lot has a link."""
    found = {name: np.zeros(lots.height, bool) for name, lots in linked.lots.items()}
    for other, links in linked.links.items():
        found[linked.first][links["a"].to_numpy()] = True
        found[other][links["b"].to_numpy()] = True
    return found


def _leads(step: Step, linked: graph.Graph, owners: Pool) -> Iterator[pl.DataFrame]:
    for other, links in linked.links.items():
        if not links.height:
            continue
        sides = Side(linked.first, linked.lots[linked.first]), Side(other, linked.lots[other])
        scored = _scored(links, *sides, step.checks, [check.columns[0] for check in step.references])
        for (ours, mine), (theirs, yours) in permutations([(linked.first, "a"), (other, "b")]):
            ranked = scored.with_columns(linked.lots[theirs]["mark"].gather(scored[yours])).sort(
                -pl.col("score"), "mark"
            )
            best = ranked.filter(pl.int_range(pl.len()).over(mine) < MOST)
            if step.rule.group:
                few = owners[theirs].unique(["lot", "id"]).sort("id").filter(pl.int_range(pl.len()).over("lot") < MOST)
            else:
                heads = linked.lots[theirs].select(row=pl.col("rows").list.head(MOST)).explode("row")
                few = owners[theirs].join(heads, on="row", how="semi")
            yield (
                best.join(owners[ours].select("lot", "id").unique(), left_on=mine, right_on="lot")
                .join(few.rename({"id": "of"}), left_on=yours, right_on="lot")
                .with_columns(source=pl.lit(theirs), whole=step.rule.group)
                .select(LEADS.names())
            )


def _scored(pairs: pl.DataFrame, a: Side, b: Side, checks: Sequence[Check], texts: Sequence[str]) -> pl.DataFrame:
    """Adds a score from 0 to 100: how close the pair is, on average, in the checks and in the columns of `texts`."""
    mine = {check.columns[0]: check for check in checks if {check.first, check.other} == {a.source, b.source}}
    closeness = [_closeness(check).fill_null(0) for check in mine.values()]
    texts = [name for name in dict.fromkeys(texts) if name in a.frame.columns and name in b.frame.columns]
    closeness += [names.similarity(side(a.source, name), side(b.source, name)) for name in texts]
    columns = list({*texts, *(name for check in mine.values() for name in check.columns)})
    if not columns:
        return pairs.with_columns(score=100.0)
    both = pairs.hstack(a.take(pairs["a"], columns)).hstack(b.take(pairs["b"], columns))
    return both.select(*pairs.columns, score=pl.mean_horizontal(closeness).fill_null(100).round(1))


def _closeness(check: Check) -> pl.Expr:
    value, expected = check.value(), check.expected()
    if check.kind == "name":
        return names.rank(expected, value)
    if check.kind == "date":
        return 100 / (1 + check.difference().abs() / 30)
    if check.kind == "number":
        size = pl.max_horizontal(value.abs(), expected.abs()).cast(pl.Float64)
        apart = check.difference().abs().cast(pl.Float64) / size
        return 100 * (1 - apart.fill_nan(0)).clip(0)
    return (value == expected) * 100.0


def _near_misses(plan: Plan, pool: Pool, lost: pl.Series) -> Iterator[pl.DataFrame]:
    """For rows with no partner: open rows with a name like theirs, or with about the same amount."""
    checks = [check for step in plan.steps for check in step.checks]
    keys = [
        key for step in plan.steps for key in step.keys if key != "currency" and plan.identifies(key.split(":", 1)[1])
    ]
    rows = {name: frame.filter(pl.col("id").is_in(lost.implode())) for name, frame in pool.items()}
    for ours, theirs in permutations(pool, 2):
        a, b = rows[ours].join(pool[theirs], on="id", how="anti"), rows[theirs].join(pool[ours], on="id", how="anti")
        if not a.height or not b.height:
            continue
        # Neighbours are picked by position, which must not depend on the order of the file.
        b = plan.sources[theirs].marked(b, ["id"]).sort("id", "mark", "row")
        name = next((c for c in checks if c.kind == "name" and {c.first, c.other} == {ours, theirs}), None)
        found = [_by_name(a[name.columns[0]], b[name.columns[0]])] if name else []
        found += [_by_amount(a, b)] if {ours, theirs} <= set(plan.priced) and not _names_only(plan) else []
        if not found:
            continue
        pairs = pl.concat(found).unique()
        if {ours, theirs} <= set(plan.currencies):
            pairs = pairs.filter(a["currency"].gather(pairs["a"]) == b["currency"].gather(pairs["b"]))
        scored = _scored(pairs, Side(ours, a), Side(theirs, b), checks, keys)
        scored = scored.filter(pl.col("score") >= FAINT)
        partners = b.select("row", of="id")[scored["b"]]
        yield partners.with_columns(
            a["id"].gather(scored["a"]), scored["score"], source=pl.lit(theirs), whole=False
        ).select(LEADS.names())


def _names_only(plan: Plan) -> bool:
    return all(step.names_alone for step in plan.steps)


def _neighbours(ours: pl.Series, theirs: pl.Series) -> pl.DataFrame:
    """Each value with the nearest few on either side of it."""
    a = ours.to_frame("ours").with_row_index("a").drop_nulls()
    b = theirs.to_frame("theirs").with_row_index("b").drop_nulls().sort("theirs", "b")
    at = b["theirs"].search_sorted(a["ours"]).cast(pl.Int64)
    around = a.with_columns(at=pl.int_ranges(at - 2, at + NEAR_MISSES)).explode("at")
    around = around.filter(pl.col("at").is_between(0, b.height - 1))
    return around.hstack(b[around["at"]])


def _by_amount(a: pl.DataFrame, b: pl.DataFrame) -> pl.DataFrame:
    # Without the sign, since a flipped sign is a common slip.
    around = _neighbours(a["money"].cast(pl.Float64).abs(), b["money"].cast(pl.Float64).abs())
    return around.filter((pl.col("ours") - pl.col("theirs")).abs() <= pl.col("ours") * NEAR).select("a", "b")


def _by_name(ours: pl.Series, theirs: pl.Series) -> pl.DataFrame:
    if len(ours) * len(theirs) > ALL_NAMES:
        found = _neighbours(*(pl.select(names.words(pl.lit(each))).to_series() for each in (ours, theirs)))
        return found.select("a", "b")
    scores = names.resemblance(names.spellings(ours), names.spellings(theirs), process.cdist)
    best = np.argsort(-scores, axis=1, kind="stable")[:, :NEAR_MISSES]
    return pl.DataFrame({"a": np.repeat(np.arange(len(ours)), best.shape[1]), "b": best.ravel()}).cast(pl.UInt32)
