from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from studio.catalog.installing import CATALOG, install, run_sample
from studio.core.errors import sentence
from studio.core.orgs.access import PageRequest, requires


@requires("view")
def catalog(request: PageRequest) -> HttpResponse:
    org = request.member.org
    installed = set(org.cases.filter(slug__in=CATALOG).values_list("slug", flat=True))
    context = {"entries": CATALOG.values(), "installed": installed, "has_model": org.connections.exists()}
    return render(request, "catalog/catalog.html", context)


@require_POST
@requires("edit")
def start(request: PageRequest, slug: str) -> HttpResponse:
    """Installs the case and, given a period, runs it on that period's sample files."""
    period = request.POST.get("period", "")[:2]
    try:
        if period.isdecimal():
            return redirect("run", run_sample(request.member, slug, int(period)).pk)
        messages.success(request, f"“{install(request.member, slug)}” is among your cases.")
    except ValidationError as error:
        messages.error(request, sentence(error))
    return redirect("catalog")


urlpatterns = [path("catalog", catalog, name="catalog"), path("catalog/<slug>", start, name="catalog_start")]
