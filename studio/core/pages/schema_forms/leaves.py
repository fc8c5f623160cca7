"""One value in one control: how it is shown, and how what was typed is read."""

import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from django import forms

from studio.core.pages.schema_forms.shapes import Schema, kind_of
from studio.core.pages.schema_forms.values import text_of

# A comma counts as grouping only where it cannot be a decimal comma.
NUMBER = r"[-+]?(\d{1,60}(\.\d{0,60})?|\.\d{1,60}|\d{1,3}(,\d{3}){1,20}\.\d{1,60}|\d{1,3}(,\d{3}){2,20})"
INTEGER = r"[-+]?(\d{1,60}|[1-9]\d{0,2}(,\d{3}){1,20})"
LONG_TEXT = 1000
Option = tuple[Any, str]


def options_of(schema: Schema) -> list[Option] | None:
    if "x-options" in schema:
        return list(schema["x-options"])
    if "enum" in schema:
        labels = schema.get("x-labels", {})
        return [(each, labels.get(text_of(each)) or _label(each)) for each in schema["enum"] if each is not None]
    return [(True, "Yes"), (False, "No")] if kind_of(schema) == "boolean" else None


def _label(value: Any) -> str:
    text = text_of(value)
    return text.replace("_", " ") if re.fullmatch(r"[a-z]+(_[a-z]+)+", text) else text


def parsed(text: str, schema: Schema) -> Any:
    """Raises ValueError with advice. Dates stay ISO text, as they are in JSON."""
    kind, options = kind_of(schema), options_of(schema)
    if "x-also" in schema and re.search(schema["x-also"], text):
        return text
    if options is not None:
        for value, _ in options:
            if text_of(value) == text:
                return value
        raise ValueError("Choose one from the list.")
    if kind == "integer":
        if not re.fullmatch(INTEGER, text, re.ASCII):
            raise ValueError("Enter a whole number, such as 25.")
        return int(text.replace(",", ""))
    if kind == "number":
        if not re.fullmatch(NUMBER, text, re.ASCII):
            raise ValueError("Enter a number with a point for decimals, such as 1200.50.")
        return Decimal(text.replace(",", "")) if "." in text else int(text.replace(",", ""))
    if schema.get("format") == "date" and not _is_date(text):
        raise ValueError("Enter a date as year-month-day, such as 2026-03-31.")
    if schema.get("format") == "date-time":
        try:
            datetime.fromisoformat(text)
        except ValueError:
            raise ValueError("Enter a date and time such as 2026-03-31 14:30.") from None
    return text


def _is_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


class Checkbox(forms.CheckboxInput):
    """Posts `false` when clear, so that a field which was not on the page can be told from one that is off."""

    template_name = "schema_forms/checkbox.html"


class Suggesting(forms.TextInput):
    template_name = "schema_forms/suggesting.html"

    def __init__(self, attrs: dict[str, Any], suggestions: list[str]) -> None:
        super().__init__(attrs)
        self.suggestions = suggestions

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        return super().get_context(name, value, attrs) | {"suggestions": self.suggestions}


def widget_for(schema: Schema, text: str, required: bool) -> forms.Widget:
    attrs = dict(schema.get("x-attrs", {}))
    options, default = options_of(schema), schema.get("default")
    if isinstance(default, bool) and text in ("true", "false") and "x-also" not in schema:
        return Checkbox(attrs, check_test=lambda shown: shown in ("true", True))
    if options is not None and ("x-also" not in schema or "\n" in text):
        choices = {text_of(value): label for value, label in options}
        if default is None or text == "":
            choices = {"": schema.get("x-placeholder") or ("Choose…" if required else "Not set")} | choices
        return forms.Select(attrs, list((choices | {text: choices.get(text, text)}).items()))
    attrs["placeholder"] = schema.get("x-placeholder") or text_of(default) or False
    if "\n" in text or len(text) > 120 or schema.get("maxLength", 0) > LONG_TEXT:
        return forms.Textarea({"rows": min(max(text.count("\n") + len(text) // 80 + 2, 4), 20)} | attrs)
    attrs["autocomplete"] = "off"
    if suggestions := [*(text_of(value) for value, _ in options or ()), *schema.get("x-suggestions", ())]:
        return Suggesting(attrs, suggestions)
    if kind_of(schema) in ("integer", "number"):
        attrs["inputmode"] = "numeric" if kind_of(schema) == "integer" else "decimal"
    elif schema.get("format") == "date" and (not text or _is_date(text)):
        attrs["type"] = "date"
    elif schema.get("format") == "date-time":
        attrs["placeholder"] = attrs["placeholder"] or "YYYY-MM-DD hh:mm"
    return forms.TextInput(attrs)
