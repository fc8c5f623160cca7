import runpy
import socket

import httpx
import oidc_provider_mock
import pytest
from django.test import Client

import studio.settings
from studio.core.orgs.models import Member, User

LOGIN = "/accounts/oidc/sso/login/"


@pytest.fixture(scope="module")
def issuer():
    with pytest.MonkeyPatch.context() as patch, oidc_provider_mock.run_server_in_thread() as server:
        patch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
        yield f"http://localhost:{server.server_port}"


def use_provider(settings, issuer, **options):
    app = {"provider_id": "sso", "name": "Acme ID", "client_id": "studio", "secret": "secret"}
    app["settings"] = {"server_url": issuer, "oauth_pkce_enabled": True, **options}
    settings.SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [app]}}


@pytest.fixture
def arrive(issuer, settings, db):
    """Signs in at the provider with these claims, and returns the visitor and the page that they land on."""
    use_provider(settings, issuer)

    def through_provider(email, visitor=None, start=LOGIN, answer=None, **claims):
        visitor = visitor or Client()
        with httpx.Client(trust_env=False) as provider:
            provider.put(f"{issuer}/users/{email}", json={"email": email, "name": "From Provider", **claims})
            back = provider.post(visitor.post(start).url, data=answer or {"sub": email})
        return visitor, visitor.get(back.headers["location"], follow=True)

    return through_provider


def signed_in_as(visitor):
    return User.objects.filter(pk=visitor.session.get("_auth_user_id")).first()


def test_a_member_signs_in_by_a_verified_address(arrive, owner, client):
    assert "Continue with Acme ID" in client.get("/accounts/login/").text
    for _ in range(2):
        _, landed = arrive(owner.user.email, email_verified=True)
        assert landed.context["request"].member == owner


def test_an_unverified_address_opens_nothing_unless_its_domain_is_vouched_for(arrive, owner, settings, issuer):
    assert signed_in_as(arrive(owner.user.email, email_verified=False)[0]) is None
    use_provider(settings, issuer, verified_email=["acme.example"])
    assert signed_in_as(arrive(owner.user.email, email_verified=False)[0]) is None
    assert signed_in_as(arrive(owner.user.email)[0]) == owner.user


def test_only_an_invitation_makes_a_newcomer_a_member(arrive, api, admin):
    assert "You need an invitation" in arrive("new@acme.example", email_verified=True)[1].text
    api(admin).post("/invitations", {"email": "new@acme.example", "role": "auditor"})
    assert "You need an invitation" in arrive("new@acme.example", email_verified=False)[1].text
    user = signed_in_as(arrive("New@acme.example", email_verified=True)[0])
    assert (user.email, user.name, Member.objects.get(user=user).role) == (
        "new@acme.example",
        "From Provider",
        "auditor",
    )
    assert api(admin).get("/invitations")["count"] == 0


def test_an_account_made_by_whoever_held_the_link_passes_to_the_owner_of_the_address(arrive, api, admin, client):
    link = api(admin).post("/invitations", {"email": "new@acme.example", "role": "owner"})["url"]
    client.post(link, {"name": "Holder", "password": "a long enough one"})
    _, linking = arrive("holder@acme.example", client, f"{LOGIN}?process=connect", email_verified=True)
    assert "Single sign-on did not work" in linking.text
    user = signed_in_as(arrive("new@acme.example", email_verified=True)[0])
    assert not user.has_usable_password()
    assert client.get("/").status_code == 302


def test_a_refusal_at_the_provider_signs_nobody_in(arrive, owner):
    visitor, landed = arrive(owner.user.email, answer={"action": "deny"}, email_verified=True)
    assert landed.status_code < 500
    assert signed_in_as(visitor) is None


def test_a_provider_that_is_down_gives_a_message(client, settings, db):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        use_provider(settings, f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        assert "Single sign-on did not work" in client.post(LOGIN).text


def test_the_provider_is_read_from_the_environment(monkeypatch, issuer, settings, arrive, owner):
    monkeypatch.setenv("STUDIO_OIDC_ISSUER", f"{issuer}/")
    with pytest.raises(SystemExit, match="STUDIO_OIDC_CLIENT_ID"):
        runpy.run_path(studio.settings.__file__)
    given = {"CLIENT_ID": "studio", "CLIENT_SECRET": "$ecret", "VERIFIED_DOMAINS": "other.example, acme.example"}
    for name, value in given.items():
        monkeypatch.setenv(f"STUDIO_OIDC_{name}", value)
    settings.SOCIALACCOUNT_PROVIDERS = runpy.run_path(studio.settings.__file__)["SOCIALACCOUNT_PROVIDERS"]
    assert settings.SOCIALACCOUNT_PROVIDERS["openid_connect"]["APPS"][0]["secret"] == "$ecret"
    assert signed_in_as(arrive(owner.user.email)[0]) == owner.user
