"""Every page and endpoint, as each role and as an outsider. A new route is walked without being listed."""

import re

import pytest
from django.db import connection, transaction
from django.test import Client

from studio.api import api as ninja_api
from tests.everything import filled, furnish, routes

# Reached by a token or a signature, or about one's own account; each has tests of its own.
NOT_BY_ROLE = re.compile(r"/\^?(healthz|readyz|metrics|setup/|hooks/|accounts/|api/)")
ADMIN, EDIT, REVIEW = {"admin"}, {"admin", "owner"}, {"admin", "reviewer"}
EVERYONE = {"admin", "owner", "reviewer", "auditor"}
# The most roles that may change something, by the first pattern that fits.
MAY_CHANGE = [
    (r"/(query|forecast|match-rate)$", EVERYONE),
    (r"/(cancel|comments)$", EDIT | REVIEW),
    (r"/reviews/|/resume$|/matches/", REVIEW),
    (r"/keys/|/notifications(/mail|/act|$)", EVERYONE),
    (r"servers", ADMIN),
    (r"/(documents|tables|tools|actions|cases|runs|catalog|skills|triggers|examples|rehearsals|turns)\b", EDIT),
    (r"", ADMIN),
]
MAY_READ = [(r"/(audit|members|invitations)\b", {"admin", "auditor"}), (r"", EVERYONE)]
# These reach out to the address that they are given.
CALLS_OUT = re.compile(r"/(refresh|test)$")
WRITE = re.compile(r"\s*(INSERT|UPDATE|DELETE)\b(?!.*(session|cache|accounts_))", re.IGNORECASE | re.DOTALL)


def requests():
    pages = [(method, route) for route in routes() if not NOT_BY_ROLE.match(route) for method in ("GET", "POST")]
    paths = ninja_api.get_openapi_schema()["paths"]
    endpoints = [
        (method.upper(), path.translate(str.maketrans("{}", "<>"))) for path in paths for method in paths[path]
    ]
    return [(method, route) for method, route in pages + endpoints if "/hooks/" not in route]


def answer(client, method, path):
    """The status, the text and the writes of one request, which is then undone."""
    statements = []

    def note(execute, sql, *rest):
        statements.append(sql)
        return execute(sql, *rest)

    with transaction.atomic(), connection.execute_wrapper(note):
        body = ("{}", "application/json") if path.startswith("/api") else ("", "application/x-www-form-urlencoded")
        response = client.generic(method, path, *body)
        text = b"".join(response.streaming_content) if response.streaming else response.content
        transaction.set_rollback(True)
    return response, text.decode(errors="replace"), [sql for sql in statements if WRITE.match(sql)]


@pytest.fixture
def walk(lab, api, admin, signed_in):
    values = furnish(lab, api(admin))

    def as_member(member):
        for method, route in requests():
            if member and member.role == "admin" and member.org == lab.org and CALLS_OUT.search(route):
                continue
            client = Client() if member is None else api(member).client if "/api/" in route else signed_in(member)
            yield f"{method} {route}", method, route, *answer(client, method, filled(route, values))

    return as_member


def test_each_role_reaches_only_what_it_may_and_markup_stays_text(walk, admin, owner, reviewer, auditor):
    faults = []
    for member in (admin, owner, reviewer, auditor):
        for name, method, route, response, text, writes in walk(member):
            rules = MAY_READ if method == "GET" else MAY_CHANGE
            allowed = member.role in next(roles for pattern, roles in rules if re.search(pattern, route))
            is_page = response.get("Content-Type", "").startswith("text/html") and response.status_code == 200
            found = {
                "fails": response.status_code >= 500,
                "refuses an admin": member is admin and method == "GET" and response.status_code == 403,
                "changes something": bool(writes) and (method == "GET" or not allowed),
                "lets in": not allowed and response.status_code < 400 and (method == "GET" or "/api/" in route),
                "renders markup": is_page and "<x-private" in text,
                "lacks the policy": is_page and "default-src 'self'" not in response.get("Content-Security-Policy", ""),
                "shows a secret": "not-shown-again" in text,
            }
            faults += [f"{member.role}: {name} {fault} ({response.status_code})" for fault in found if found[fault]]
    assert not faults, "\n".join(faults)


def test_outsiders_and_visitors_learn_nothing(walk, outsider):
    faults = []
    for name, _, route, response, text, _ in walk(outsider):
        is_ours = "<" in route and "/catalog/" not in route
        if "x-private" in text or response.status_code >= 500 or (is_ours and response.status_code < 400):
            faults.append(f"outsider: {name} ({response.status_code})")
    for name, _, _, response, _, writes in walk(None):
        if writes or not (response.status_code in (401, 405) or "/login/" in response.get("Location", "")):
            faults.append(f"visitor: {name} ({response.status_code})")
    assert not faults, "\n".join(faults)
