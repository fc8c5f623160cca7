from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url

View = Callable[[HttpRequest], HttpResponse]

SOURCES = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"


def security_headers(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        # Browsers hold the redirects after a form to form-action, and single sign-on leaves for the provider's hosts.
        signing_in = request.path.startswith("/accounts/")
        response.setdefault("Content-Security-Policy", SOURCES if signing_in else f"{SOURCES}; form-action 'self'")
        response.setdefault("Permissions-Policy", "camera=(), microphone=(), geolocation=()")
        response.setdefault("Cache-Control", "private, no-cache")
        return response

    return middleware


def htmx_sign_in(get_response: View) -> View:
    """When a session has ended, reload the whole page rather than swap the sign-in form into a part of it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if "HX-Request" in request.headers and response.get("Location", "").startswith(resolve_url(settings.LOGIN_URL)):
            return HttpResponse(headers={"HX-Refresh": "true"})
        return response

    return middleware
