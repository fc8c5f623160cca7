"""Dates as people write them. A column holds few different days, so each is read once, in Python."""

import contextlib
import functools
import re
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl
from babel.dates import get_day_names, get_month_names

from documents.readers import words
from documents.readers.grid import spread
from documents.readers.options import DateOrder

ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
LANGUAGES = "en de fr es pt it nl da sv nb fi pl cs sk hu ro tr ru uk el id ca hr sl bg et lv de_AT es_MX"
# These patterns are shared by Python and polars.
TIME = (
    r"(?i)(?:T|,?\s+(?:at |um |klo |kl\. |à |- )?)(?P<hour>[0-9]{1,2})[:.h](?P<minute>[0-9]{2})"
    r"(?:[:.](?P<second>[0-9]{2}(?:[.,:][0-9]+)?))?\s*(?P<half>[ap]\.? ?m\.?)?"
    r"\s*(?:Z|UTC|GMT|Uhr|MES?Z|[A-Z]{1,3}T|[A-Z]+/[A-Z_]+)?\s*(?P<offset>[-+][0-9]{2}(?::?[0-9]{2})?)?$"
)
LOOKS_NUMERIC = r"^[0-9]{1,4}[-/.](?:[0-9]{1,2}|[A-Za-z]{3})[-/.][0-9]{2,4}(?:[ T][0-9:.]+Z?)?$"
STAMP = r"^([0-9]{8})([0-2][0-9])([0-5][0-9])([0-5][0-9])$"
_NUMERIC = re.compile(r"(\d{1,4})(?:\s?[-/.年년]\s?| )(\d{1,2})(?:\s?[-/.月월']\s?| )(\d{1,4})[.日일]?")
_FILLERS = {"st", "nd", "rd", "th", "er", "de", "del", "of", "the", "г", "r"}
_SPREADSHEET_EPOCH = date(1899, 12, 30)
Readings = dict[DateOrder, date]


def read_day(text: str, language: str | None = None) -> Readings:
    """The day under each order that can make sense of it. A day that is beyond doubt is the same under all."""
    text = text.removeprefix("'")
    if len(text) > 40:
        return {}
    if numeric := _NUMERIC.fullmatch(text):
        return _by_order(*numeric.groups())
    numbers, names = re.findall(r"\d+", text), _month_words(text)
    if len(numbers) == 3 and len(names) == 1 and names[0] in _weekdays():
        return _by_order(*numbers)
    if len(numbers) != 2 or not 1 <= len(names) <= 2:
        return {}
    month = next((found for code in _languages(language) if (found := _month(names, code))), None)
    day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
    return _certain(_day(year, str(month), day)) if month else {}


def read_compact_day(text: str) -> Readings:
    """A day written without separators, or as a spreadsheet's day number."""
    if re.fullmatch(r"[2-6]\d{4}(?:\.0+)?", text):
        return _certain(_SPREADSHEET_EPOCH + timedelta(int(text[:5])))
    if re.fullmatch(r"\d{6}", text):
        return _by_order(text[:2], text[2:4], text[4:])
    if not re.fullmatch(r"\d{7,8}", text := text.removesuffix(".0")):
        return {}
    text = text.zfill(8)
    for readings in (_by_order(text[:4], text[4:6], text[6:]), _by_order(text[:2], text[2:4], text[4:])):
        if readings and all(1900 <= day.year < 2200 or day.year == 9999 for day in readings.values()):
            return readings
    return {}


def is_date(cell: str) -> bool:
    return bool(read_day(re.sub(TIME, "", cell[:80])))


def _by_order(first: str, second: str, third: str) -> Readings:
    if len(first) == 4:
        return _certain(_day(first, second, third))
    days = (_day(third, second, first), _day(third, first, second), _day(first, second, third))
    return {order: day for order, day in zip(ORDERS, days, strict=True) if day}


def _certain(day: date | None) -> Readings:
    return dict.fromkeys(ORDERS, day) if day else {}


def _day(year: str, month: str, day: str) -> date | None:
    if len(year) in (2, 4) and len(day) <= 2 and len(month) <= 2:
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        # Thai banks count years in the Buddhist era.
        century -= 543 * (2540 <= int(year) < 2600)
        with contextlib.suppress(ValueError):
            return date(century + int(year), int(month), int(day))
    return None


def _month_words(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W\d]+", words.plain(text.lower())) if word not in _FILLERS]


def _languages(first: str | None = None) -> list[str]:
    return ([first] if first else []) + LANGUAGES.split()


def _month(names: list[str], language: str) -> int | None:
    if len(names) == 2 and names[0] not in _weekdays(language):
        return None
    return _months(language).get(names[-1])


@functools.cache
def _months(language: str) -> dict[str, int]:
    names = [
        (_month_words(name)[-1], number)
        for names in (
            get_month_names("wide", "format", language),
            get_month_names("wide", "stand-alone", language),
            get_month_names("abbreviated", "format", language),
        )
        for number, name in names.items()
        if _month_words(name)
    ]
    stems = {(name[:length], number) for name, number in names for length in (3, 4)}
    shared = {stem for stem, number in stems if any(stem == other and number != n for other, n in stems)}
    return {stem: n for stem, n in stems if stem not in shared} | dict(names) | ({"mrz": 3} if language == "de" else {})


@functools.cache
def _weekdays(language: str = "en") -> set[str]:
    names = (*get_day_names("wide", locale=language).values(), *get_day_names("abbreviated", locale=language).values())
    return {words.plain(name) for name in names}


def _language_of(days: list[str]) -> str | None:
    """One language for the whole column: “lis” is November in Polish and October in Croatian."""
    names = {found[-1] for day in days[:2000] if (found := _month_words(day))}
    if names <= _months("en").keys():
        return None
    return max(_languages(), key=lambda language: len(names & _months(language).keys()))


@dataclass
class Dates:
    """A column of text taken apart, before the order of day, month and year is known."""

    days: pl.Series
    readings: dict[str, Readings]
    # Microseconds since midnight, as written and in UTC. Null where the time is impossible.
    clock: pl.Series | None = None
    utc_clock: pl.Series | None = None

    @classmethod
    def split(cls, text: pl.Series) -> "Dates":
        clock = utc_clock = None
        if spread(text, 200).str.contains(STAMP).any():
            text = text.str.replace(STAMP, "$1 $2:$3:$4")
        if text.str.contains(":", literal=True).any() or spread(text, 200).str.contains(TIME).any():
            text, clock, utc_clock = _split_times(text)
        days = text.drop_nulls().unique().sort().to_list()
        language = _language_of(days)
        readings = {day: read_day(day, language) or read_compact_day(day) for day in days}
        return cls(text, {day: found for day, found in readings.items() if found}, clock, utc_clock)

    @property
    def has_times(self) -> bool:
        return self.clock is not None and bool((self.clock != 0).any())

    @property
    def has_offsets(self) -> bool:
        return self.clock is not None and bool((self.clock != self.utc_clock).any())

    def under(self, order: DateOrder) -> dict[str, date]:
        return {text: readings[order] for text, readings in self.readings.items() if order in readings}

    def likely_orders(self) -> list[DateOrder]:
        """The orders that the column allows, leaving out any that gives the same days as another."""
        days = {order: self.under(order) for order in ORDERS}
        most = max(len(found) for found in days.values())
        orders = [order for order in ORDERS if len(days[order]) == most]
        # Nobody writes the month first between dots.
        if orders[:2] == ["dmy", "mdy"] and all("." in text for text, _ in days["mdy"].items() - days["dmy"].items()):
            orders.remove("mdy")
        # A two-digit year comes first rarely, so that reading must also bring the days closer together.
        # One day alone, written as Swedish banks do, cannot show that.
        is_open = not _span(days["ymd"]) and all(re.fullmatch(r"\d\d-\d\d-\d\d", text) for text in days["ymd"])
        rivals = min((_span(days[order]) for order in orders[:-1]), default=0)
        if "ymd" in orders[1:] and not is_open and not 0 < _span(days["ymd"]) * 4 < rivals:
            orders.remove("ymd")
        return [order for place, order in enumerate(orders) if all(days[order] != days[o] for o in orders[:place])]

    def contrary(self, order: DateOrder) -> list[str]:
        """Days that make sense only with day and month the other way round."""
        other = {"dmy": "mdy", "mdy": "dmy"}.get(order)
        return [text for text, readings in self.readings.items() if order not in readings and other in readings]

    def converted(self) -> dict[str, date]:
        """A spreadsheet that expects the other order makes dates of the days up to 12, wrongly, and leaves the rest.

        If that is the pattern, gives those dates with day and month changed back.
        """
        stored = {text: days["ymd"] for text, days in self.readings.items() if re.fullmatch(r"\d{4}-\d\d-\d\d", text)}
        left = [days for text, days in self.readings.items() if text not in stored]
        if not left or any({"dmy", "mdy"} <= days.keys() for days in left) or any(d.day > 12 for d in stored.values()):
            return {}
        return {text: date(day.year, day.day, day.month) for text, day in stored.items() if day.day != day.month}

    def values(self, order: DateOrder, with_times: bool) -> pl.Series:
        days = self.days.replace_strict(self.under(order), default=None, return_dtype=pl.Date)
        if not with_times:
            return days if self.clock is None else days.set(self.clock.is_null(), None)
        moments = days.cast(pl.Datetime("us"))
        if self.utc_clock is None:
            return moments
        moments += self.utc_clock.cast(pl.Duration("us"))
        return moments.set(~moments.dt.year().is_between(1, 9999).fill_null(True), None)


def _span(days: dict[str, date]) -> int:
    return (max(days.values()) - min(days.values())).days if days else 0


def _split_times(text: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    if text.head(200).str.contains(r"^[0-9-]{10}[ T][0-9:]{8}$").all() and (text.str.len_bytes() == 19).all():
        # The commonest shape needs no pattern.
        clock = text.str.slice(11).str.to_time("%H:%M:%S", strict=False).cast(pl.Int64) // 1000
        if clock.null_count() == text.null_count():
            return text.str.slice(0, 10), clock, clock
    hour, minute = (pl.col(part).cast(pl.Int64).fill_null(0) for part in ("hour", "minute"))
    second = pl.col("second").str.replace("[,:]", ".").cast(pl.Float64).fill_null(0)
    half = pl.col("half").str.head(1).str.to_lowercase()
    hour_of_day = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    micros = (hour_of_day * 60 + minute) * 60_000_000 + (second * 1e6).round().cast(pl.Int64)
    written = pl.when((hour < 24) & (minute < 60) & (second < 61)).then(micros)
    offset = pl.col("offset").str.replace(":", "").str.pad_end(5, "0").cast(pl.Int64).fill_null(0)
    offset_minutes = offset.sign() * (offset.abs() // 100 * 60 + offset.abs() % 100)
    # Taking a time apart is slow, and a day has only so many.
    times = text.str.extract(TIME, 0).fill_null("")
    distinct = times.unique()
    parts = distinct.str.extract_groups(TIME).struct.unnest()
    clocks = parts.select(a=written, b=written - offset_minutes * 60_000_000)
    places = times.replace_strict(distinct, pl.int_range(len(distinct), eager=True))
    return text.str.strip_suffix(times), clocks["a"].gather(places), clocks["b"].gather(places)
