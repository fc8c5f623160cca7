"""What happens to a request before the site sees it."""

import logging
import re
import time

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.db import DataError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin

from studio.core import logs
from studio.core.pages.middleware import View
from studio.ops import health, metrics

logger = logging.getLogger("studio.requests")
PROBES: dict[str, View] = {"/healthz": health.healthz, "/readyz": health.readyz, "/metrics": metrics.metrics}
RUN_IN_PATH = re.compile(r"/(run_[0-9a-f]{12})\b")
NO_NUL = "Text must not hold the NUL character."
UNKNOWN_HOST = (
    "Process Studio does not answer to this address. Whoever runs it can set STUDIO_PUBLIC_URL to the address that "
    "people use, or list more host names in STUDIO_ALLOWED_HOSTS, and start it again."
)


def probes(get_response: View) -> View:
    """A probe calls a machine by its number and without TLS, so these come before the checks on host and scheme."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if request.path not in PROBES:
            return get_response(request)
        response = PROBES[request.path](request)
        response["Content-Length"] = len(response.content)
        return response

    return middleware


def request_log(get_response: View) -> View:
    """Logs the route, never the path: that may hold a token."""

    def middleware(request: HttpRequest) -> HttpResponse:
        began, run = time.monotonic(), RUN_IN_PATH.search(request.path)
        with logs.about(**({"run_id": run[1]} if run else {})):
            response = get_response(request)
            if request.resolver_match:
                fields = {"status": response.status_code, "ms": round((time.monotonic() - began) * 1000)}
                logger.info("%s /%s", request.method, request.resolver_match.route, extra={"fields": fields})
        return response

    return middleware


class Refusals(MiddlewareMixin):
    """Says what is wrong with a request that Django would answer with a bare 400, or PostgreSQL with an error."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        try:
            request.get_host()
        except DisallowedHost:
            return _refusal(request, 400, UNKNOWN_HOST)
        size, limit = request.META.get("CONTENT_LENGTH", ""), settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if str(size).isdecimal() and int(size) > limit and request.content_type != "multipart/form-data":
            advice = "Send it in parts, or upload it as a document."
            return _refusal(request, 413, f"The body is larger than the limit of {limit // 2**20} MB. {advice}")
        if "\x00" in request.path:
            return _refusal(request, 404, "Not found.")
        for place, pairs in (
            ("query", request.GET.lists()),
            ("header", [(name, [value]) for name, value in request.META.items() if name.startswith("HTTP_")]),
            ("cookie", [(name, [value]) for name, value in request.COOKIES.items()]),
        ):
            for name, values in pairs:
                if "\x00" in "".join([name, *values]):
                    return _refusal(request, 422, NO_NUL, place, name)
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """A form's own fields say so first, beside the field. This catches what they do not check."""
        if isinstance(error, DataError):
            for name, values in request.POST.lists():
                if "\x00" in "".join([name, *values]):
                    return _refusal(request, 422, NO_NUL, "form", name)
        return None


def _refusal(request: HttpRequest, status: int, message: str, *place: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": [{"loc": place, "msg": message}] if place else message}, status=status)
    return HttpResponse(f"{message}\n", "text/plain; charset=utf-8", status=status)
