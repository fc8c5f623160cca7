import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from studio.core.outages import outage_behind


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the error, whether a view or a middleware raised it."""
    outage = outage_behind(sys.exception())
    if outage is None:
        return defaults.server_error(request)
    if request.path.startswith("/api/") or "text/html" not in request.headers.get("Accept", ""):
        return JsonResponse({"detail": outage}, status=503)
    return HttpResponse(render_to_string("503.html", {"outage": outage}), status=503)
