from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from studio.admin.spend.api import CaseCap
from studio.admin.spend.chart import spend_chart
from studio.admin.spend.report import spend_report
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import Form, api_name, errors_on, posted, render_form
from studio.editor.publishing import set_case_cap

PERIODS = {"30d": "Last 30 days", "month": "This month", "90d": "Last 90 days", "12m": "Last 12 months"}
SETTLER_WORDS = {
    "rules": ("Rules", "matched with no model or person"),
    "model": ("Model", "settled as the model advised"),
    "people": ("People", "decided without or against the model"),
    "open": ("Still open", "that nobody has decided"),
}


class ViewForm(Form):
    period = forms.ChoiceField(choices=list(PERIODS.items()), required=False)
    by = forms.ChoiceField(label="Split by", choices=[("case", "Case"), ("model", "Model")], required=False)


class CapForm(Form):
    monthly_cost_usd = forms.DecimalField(
        label="Most this case may cost in a month, in dollars",
        required=False,
        min_value=0,
        widget=forms.TextInput({"inputmode": "decimal", "placeholder": "No cap of its own"}),
        help_text=api_name("The organization’s cap holds as well.", "monthly_cost_usd"),
    )


@requires("audit")
def spend(request: PageRequest) -> HttpResponse:
    form = ViewForm(request.GET)
    form.is_valid()
    period, by = form.cleaned_data.get("period") or "30d", form.cleaned_data.get("by") or "case"
    report = spend_report(request.member.org, period, by)  # type: ignore[arg-type]
    rows = sum(report.settled_rows.values())
    context = {
        "form": form,
        "by": by,
        "report": report,
        "near": [each for each in (report.organization, *report.cases) if each.near],
        "chart": spend_chart(report, "%b %Y" if period == "12m" else "%d %b"),
        "shares": [(*SETTLER_WORDS[name], count, count / rows) for name, count in report.settled_rows.items() if rows],
    }
    return render(request, "admin/spend.html", context)


@requires("administer")
def case_cap(request: PageRequest, slug: str) -> HttpResponse:
    case = get_object_or_404(request.member.org.cases, slug=slug)
    form = CapForm(posted(request), initial={"monthly_cost_usd": case.monthly_cost_usd})
    if form.is_valid():
        with errors_on(form):
            set_case_cap(request.member, case, CaseCap(**form.cleaned_data).monthly_cost_usd)
            messages.success(request, "Saved. It applies from the next model call, also in runs that have started.")
            return redirect("spend")
    return render_form(request, "admin/spend_cap.html", {"form": form, "case": case})
