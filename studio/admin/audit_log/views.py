from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase

from studio.admin.audit_log.entries import csv_download, search
from studio.admin.audit_log.lines import lines_of
from studio.core.orgs.access import PageRequest, requires
from studio.core.orgs.models import AuditEntry, Org
from studio.core.pages.forms import Form, render_form
from studio.core.pages.pagination import paginate


class SearchForm(Form):
    q = forms.CharField(
        label="Search",
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": "Person, action or subject", "data-key": "/"}),
    )
    since = forms.DateField(label="From", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def entries(self, org: Org) -> QuerySet[AuditEntry]:
        return search(org, **self.cleaned_data) if self.is_valid() else AuditEntry.objects.none()


@requires("audit")
def audit_log(request: PageRequest) -> HttpResponse:
    return _listed(request, SearchForm(request.GET))


@requires("audit")
def export(request: PageRequest) -> HttpResponseBase:
    form = SearchForm(request.GET)
    return csv_download(form.entries(request.member.org)) if form.is_valid() else _listed(request, form)


def _listed(request: PageRequest, form: SearchForm) -> HttpResponse:
    page = paginate(request, form.entries(request.member.org))
    return render_form(
        request, "admin/audit_log.html", {"form": form, "page": page, "lines": lines_of(request.member.org, page)}
    )
