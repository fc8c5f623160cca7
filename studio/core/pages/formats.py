"""Template filters that put figures and text into words. They are plain functions too."""

import json
import re
from datetime import date, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation

import nh3
from django import template
from django.utils import timezone
from django.utils.dateformat import format as format_date
from django.utils.html import format_html
from django.utils.safestring import mark_safe
from markdown_it import MarkdownIt

register = template.Library()

MISSING = "–"


def as_decimal(value: object) -> Decimal | None:
    try:
        figure = Decimal(str(value))
    except InvalidOperation:
        return None
    # A cell that reads 1e999999 would otherwise be written out in full.
    return figure if figure.is_finite() and abs(figure.adjusted()) < 100 else None


@register.filter
def number(value: object) -> str:
    """Groups thousands and keeps every digit: 1234.50 is 1,234.50. Anything else is left as it is."""
    if value is None or value == "":
        return MISSING
    figure = as_decimal(value)
    return str(value) if figure is None else f"{figure:,f}"


@register.filter
def usd(dollars: object) -> str:
    """Cents from a dollar up. Below that three significant digits, so that a small cost never reads as free."""
    amount = as_decimal(dollars)
    if amount is None:
        return MISSING
    places = 2 if abs(amount) >= 1 or not amount else 2 - amount.adjusted()
    whole, _, fraction = f"{abs(amount).quantize(Decimal(10) ** -places, ROUND_HALF_UP):,f}".partition(".")
    return f"{'-' if amount < 0 else ''}${whole}.{fraction.rstrip('0').ljust(2, '0')}"


@register.filter
def dollars(nano: object) -> str:
    amount = as_decimal(nano)
    return MISSING if amount is None else usd(amount.scaleb(-9))


@register.filter
def percent(share: object) -> str:
    """1 is 100%. Only all is shown as 100%, and only nothing as 0%."""
    figure = as_decimal(share)
    if figure is None:
        return MISSING
    if 0 < figure < Decimal("0.001"):
        return "<0.1%"
    if Decimal("0.999") < figure < 1:
        return ">99.9%"
    return f"{figure * 100:,.1f}".removesuffix(".0") + "%"


@register.filter
def duration(value: object) -> str:
    """A timedelta or a number of milliseconds, in its two largest units."""
    ms = as_decimal(value.total_seconds() * 1000 if isinstance(value, timedelta) else value)
    if ms is None:
        return MISSING
    if round(ms) < 1000:
        return f"{ms:.0f} ms"
    if ms < 59_950:
        return f"{ms / 1000:.1f}".removesuffix(".0") + " s"
    minutes, seconds = divmod(round(ms / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    largest = next(index for index, (count, _) in enumerate(parts) if count)
    return " ".join(f"{count} {unit}" for count, unit in parts[largest : largest + 2] if count)


@register.filter
def when(moment: object) -> str:
    if isinstance(moment, datetime):
        return _time_element(moment, format_date(timezone.localtime(moment), "j M Y, H:i T"))
    return _time_element(moment, format_date(moment, "j M Y")) if isinstance(moment, date) else MISSING


@register.filter
def ago(moment: object) -> str:
    """Relative within a week of now, before or after; a date beyond that."""
    if not isinstance(moment, datetime):
        return when(moment)
    elapsed = (timezone.now() - moment).total_seconds()
    minutes = round(abs(elapsed) / 60)
    if minutes < 1:
        return _time_element(moment, "just now")
    if minutes >= 7 * 1440:
        return _time_element(moment, format_date(timezone.localtime(moment), "j M Y"))
    span = f"{minutes} min" if minutes < 60 else f"{minutes // 60} h" if minutes < 2880 else f"{minutes // 1440} days"
    return _time_element(moment, f"{span} ago" if elapsed > 0 else f"in {span}")


def _time_element(moment: date, words: str) -> str:
    return format_html('<time datetime="{}">{}</time>', moment.isoformat(), words)


@register.filter
def words(name: object) -> str:
    """budget_exceeded is "Budget exceeded"."""
    text = str(name).replace("_", " ").strip()
    return text[:1].upper() + text[1:]


# The engine's sentences name limits and built-in tools as the API does.
API_NAMES = {
    "max_cost_usd": "cost cap",
    "max_llm_calls": "model call cap",
    "max_input_tokens": "sent token cap",
    "max_output_tokens": "received token cap",
    "__complete__": "its answer",
    "__pause_for_human__": "its question",
    "__log_progress__": "its progress report",
    "__store_memory__": "storing a note",
    "__retrieve_memory__": "reading its notes",
    "__read_result__": "reading a result",
    " (on_stuck)": "",
    " (max_iterations)": "",
    " (timeout_ms)": "",
}


@register.filter
def plainly(sentence: object) -> str:
    return re.sub("|".join(map(re.escape, API_NAMES)), lambda found: API_NAMES[found[0]], str(sentence))


@register.filter
def pretty_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str)


# No images: fetching one would let a model's text send data to another host.
_markdown = (
    MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"]).disable("image")
)
_cleaner = nh3.Cleaner(
    tags={"p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li", "h3"}
    | {"table", "thead", "tbody", "tr", "th", "td"},
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)


@register.filter
def markdown(text: object) -> str:
    tokens = _markdown.parse(str(text or ""))
    for token in tokens:
        # The text sits inside a page, whose own outline it must not take over.
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h3"
    html = _cleaner.clean(_markdown.renderer.render(tokens, _markdown.options, {}))
    return format_html('<div class="prose">{}</div>', mark_safe(html))
