"""What forms share. Their layout is in templates/django/forms."""

from collections.abc import Mapping
from typing import Any

import pydantic
from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


class Form(forms.Form):
    """Says how to mend a missing value, and keeps text areas short. `fieldsets` is {legend: [field name]}."""

    fieldsets: dict[str, list[str]] = {}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            if field.error_messages["required"] == forms.Field.default_error_messages["required"]:
                choosing = isinstance(field, forms.ChoiceField | forms.FileField)
                field.error_messages["required"] = "Choose one." if choosing else "Fill this in."
            if field.widget.attrs.get("rows") == "10":
                field.widget.attrs["rows"] = 4


def add_schema_errors(form: forms.BaseForm, error: pydantic.ValidationError) -> None:
    """Puts each message beside the field named by its path (a.b is `a__b`, else `b`, else `a`), or else on top."""
    for problem in error.errors():
        path = [str(part) for part in problem["loc"]]
        name = next((name for name in ["__".join(path), *reversed(path)] if name in form.fields), None)
        form.add_error(name, problem["msg"].removeprefix("Value error, "))


def render_form(request: HttpRequest, template: str, context: Mapping[str, Any]) -> HttpResponse:
    """Like `render`, but answers 422 when a form in the context has errors."""
    failed = any(isinstance(value, forms.BaseForm) and value.errors for value in context.values())
    return render(request, template, context, status=422 if failed else 200)
