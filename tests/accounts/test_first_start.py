import io

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from studio.accounts.first_start import new_setup_path
from studio.core.orgs.models import ApiKey, Member, Org

FIRST = {"organization": "Acme Ltd", "name": "Admin", "email": "Admin@Acme.example", "password": "a long enough one"}
pytestmark = pytest.mark.django_db


def last_line(*command):
    output = io.StringIO()
    call_command(*command, stdout=output)
    return output.getvalue().splitlines()[-1]


def test_the_first_link_used_ends_every_link(client):
    earlier, link = new_setup_path(), new_setup_path()
    assert client.get("/setup/guessed").status_code == 404
    assert client.post(link, FIRST).url == "/"
    assert b"Acme Ltd" in client.get("/members").content
    member = Member.objects.get()
    assert (member.role, member.user.email, member.org.slug) == ("admin", "admin@acme.example", "acme-ltd")
    assert [Client().post(path, FIRST).status_code for path in (link, earlier)] == [404, 404]
    assert new_setup_path() is None


def test_a_weak_password_keeps_the_link_and_what_was_typed(client):
    link = new_setup_path()
    refused = client.post(link, FIRST | {"password": "short"})
    assert refused.status_code == 422
    assert 'value="Acme Ltd"' in refused.text
    assert "at least 10 characters" in refused.text
    assert not Org.objects.exists()
    assert client.post(link, FIRST).status_code == 302


def test_sign_up_is_closed(client):
    fields = {"email": "new@acme.example", "password1": "a long enough one", "password2": "a long enough one"}
    assert "You need an invitation" in client.post("/accounts/signup/", fields).text
    assert client.get("/").status_code == 302


def test_create_api_key_creates_what_is_missing():
    def member(email, role):
        return ApiKey.member_for(last_line("create_api_key", "--org", "acme", "--email", email, "--role", role))

    first = member("a@acme.example", "admin")
    assert not first.user.has_usable_password()
    assert member("A@acme.example", "admin") == first
    assert member("b@acme.example", "auditor").org == first.org
    assert member("b@acme.example", "reviewer").role == "reviewer"
    with pytest.raises(CommandError, match="only admin"):
        member("a@acme.example", "owner")
    with pytest.raises(CommandError, match="email address"):
        member("nobody", "owner")


def test_the_operator_creates_an_organization_and_its_first_admin_joins(client):
    link = last_line("create_org", "north", "--name", "North", "--email", "admin@north.example")
    client.post(link, {"name": "Admin", "password": "a long enough one"})
    assert Member.objects.filter(org__name="North", role="admin").exists()
    with pytest.raises(CommandError, match="exists already"):
        last_line("create_org", "north", "--email", "other@north.example")


def test_the_operator_resets_a_password_without_mail(client, owner, sign_in):
    assert "reset_sign_in" in client.get("/accounts/password/reset/").text
    link = last_line("reset_sign_in", "--email", owner.user.email)
    client.post(client.get(link).url, {"password1": "a long enough one", "password2": "a long enough one"})
    assert sign_in(owner.user.email, "a long enough one")[1].url == "/"
    assert Client().get(link).context["token_fail"]
