"""Template tags behind the components in templates/cotton."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from django import template
from django.forms import BaseForm, BoundField
from django.utils.html import format_html
from lucide.templatetags.lucide import lucide

from studio.core.pages.formats import as_decimal, dollars, duration, number, usd, words

register = template.Library()

STATUSES_BY_TONE = {
    "info live": "running processing importing sending",
    "success": "completed ready approved answered accepted matched published active delivered sent clean ok signed_off "
    "passed fixed",
    "warning": "paused needs_input open pending waiting suggested tie duplicate mismatch missing exceptions retrying "
    "max_iterations timeout budget_exceeded stuck context_overflow",
    "danger": "regressed still_failing failed error rejected overdue refused",
    "accent": "claimed trial",
}
TONES = {status: tone for tone, statuses in STATUSES_BY_TONE.items() for status in statuses.split()}
STATUS_WORDS = {
    "max_iterations": "Out of steps",
    "timeout": "Out of time",
    "budget_exceeded": "At its cap",
    "context_overflow": "Prompt too large",
    "ok": "OK",
}
UNITS: dict[str, Callable[[object], str]] = {"": number, "nano": dollars, "usd": usd, "ms": duration}


@register.simple_tag
def icon(name: str, size: int = 16) -> str:
    return _drawn_icon(name, size)


@cache
def _drawn_icon(name: str, size: int) -> str:
    return lucide(name, size=size, **{"class": "icon", "aria_hidden": "true", "stroke_width": 1.75})


@register.simple_tag
def status(value: str, label: str = "") -> str:
    label = label if label.strip() else STATUS_WORDS.get(value) or words(value)
    return format_html('<span class="badge status {}">{}</span>', TONES.get(value, "neutral"), label)


class Gauge(NamedTuple):
    used: str
    limit: str
    percent: int
    tone: str


@register.simple_tag
def gauge(used: object, limit: object, unit: str = "") -> Gauge:
    show, amount, most = UNITS[unit], as_decimal(used) or 0, as_decimal(limit)
    if most is None:
        return Gauge(show(amount), "", 0, "neutral")
    share = min(float(amount / most), 1) if most else 1
    tone = "danger" if share >= 1 else "warning" if share >= 0.8 else "accent"
    return Gauge(show(amount), show(most), max(round(share * 100), 1 if amount else 0), tone)


@register.filter
def within(path: str, section: str) -> bool:
    return path == section or (section != "/" and path.startswith(section.rstrip("/") + "/"))


@register.filter
def field_groups(form: BaseForm) -> list[tuple[str, list[BoundField]]]:
    """The visible fields: first those in no group, then each of the form's `fieldsets` ({legend: [field name]})."""
    fieldsets: dict[str, list[str]] = getattr(form, "fieldsets", {})
    grouped = {name for names in fieldsets.values() for name in names}
    groups = [(legend, [form[name] for name in names if name in form.fields]) for legend, names in fieldsets.items()]
    return [("", [field for field in form.visible_fields() if field.name not in grouped]), *groups]


@register.filter
def in_use(fields: list[BoundField]) -> bool:
    return any(field.errors or field.value() not in (None, "") for field in fields)
