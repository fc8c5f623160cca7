from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from runs.listing import RunFilter, find_runs
from runs.models import Status
from studio.core.orgs.access import PageRequest, requires
from studio.core.orgs.models import Org
from studio.core.pages.forms import Form, render_form
from studio.core.pages.pagination import paginate

LISTED = ("org", "title", "given", "status", "stop_reason", "trial", "created")
FIGURES = ("iterations", "active_ms", "charged_nano")
DAY = forms.DateInput({"type": "date"})


class FilterForm(Form):
    q = forms.CharField(
        label="Search",
        max_length=200,
        widget=forms.SearchInput({"placeholder": "Title, input, file or id", "data-key": "/"}),
    )
    status = forms.ChoiceField(choices=[("", "Any"), *Status.choices])
    case = forms.ChoiceField()
    launched_by = forms.ChoiceField()
    trial = forms.ChoiceField(label="Trials", choices=[("", "Included"), ("false", "Left out"), ("true", "Only")])
    since = forms.DateField(label="From", widget=DAY)
    until = forms.DateField(label="To", widget=DAY)
    parent = forms.CharField(max_length=20, widget=forms.HiddenInput)
    parent_step = forms.IntegerField(min_value=1, max_value=10**6, widget=forms.HiddenInput)

    def __init__(self, org: Org, data: Any) -> None:
        super().__init__(data)
        for field in self.fields.values():
            field.required = False
        if data.get("parent"):
            self.fields = {name: self.fields[name] for name in ("q", "status", "parent", "parent_step")}
            return
        people = [
            (each.user.email, str(each.user)) for each in org.members.select_related("user").order_by("user__email")
        ]
        self.fields["case"].choices = [("", "Any"), *org.cases.values_list("slug", "name")]  # type: ignore[attr-defined]
        self.fields["launched_by"].choices = [("", "Anyone"), *people]  # type: ignore[attr-defined]


@requires("view")
def run_list(request: PageRequest) -> HttpResponse:
    org = request.member.org
    form = FilterForm(org, request.GET)
    form.is_valid()
    asked = {name: value for name, value in form.cleaned_data.items() if value}
    wanted = RunFilter(**asked)
    runs = find_runs(org, wanted).select_related("launched_by")
    runs = runs.only(*LISTED, *FIGURES, "launched_by__name", "launched_by__email")
    context = {
        "form": form,
        "page": paginate(request, runs.none() if form.errors else runs),
        "filtered": asked or form.errors,
        "parent": wanted.parent and get_object_or_404(org.runs.only("org", "title"), pk=wanted.parent),
    }
    return render_form(request, "runs/list.html", context)
