from django.http import HttpResponse
from django.shortcuts import render

from studio.core.orgs.access import PageRequest, requires


@requires("view")
def home(request: PageRequest) -> HttpResponse:
    return render(request, "admin/home.html")
