import socket

from django.test import Client
from django.utils import timezone

from studio.accounts.models import Invitation
from studio.core.orgs.models import User

NEWCOMER = {"name": "Newcomer", "password": "a long enough one"}


def invite(client, email="new@acme.example", role="reviewer"):
    return client.post("/invitations", {"email": email, "role": role}, status=201)


def test_a_link_is_emailed_and_works_once(api, admin, client, settings, mailoutbox):
    settings.EMAIL_CONFIGURED = True
    sent = invite(api(admin), " New@Acme.example")
    assert sent["emailed"]
    assert mailoutbox[0].to == ["new@acme.example"]
    assert sent["url"] in mailoutbox[0].body
    assert sent["url"].rpartition("/")[2] not in str(Invitation.objects.values())
    assert client.get(sent["url"]).status_code == 200
    assert client.post(sent["url"], NEWCOMER).url == "/"
    assert client.get("/").context["request"].member.role == "reviewer"
    assert Client().post(sent["url"], NEWCOMER).status_code == 404
    api(admin).post("/invitations", {"email": "new@acme.example", "role": "admin"}, status=422)


def test_a_mail_server_that_is_down_still_gives_the_link(api, admin, client, settings):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        settings.EMAIL_CONFIGURED, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = unanswered.getsockname()
        sent = invite(api(admin))
    assert not sent["emailed"]
    assert client.get(sent["url"]).status_code == 200


def test_replaced_withdrawn_and_expired_links_are_dead(api, admin, client):
    replaced, withdrawn = invite(api(admin)), invite(api(admin))
    assert client.get(replaced["url"]).status_code == 404
    api(admin).delete(f"/invitations/{withdrawn['id']}", status=204)
    expired = invite(api(admin))
    Invitation.objects.update(expires=timezone.now())
    assert [client.post(sent["url"], NEWCOMER).status_code for sent in (withdrawn, expired)] == [404, 404]


def test_a_link_ends_with_its_senders_right_to_invite(api, admin, owner, client):
    api(admin).patch(f"/members/{owner.id}", {"role": "admin"})
    sent = invite(api(owner), role="admin")
    api(admin).patch(f"/members/{owner.id}", {"role": "owner"})
    assert client.get(sent["url"]).status_code == 404


def test_a_link_never_opens_an_existing_account(api, admin, outsider, client, signed_in):
    link = invite(api(admin), outsider.user.email)["url"]
    assert "Sign in to accept" in client.post(link, NEWCOMER).text
    assert "for someone else" in signed_in(admin).post(link, NEWCOMER).text
    assert not User.objects.get(pk=outsider.user_id).check_password(NEWCOMER["password"])

    theirs = signed_in(outsider)
    assert theirs.post(link).url == "/"
    assert theirs.get("/members").status_code == 403
    theirs.post("/accounts/switch", {"org": "other"})
    assert admin.user.email not in theirs.get("/members").text


def test_nobody_switches_into_an_organization_of_others(admin, outsider, signed_in):
    signed_in(outsider).post("/accounts/switch", {"org": admin.org.slug})
    assert signed_in(outsider).get("/").context["request"].member == outsider
