"""Which suggestions can be confirmed together, without anyone having to choose."""

from collections.abc import Sequence

import polars as pl

from runs.exceptions.standing import Standing


def clear_suggestions(standing: Standing, ids: Sequence[str]) -> pl.DataFrame:
    """The rows of each such match that involves one of the exceptions, with its first exception as `pair`.

    A suggestion is clear if it holds every source itself, or if two exceptions are each other's one best candidate.
    """
    leads = standing.result.leads()
    best = leads.filter(pl.col("score") == pl.col("score").max().over("id")).select("id", "of").unique()
    best = best.filter(pl.col("id").is_unique())
    suggested = standing.where(reason="suggested", state="open").select("id")
    best = best.join(suggested, on="id", how="semi")
    mutual = best.join(best, left_on=["id", "of"], right_on=["of", "id"], how="semi")
    rows = standing.rows.join(mutual.select("id", pair=pl.min_horizontal("id", "of")), on="id")
    # Several rows of a source belong together only where the pass added them up.
    rows = rows.with_columns(summed=pl.col("id").is_in(leads.filter("whole")["id"].implode()))
    is_clear = (
        pl.col("id").is_in(list(ids)).any()
        & (pl.col("state") == "open").all()
        & (pl.col("source").n_unique() == len(standing.sources))
        & ((pl.len() == len(standing.sources)) | pl.col("summed").all())
    )
    return rows.filter(is_clear.over("pair")).sort("pair", "row")
