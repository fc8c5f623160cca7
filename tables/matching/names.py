"""How alike two names are, and whether two references conflict."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz import fuzz, process

from tables.matching.fields import REFERENCE, named


def words(text: pl.Expr) -> pl.Expr:
    """Lower case, without accents or punctuation. Blank if nothing is left."""
    bare = text.cast(pl.String).str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[\u0300-\u036f.'’]", "")
    spaced = bare.str.replace_all(r"[^\w]+", " ").str.strip_chars()
    return pl.when(spaced != "").then(spaced)


def spellings(text: pl.Series) -> tuple[list[str], list[str]]:
    """Each name's words as written, and in alphabetical order."""
    names = text.to_frame("text")
    distinct = names.unique().with_columns(written=words(pl.first()).fill_null(""))
    distinct = distinct.with_columns(ordered=pl.col("written").str.split(" ").list.sort().list.join(" "))
    found = names.join(distinct, on="text", how="left", nulls_equal=True, maintain_order="left")
    return found["written"].to_list(), found["ordered"].to_list()


def alike(left: Sequence[list[str]], right: Sequence[list[str]], compare: Callable[..., Any], **options: Any) -> Any:
    """The better score of the two spellings, so that word order does not count."""
    written, ordered = (compare(a, b, scorer=fuzz.ratio, **options) for a, b in zip(left, right, strict=True))
    return np.maximum(written, ordered)


def resemblance(left: Sequence[list[str]], right: Sequence[list[str]], compare: Callable[..., Any]) -> Any:
    """For ranking candidates, where "Acme" should find "Acme Holdings". Too generous to match on."""
    return 0.8 * compare(left[0], right[0], scorer=fuzz.token_set_ratio) + 0.2 * alike(left, right, compare)


def _pairwise(left: pl.Expr, right: pl.Expr, score: Callable[..., NDArray[Any]]) -> pl.Expr:
    def scores(columns: Sequence[pl.Series]) -> pl.Series:
        # The same few names come up again and again, so each pair is scored once.
        pairs = pl.DataFrame({"a": columns[0], "b": columns[1]}).with_columns(pair=pl.struct("a", "b").hash())
        distinct = pairs.unique("pair")
        a, b = spellings(distinct["a"]), spellings(distinct["b"])
        filled = np.fromiter((bool(x and y) for x, y in zip(a[0], b[0], strict=True)), bool, distinct.height)
        found = pl.Series(np.where(filled, score(a, b, process.cpdist), np.nan), dtype=pl.Float64).fill_nan(None)
        scored = distinct.select("pair", score=found.round(4))
        return pairs.select("pair").join(scored, on="pair", how="left", maintain_order="left")["score"]

    return pl.map_batches([left, right], scores, return_dtype=pl.Float64)


def similarity(left: pl.Expr, right: pl.Expr) -> pl.Expr:
    return _pairwise(left, right, alike)


def rank(left: pl.Expr, right: pl.Expr) -> pl.Expr:
    return _pairwise(left, right, resemblance)


def is_reference(field: str) -> bool:
    return named(field, REFERENCE)


def same_series(left: pl.Expr, right: pl.Expr) -> pl.Expr:
    """Two numbers of one series, as 5551 and 8882 or INV-07 and INV-08 are, and B1 and L1 are not."""
    a, b = (each.str.replace_all("[0-9]", "9") for each in (left, right))
    return ((left != right) & (a == b)).fill_null(False)


def conflict(left: pl.Expr, right: pl.Expr, words_too: bool) -> pl.Expr:
    """Two references conflict unless one holds the other, as `PAYMENT INV 42` holds `INV-0042`.

    Text without a number ("Deposit") is a description, not a reference. With `words_too`, two single words conflict.
    """
    texts = [each.cast(pl.String).str.to_lowercase() for each in (left, right)]
    a, b = (text.str.replace_all(r"(^|\D)0+(\d)", "${1}${2}").str.extract_all(r"\d+|\p{L}+") for text in texts)
    shared = a.list.set_intersection(b).list.len()
    inside = (shared == a.list.n_unique()) | (shared == b.list.n_unique())
    # The order of the numbers counts: 1-2 is not 2-1.
    runs = [pl.format(" {} ", each.list.filter(pl.element().str.contains(r"\d")).list.join(" ")) for each in (a, b)]
    inside &= runs[0].str.contains(runs[1], literal=True) | runs[1].str.contains(runs[0], literal=True)
    inside |= pl.any_horizontal(run == "  " for run in runs) & (shared == pl.min_horizontal(a.list.len(), b.list.len()))
    squeezed = [text.str.replace_all(r"\W", "") for text in texts]
    references = pl.all_horizontal(text.str.contains(r"\d") for text in texts)
    if words_too:
        references |= pl.all_horizontal(text.str.contains(r"^[\p{L}-]+$") for text in texts)
    return (references & ~inside & (squeezed[0] != squeezed[1])).fill_null(False)
