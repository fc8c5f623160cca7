from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import Form, api_name, posted, render_form
from studio.ops.retention.api import shown
from studio.ops.retention.policy import MOST_DAYS, RetentionPolicy, change_retention, retention_of


def _days(label: str, help_text: str, name: str) -> forms.IntegerField:
    return forms.IntegerField(
        label=label,
        help_text=api_name(help_text, name),
        required=False,
        min_value=1,
        max_value=MOST_DAYS,
        error_messages={"min_value": "Enter 1 or more, or leave it empty to keep them for good."},
        widget=forms.NumberInput({"placeholder": "For good"}),
    )


class RetentionForm(Form):
    run_days = _days("Days to keep a run", "Counted from its end.", "run_days")
    document_days = _days("Days to keep an unused document", "Counted from its upload.", "document_days")


@requires("administer")
def retention(request: PageRequest) -> HttpResponse:
    current = shown(retention_of(request.member.org))
    form = RetentionForm(posted(request), initial=current.model_dump())
    if form.is_valid():
        change_retention(request.member, RetentionPolicy(**form.cleaned_data))
        messages.success(request, "Saved.")
        return redirect("retention")
    return render_form(request, "admin/retention.html", {"form": form, "current": current})
