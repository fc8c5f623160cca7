"""Who is looking at a page, and in which organization."""

import functools
from collections.abc import Callable
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase
from django_htmx.middleware import HtmxDetails

from studio.core.orgs.models import Member, Permission

SESSION_ORG = "org"
View = Callable[..., HttpResponseBase]


class PageRequest(HttpRequest):
    member: Member
    htmx: HtmxDetails


def memberships(request: HttpRequest) -> list[Member]:
    """The current one comes first. Looked up once for a request."""
    if not request.user.is_authenticated:
        return []
    if "_memberships" not in vars(request):
        found = Member.objects.filter(user=request.user).select_related("org", "user")
        chosen = request.session.get(SESSION_ORG)
        vars(request)["_memberships"] = sorted(found, key=lambda member: (member.org_id != chosen, member.id))
    return list(vars(request)["_memberships"])


def current_member(request: HttpRequest) -> Member | None:
    return next(iter(memberships(request)), None)


def sidebar_context(request: HttpRequest) -> dict[str, Any]:
    return {"my_memberships": functools.partial(memberships, request)}


def requires(permission: Permission) -> Callable[[View], View]:
    """Guards a view, and sets `request.member`."""

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def guarded(request: PageRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated:
                return redirect_to_login(request.get_full_path())
            member = current_member(request)
            if member is None:
                raise PermissionDenied("You do not belong to an organization. Ask an admin for an invitation.")
            request.member = member
            member.require(permission)
            return view(request, *args, **kwargs)

        return guarded

    return decorate
