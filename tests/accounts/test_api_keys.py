from types import SimpleNamespace

import pytest

from studio.accounts import throttle
from studio.core.orgs.models import ApiKey


def test_a_key_is_shown_once_and_ends_when_revoked(owner, signed_in, client):
    created = signed_in(owner).post("/accounts/keys", {"name": "ERP"})
    secret, key = created.context["secret"], ApiKey.objects.get()
    assert "no-store" in created["Cache-Control"]
    assert secret not in signed_in(owner).get("/accounts/keys").text
    assert secret not in str([*ApiKey.objects.values(), *owner.org.audit_entries.values()])
    bearer = {"Authorization": f"Bearer {secret}"}
    assert client.get("/api/v1/me", headers=bearer).json()["email"] == owner.user.email
    signed_in(owner).post(f"/accounts/keys/{key.id}/revoke")
    assert client.get("/api/v1/me", headers=bearer).status_code == 401


def test_only_an_admin_reaches_the_keys_of_others(api, admin, owner, reviewer, outsider):
    (key,) = api(owner).get("/keys")["items"]
    api(owner).post("/keys", {"name": "successor"}, status=403)
    assert ApiKey.member_for(api(admin).post("/keys", {"name": "second"}, status=201)["key"]) == admin
    for member, status in [(reviewer, 404), (outsider, 404), (admin, 204)]:
        api(member).delete(f"/keys/{key['id']}", status=status)
    api(owner).get("/me", status=401)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=45.0)
    monkeypatch.setattr(throttle, "time", SimpleNamespace(time=lambda: clock.now))
    return clock


def test_requests_past_the_limit_wait_for_the_next_minute(api, owner, admin, settings, clock):
    settings.API_REQUESTS_PER_MINUTE = 3
    assert [api(owner).client.get("/api/v1/me").status_code for _ in range(4)] == [200, 200, 200, 429]
    assert api(owner).client.get("/api/v1/skills")["Retry-After"] == "15"
    api(admin).get("/me")
    clock.now += 15
    api(owner).get("/me")


def test_processes_share_one_limit_and_rarely_write(owner, settings, clock, django_assert_num_queries):
    settings.API_REQUESTS_PER_MINUTE = 5000
    request, processes = SimpleNamespace(auth=owner), [throttle.MemberRate() for _ in range(3)]
    with django_assert_num_queries(0):
        allowed = sum(processes[0].allow_request(request) for _ in range(49))
    allowed += sum(process.allow_request(request) for _ in range(3000) for process in processes)
    assert 5000 <= allowed <= 5100
