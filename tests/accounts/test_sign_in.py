import re
import time

from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from django.test import Client


def code_for(secret):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30))


def test_signing_in_is_recorded(owner, password, sign_in):
    visitor, response = sign_in(owner.user.email.upper(), password)
    assert response.url == "/"
    assert owner.org.audit_entries.get().action == "member.signed_in"
    visitor.post("/accounts/logout/")
    assert visitor.get("/").status_code == 302


def test_five_wrong_passwords_lock_the_account(owner, password, sign_in):
    for _ in range(5):
        assert "not correct" in sign_in(owner.user.email, "a wrong one")[1].text
    assert "Too many failed" in sign_in(owner.user.email, password)[1].text


def test_a_password_is_reset_by_email(owner, client, sign_in, settings, mailoutbox):
    settings.EMAIL_CONFIGURED = True
    for email in ("stranger@acme.example", owner.user.email):
        assert client.post("/accounts/password/reset/", {"email": email}).status_code == 302
    (message,) = mailoutbox
    form_url = client.get(re.search(r"http\S+", message.body)[0]).url
    client.post(form_url, {"password1": "a long enough one", "password2": "a long enough one"})
    assert sign_in(owner.user.email, "a long enough one")[1].url == "/"


def test_changing_a_password_ends_other_sessions(owner, password, sign_in):
    (here, _), (elsewhere, _) = sign_in(owner.user.email, password), sign_in(owner.user.email, password)
    fields = {"oldpassword": password, "password1": "a long enough one", "password2": "a long enough one"}
    here.post("/accounts/password/change/", fields)
    assert (here.get("/").status_code, elsewhere.get("/").status_code) == (200, 302)


def test_an_authenticator_app_guards_sign_in_and_each_code_works_once(owner, password, sign_in):
    visitor, _ = sign_in(owner.user.email, password)
    visitor.post("/accounts/reauthenticate/", {"password": password})
    secret = visitor.get("/accounts/2fa/totp/activate/").context["form"].secret
    visitor.post("/accounts/2fa/totp/activate/", {"code": code_for(secret)})
    assert secret not in str(Authenticator.objects.get(type="totp").data)

    code = code_for(secret)
    for sent, admitted in [("12345", False), (code, True), (code, False)]:
        visitor, response = sign_in(owner.user.email, password)
        assert visitor.get("/").status_code == 302
        visitor.post(response.url, {"code": sent})
        assert (visitor.get("/").status_code == 200) == admitted


def test_an_address_cannot_be_changed(owner, signed_in):
    signed_in(owner).post("/accounts/email/", {"email": "boss@acme.example", "action_add": ""})
    assert not owner.user.emailaddress_set.exists()


def test_a_fragment_asked_for_after_the_session_ended_reloads_the_page(db):
    assert Client().get("/", headers={"HX-Request": "true"})["HX-Refresh"] == "true"
