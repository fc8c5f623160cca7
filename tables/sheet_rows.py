"""The rows of a worksheet as XML, a column at a time. XlsxWriter, cell by cell, takes ten times as long."""

from collections.abc import Callable, Sequence
from datetime import date, datetime

import polars as pl
from xlsxwriter.utility import xl_col_to_name

# Excel counts in UTF-16, where an emoji takes two.
CELL_CHARACTERS = 32_767
# A spreadsheet keeps 15 digits of a number, and its calendar is wrong before March 1900.
EXACT_DIGITS = 15
FIRST_DAY = date(1900, 3, 1)
DAY_ZERO = datetime.fromisoformat("1899-12-30")
# XML cannot carry these, so a workbook spells them `_x0001_`.
UNWRITABLE = [*range(9), *range(11, 32), 0xFFFE, 0xFFFF]
ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", **{chr(code): f"_x{code:04X}_" for code in UNWRITABLE}}
# The number of the workbook's style for a number format.
Style = Callable[[str], int]


def row_xml(kinds: Sequence[pl.DataType], style: Style) -> pl.Expr:
    """Over a frame with columns of these kinds, and then `line`: each row's number in the sheet, as text."""
    line = pl.col("line")
    cells = [
        pl.format(f'<c r="{xl_col_to_name(index)}{{}}" {{}}</c>', line, _cell(pl.nth(index), kind, style))
        for index, kind in enumerate(kinds)
    ]
    return pl.concat_str(pl.format('<row r="{}">', line), *cells, pl.lit("</row>"), ignore_nulls=True)


def _cell(value: pl.Expr, kind: pl.DataType, style: Style) -> pl.Expr:
    """What follows a cell's address. Null for a blank, which is left out."""
    written = value.cast(pl.String)
    as_text = f's="{style("@")}" t="inlineStr"><is><t xml:space="preserve">{{}}</t></is>'
    if kind.is_integer() or kind.is_decimal():
        places = kind.scale if isinstance(kind, pl.Decimal) else 0
        digits = written.str.strip_chars_end("0") if places else written
        fits = digits.str.replace(".", "", literal=True).str.strip_chars_start("-0").str.len_bytes() <= EXACT_DIGITS
        number, shown = written, f"#,##0.{'0' * places}" if places else "0"
    elif kind == pl.Date:
        fits, number, shown = value >= FIRST_DAY, (value - DAY_ZERO.date()).dt.total_days(), "yyyy-mm-dd"
    elif kind == pl.Datetime:
        value = value.dt.replace_time_zone(None).dt.cast_time_unit("us")
        fits, number = value.dt.date() >= FIRST_DAY, (value - DAY_ZERO).dt.total_days(fractional=True)
        written, shown = pl.when(~fits).then(value).dt.to_string("%Y-%m-%dT%H:%M:%S%.f"), "yyyy-mm-dd hh:mm:ss"
    elif kind.is_float():
        fits, number, shown = value.is_finite(), written, "General"
    elif kind == pl.Boolean:
        return pl.format('t="b"><v>{}</v>', value.cast(pl.UInt8))
    else:
        return pl.format(as_text, _escaped(_shortened(written)))
    as_number = pl.format(f's="{style(shown)}"><v>{{}}</v>', number)
    return pl.when(fits).then(as_number).otherwise(pl.format(as_text, pl.when(~fits).then(written)))


def _shortened(text: pl.Expr) -> pl.Expr:
    def cut(long: str) -> str:
        return long.encode("utf-16-le")[: 2 * CELL_CHARACTERS].decode("utf-16-le", "ignore")

    return pl.when(text.str.len_bytes() > CELL_CHARACTERS).then(text).map_elements(cut, pl.String).fill_null(text)


def _escaped(text: pl.Expr) -> pl.Expr:
    # Text that only starts like an escape has its underscore escaped: a real one after it would complete it.
    return text.str.replace_all(r"_x[0-9a-fA-F]{4}", "_x005F${0}").str.replace_many(ESCAPES)
