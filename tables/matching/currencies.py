"""Each row's currency: from a column for it, or else from how the amounts are written or headed."""

import re

import polars as pl

from tables.matching.fields import MONEY, Fields, Values, named
from tables.matching.sources import Part
from tables.matching.threads import for_each

CURRENCY = "currency|ccy|curr|cur|währung|waehrung|devise|moneda|moeda|divisa|valuta|waluta|waers|munt|měna"
# Such a column is about another amount than the one that was booked.
FOREIGN = "original|orig|foreign|fx|instructed"
# The currencies that a sign can stand for, the likeliest first.
SIGNS = {
    "$": "USD CAD AUD NZD SGD HKD MXN CLP COP ARS BRL TWD",
    "£": "GBP EGP",
    "¥": "JPY CNY",
    "KR": "SEK NOK DKK ISK",
    **dict.fromkeys(["€", "EURO"], "EUR"),
    **dict.fromkeys(["FR", "SFR"], "CHF"),
    **dict.fromkeys(["₹", "RS"], "INR"),
    **{"US$": "USD", "A$": "AUD", "C$": "CAD", "R$": "BRL", "ZŁ": "PLN", "KČ": "CZK", "FT": "HUF", "LEI": "RON"},
    **{"₩": "KRW", "円": "JPY", "元": "CNY", "RMB": "CNY", "₺": "TRY", "TL": "TRY", "₽": "RUB", "R": "ZAR"},
}
CODES = {code for codes in SIGNS.values() for code in codes.split()}
CODES |= {"AED", "SAR", "ILS", "THB", "MYR", "IDR", "PHP", "VND", "NGN", "KES", "KWD", "UAH", "BGN"}
SAMPLE = 50


def find_currencies(fields: Fields, money: str | None) -> Values:
    chosen = fields.rules.currency
    if chosen and not fields.get(chosen):
        fields.require(chosen, fields.sources)
    columns = fields.get(chosen) if chosen else fields.by_name(CURRENCY, "text", unless=FOREIGN)
    stated = {name: values.cast(pl.String).str.to_uppercase().fill_null("") for name, values in columns.items()}
    silent = [name for name in fields.sources if name not in stated and not chosen]
    shown = for_each(silent, lambda name: _implied(fields, name, money))
    implied = {name: values for name, values in shown.items() if values is not None}
    found = _as_codes(stated | implied)
    # What is only implied keeps currencies apart, and otherwise changes nothing.
    if implied and (len(found) < 2 or len(_used(found) - {""}) < 2):
        return {name: found[name] for name in stated}
    return {name: found[name] for name in fields.sources if name in found}


def _used(currencies: Values) -> set[str]:
    return {each for values in currencies.values() for each in values.unique()}


def _as_codes(currencies: Values) -> Values:
    used = _used(currencies)
    meanings = {sign: SIGNS[sign].split() for sign in used & SIGNS.keys()}
    codes = {sign: next((code for code in each if code in used), each[0]) for sign, each in meanings.items()}
    return {name: values.replace(codes) for name, values in currencies.items()} if codes else currencies


def _implied(fields: Fields, source: str, money: str | None) -> pl.Series | None:
    """Nothing unless each of the source's files shows its currency."""
    pieces = []
    for part in fields.sources[source].parts:
        columns = fields.columns_behind(source, part, money) if money else [c for c in part.types if named(c, MONEY)]
        units = {unit for column in columns if (unit := _unit(part, column))}
        if len(units) == 1 or not part.height:
            pieces.append(pl.repeat(next(iter(units), ""), part.height, dtype=pl.String, eager=True))
        elif codes := _column_of_codes(part):
            pieces.append(part.read(codes).fill_null(""))
        else:
            return None
    return pl.concat(pieces, rechunk=True)


def _unit(part: Part, column: str) -> str | None:
    if (written := part.traits.units.get(column, "%")) != "%":
        return written.upper()
    return next((word for word in re.findall(r"[A-Z]{0,2}[$€£¥₹]|[A-Z]+", column) if _is_currency(word)), None)


def _is_currency(word: str) -> bool:
    return word in CODES or (word in SIGNS and not word.isalpha())


def _column_of_codes(part: Part) -> str | None:
    head = part.frame.select(pl.col(pl.String)).head(SAMPLE).collect(engine="in-memory").to_dict(as_series=False)
    found = [
        name
        for name, cells in head.items()
        if cells and all(cell and _is_currency(cell) for cell in cells) and not named(name, FOREIGN)
    ]
    return found[0] if len(found) == 1 else None
