import threading

import pytest
from django.db import connection

from studio.accounts.people import change_role
from studio.core.errors import Conflict
from studio.core.orgs.models import Role


def test_the_only_admin_stays(api, admin, signed_in):
    api(admin).patch(f"/members/{admin.id}", {"role": "owner"}, status=409)
    api(admin).delete(f"/members/{admin.id}", status=409)
    assert "only admin" in signed_in(admin).post(f"/members/{admin.id}", {"role": "auditor"}).text
    assert "only admin" in signed_in(admin).post(f"/members/{admin.id}/remove", follow=True).text
    assert api(admin).get("/me")["role"] == "admin"


@pytest.mark.django_db(transaction=True)
def test_two_admins_who_demote_each_other_leave_one(admin, owner):
    change_role(admin, owner, Role.ADMIN)
    start, refused = threading.Barrier(2), []

    def demote(actor, other):
        start.wait()
        try:
            change_role(actor, other, Role.AUDITOR)
        except Conflict:
            refused.append(actor)
        connection.close()

    threads = [threading.Thread(target=demote, args=pair) for pair in [(admin, owner), (owner, admin)]]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(refused) == admin.org.members.filter(role="admin").count() == 1


def test_a_removed_member_loses_pages_and_keys_at_once(api, admin, owner, signed_in):
    key, browser = api(owner), signed_in(owner)
    api(admin).delete(f"/members/{owner.id}", status=204)
    key.get("/me", status=401)
    assert browser.get("/skills").status_code == 403
    assert browser.get("/accounts/profile").status_code == 200
    assert api(admin).get("/audit", q="removed")["items"][0]["subject"] == owner.user.email


def test_members_are_out_of_reach_of_other_roles_and_organizations(api, admin, owner, outsider, signed_in):
    invitation = api(admin).post("/invitations", {"email": "new@acme.example", "role": "owner"})
    for member, status in [(owner, 403), (outsider, 404)]:
        api(member).patch(f"/members/{owner.id}", {"role": "admin"}, status=status)
        api(member).delete(f"/members/{owner.id}", status=status)
        api(member).delete(f"/invitations/{invitation['id']}", status=status)
        for path in [owner.id, f"{owner.id}/remove", f"invitations/{invitation['id']}/withdraw"]:
            assert signed_in(member).post(f"/members/{path}", {"role": "admin"}).status_code == status
    assert [item["email"] for item in api(outsider).get("/members")["items"]] == [outsider.user.email]
