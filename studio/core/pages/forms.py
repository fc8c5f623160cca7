"""What forms share. Their layout is in templates/django/forms."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

import pydantic
from django import forms
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.html import format_html

from studio.core.errors import Conflict, field_messages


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


def posted(request: HttpRequest) -> QueryDict | None:
    """Unlike `request.POST or None`, this binds a form to an empty post too."""
    return request.POST if request.method == "POST" else None


def api_name(help_text: str | None, name: str) -> str:
    return format_html("{} <code>{}</code>", help_text or "", name)


@contextmanager
def errors_on(form: forms.BaseForm) -> Iterator[None]:
    """Turns a refusal by the domain into messages on a validated form.

    A message for the path `a.b` goes beside the field `a.b`, else `a__b`, `b` or `a`, and otherwise on top.
    """
    try:
        yield
    except Conflict as error:
        form.add_error(None, str(error))
    except (ValidationError, pydantic.ValidationError) as error:
        found = error.update_error_dict({}) if isinstance(error, ValidationError) else field_messages(error)
        for path, messages in found.items():
            form.add_error(_field_for(form, path), ValidationError(messages))


def _field_for(form: forms.BaseForm, path: str) -> str | None:
    if hasattr(form, "field_for"):
        return cast(str | None, form.field_for(path))
    names = [path, path.replace(".", "__"), *reversed(path.split("."))]
    return next((name for name in names if name in form.fields), None)


def render_form(request: HttpRequest, template: str, context: Mapping[str, Any]) -> HttpResponse:
    """Like `render`, but answers 422 when a form in the context has errors."""
    failed = any(isinstance(value, forms.BaseForm) and value.errors for value in context.values())
    return render(request, template, context, status=422 if failed else 200)
