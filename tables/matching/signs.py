"""Amounts that are written without a sign, beside a column that marks each as a debit or a credit."""

import polars as pl

from studio.core.content.match import Derived

# Each debit mark with its credit mark. A is left out: it is Af, a debit, and also Avere and Abono, credits.
PAIRS = (
    "d/c dr/cr db/cr dbit/crdt deb/cred debit/credit débit/crédit debet/kredit d/k s/h soll/haben af/bij debe/haber "
    "cargo/abono debito/credito débito/crédito dare/avere wn/ma borç/alacak withdrawal/deposit out/in -/+ "
    "дебет/кредит 借/贷 借方/貸方 支出/收入 出金/入金 출금/입금"
)
SIGNS = {mark: sign for pair in PAIRS.split() for mark, sign in zip(pair.split("/"), (-1, 1), strict=True)}


def _plain(marks: pl.Series) -> pl.Series:
    return marks.cast(pl.String).str.strip_chars(" .").str.to_lowercase()


def usual_signs(marks: pl.Series) -> pl.Series:
    """-1 for a debit, 1 for a credit, and blank for anything else."""
    return _plain(marks).replace_strict(SIGNS, default=None, return_dtype=pl.Int8)


def has_own_signs(amounts: pl.Series, signs: pl.Series) -> bool:
    """A reversal is negative here and there. If all of one side is, the column needs no marks."""
    sides = (amounts.filter((signs == sign) & (amounts != 0)) for sign in (-1, 1))
    return any(len(side) and (side < 0).all() for side in sides)


def unmarked(amounts: pl.Series, signs: pl.Series) -> pl.Series:
    return signs.is_null() & (amounts != 0).fill_null(False)


def signed(derived: Derived, amounts: pl.Series, marks: pl.Series) -> pl.Series:
    amount, mark = derived.of
    if derived.negative:
        is_listed = _plain(marks).is_in(_plain(pl.Series(derived.negative)).implode())
        signs = 1 - 2 * is_listed.fill_null(False).cast(pl.Int8)
    else:
        signs = usual_signs(marks)
    if len(unknown := marks.filter(unmarked(amounts, signs))):
        found = "a blank" if unknown[0] is None else f"'{unknown[0]}'"
        raise ValueError(
            f"'{mark}' holds {found}, which is not a known mark for a debit or a credit. "
            f"List the marks that make '{derived.name}' negative."
        )
    if has_own_signs(amounts, signs):
        raise ValueError(f"'{amount}' already has signs: use it as it is, without taking them from '{mark}'.")
    return pl.select(pl.when(signs < 0).then(-pl.lit(amounts)).otherwise(amounts)).to_series()
