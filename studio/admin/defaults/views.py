from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect

from studio.admin.defaults.changes import change_defaults
from studio.admin.defaults.forms import DefaultsForm
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import errors_on, posted, render_form


@requires("administer")
def org_defaults(request: PageRequest) -> HttpResponse:
    form = DefaultsForm(posted(request), request.member.org)
    if form.is_valid():
        with errors_on(form):
            change_defaults(request.member, form.changes())
            messages.success(request, "Saved. The monthly cap applies at once, and the rest from the next run.")
            return redirect("org_defaults")
    return render_form(request, "admin/defaults.html", {"form": form})
