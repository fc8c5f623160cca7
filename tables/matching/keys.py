"""Tidying keys, and finding one inside a narrative."""

import polars as pl

from documents.readers.numbers import holds_all
from studio.core.content.match import CleanUp

# INV-0042 and 1,100.50 are each one word, so that 42 and 100 are not found in them.
WORD = r"[\p{L}\p{N}]+(?:(?:[-._]|,\d)[\p{L}\p{N}]+)*"
MOST_WORDS = 5
# Stand-ins for a missing key, and a long number of which a spreadsheet has kept only the first digits.
NO_KEY = r"^(?:[-–—?.*]+|#?[Nn]/[Aa]|NULL|null|NaN|nan|None|\\N|[0-9][.,][0-9]+E\+[0-9]+)$"


def usable(keys: pl.Series) -> pl.Series:
    if keys.dtype != pl.String:
        return keys
    if (unusable := keys.str.contains(NO_KEY)).any():
        keys = keys.set(unusable.fill_null(False), None)
    # A program that reads a column with gaps as numbers saves 731 as 731.0.
    return keys.str.strip_suffix(".0") if holds_all(keys, r"^[0-9]+\.0$") else keys


def tidy(key: pl.Expr, clean: CleanUp) -> pl.Expr:
    key = key.cast(pl.String)
    if "case" in clean.ignore:
        key = key.str.to_lowercase()
    if clean.prefixes:
        longest_first = sorted(clean.prefixes, key=len, reverse=True)
        key = key.str.replace(rf"(?i)^(?:{'|'.join(map(pl.escape_regex, longest_first))})[\W_]*", "")
    if "letters" in clean.ignore:
        key = key.str.replace_all(r"\p{L}", "").str.replace_all(r"^\W+|\W+$", "")
    if "punctuation" in clean.ignore:
        key = key.str.replace_all(r"[\W_]", "")
    if "leading_zeros" in clean.ignore:
        key = key.str.replace_all(r"(^|\D)0+(\d)", "${1}${2}")
    return pl.when(key != "").then(key)


def split(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.String).str.to_lowercase().str.extract_all(WORD)


def as_phrase(key: pl.Expr, clean: CleanUp) -> pl.Expr:
    """A key in the form that `find_inside` finds it."""
    return tidy(split(key).list.join(" "), clean)


def find_inside(narratives: pl.Series, keys: pl.Series, clean: CleanUp) -> pl.Series:
    """The key that each narrative holds as whole words. One that holds several different keys has none."""
    known = keys.to_frame("key").select(key=as_phrase(pl.first(), clean), words=split(pl.first()))
    longest, runs_of_numbers = known.select(
        longest=pl.col("words").list.len().max(), runs=pl.col("words").list.join(" ").str.contains(r"\d \d").any()
    ).row(0)
    words = narratives.to_frame("word").select(split(pl.first())).with_row_index("at").lazy().explode("word")
    found = []
    for length in range(1, min((longest or 0) + 1, MOST_WORDS) + 1):
        phrase = pl.concat_str([pl.col("word").shift(-step) for step in range(length)], separator=" ")
        phrases = words.with_columns(key=phrase).filter(pl.col("at") == pl.col("at").shift(1 - length))
        if not runs_of_numbers:
            phrases = phrases.filter(~pl.col("key").str.contains(r"\d \d"))
        found.append(phrases.select("at", tidy(pl.col("key"), clean)).join(known.lazy(), on="key", how="semi"))
    single = pl.concat(found).unique().unique("at", keep="none").collect()
    return pl.repeat(None, len(narratives), dtype=pl.String, eager=True).scatter(single["at"], single["key"])
