import pytest
from django.urls import URLResolver, get_resolver

from studio.ops import web

NUL = "a\x00b"


def test_a_body_of_many_megabytes_is_taken_and_one_past_the_limit_is_explained(lab):
    lab.findings()
    rows = [{"ref": "x" * 1000, "amount": 1}] * 4000
    assert lab.owner.post("/tables/findings/rows", {"rows": rows})["inserted"] == 4000
    assert "limit of 20 MB" in lab.owner.post("/tables/findings/rows", {"rows": rows * 6}, 413)["detail"]


def test_nul_in_a_query_header_or_cookie_is_refused_by_name(lab, client):
    assert lab.owner.get("/runs", 422, case=NUL)["detail"][0]["loc"] == ["query", "case"]
    lab.owner.post("/runs", {"objective": "Look."}, 422, headers={"Idempotency-Key": NUL})
    lab.owner.get("/tables/a%00b", 404)
    assert client.get("/", headers={"Cookie": r'sessionid="abcdefgh\000ijkl"'}).status_code == 422


def plain_paths(resolver, prefix="/"):
    for entry in resolver.url_patterns:
        path = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from plain_paths(entry, path)
        elif not set(path) & set("<^$") and not path.startswith("/api/") and "logout" not in path:
            yield path


def test_nul_in_a_form_is_never_a_server_error(admin, api, signed_in):
    names = ["name", "email", "login", "password", "org", "slug", "document", "tags", "kind", "next", "code", "table"]
    for path in plain_paths(get_resolver()):
        assert signed_in(admin).post(path, dict.fromkeys(names, NUL)).status_code < 500, path


def test_an_unknown_host_is_told_what_to_set(client):
    answer = client.get("/", headers={"Host": "studio.example"})
    assert (answer.status_code, "STUDIO_PUBLIC_URL" in answer.text) == (400, True)


@pytest.mark.parametrize(("host", "name"), [("0.0.0.0", "127.0.0.1"), ("192.0.2.7", "192.0.2.7"), ("::1", "[::1]")])
def test_a_server_answers_to_the_addresses_that_it_listens_on(host, name):
    assert name in web.names_of(host)
    assert bool(web.advice(host)) == (host != "::1")
