from datetime import datetime
from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema
from pydantic import StringConstraints

from studio.accounts import invitations, keys, people
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.content.base import Strict
from studio.core.orgs.models import Member, Role

router = Router(tags=["Members and keys"], auth=needs("administer"))


class RoleChange(Strict):
    role: Role


class NewInvitation(RoleChange):
    email: str = Field(max_length=254, json_schema_extra={"format": "email"})


class NewKey(Strict):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]


class MemberOut(Schema):
    id: int
    email: str = Field(validation_alias="user.email")
    name: str = Field(validation_alias="user.name")
    role: Role


class InvitationOut(Schema):
    id: int
    email: str
    role: Role
    expires: datetime


class SentInvitationOut(InvitationOut):
    url: str = Field(description="Given only now.")
    emailed: bool


class KeyOut(Schema):
    id: int
    name: str
    prefix: str
    email: str = Field(validation_alias="member.user.email")
    created: datetime


class IssuedKeyOut(Schema):
    id: int
    name: str
    key: str = Field(description="Given only now.")


@router.get("/me", response=MemberOut, auth=needs("view"))
def get_me(request: ApiRequest) -> Member:
    """The member that this key acts as."""
    return request.auth


@router.get("/members", response=Listing[MemberOut])
def list_members(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    return listing(request.auth.org.members.select_related("user").order_by("id"), window)


@router.patch("/members/{int:member_id}", response=MemberOut)
def change_member(request: ApiRequest, member_id: int, body: RoleChange) -> Member:
    """409 for the only admin."""
    member = get_object_or_404(request.auth.org.members, pk=member_id)
    people.change_role(request.auth, member, body.role)
    return member


@router.delete("/members/{int:member_id}", response={204: None})
def remove_member(request: ApiRequest, member_id: int) -> None:
    """Their keys and the invitations they sent stop working. 409 for the only admin."""
    people.remove_member(request.auth, get_object_or_404(request.auth.org.members, pk=member_id))


@router.get("/invitations", response=Listing[InvitationOut])
def list_invitations(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    return listing(request.auth.org.invitations.all(), window)


@router.post("/invitations", response={201: SentInvitationOut})
def create_invitation(request: ApiRequest, body: NewInvitation) -> dict[str, Any]:
    sent = invitations.invite(request, request.auth, body.email, body.role)
    return {**dict(InvitationOut.from_orm(sent.invitation)), "url": sent.url, "emailed": sent.emailed}


@router.delete("/invitations/{int:invitation_id}", response={204: None})
def withdraw_invitation(request: ApiRequest, invitation_id: int) -> None:
    invitations.withdraw(request.auth, get_object_or_404(request.auth.org.invitations, pk=invitation_id))


@router.get("/keys", response=Listing[KeyOut], auth=needs("view"))
def list_keys(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    """Your own keys; for an admin, everyone's."""
    return listing(keys.keys_seen_by(request.auth), window)


@router.post("/keys", response={201: IssuedKeyOut})
def create_key(request: ApiRequest, body: NewKey) -> dict[str, Any]:
    """For admins. Others create keys on their account page, so that a leaked key cannot make itself a successor."""
    key, secret = keys.create_key(request.auth, body.name)
    return {"id": key.pk, "name": key.name, "key": secret}


@router.delete("/keys/{int:key_id}", response={204: None}, auth=needs("view"))
def revoke_key(request: ApiRequest, key_id: int) -> None:
    keys.revoke_key(request.auth, get_object_or_404(keys.keys_seen_by(request.auth), pk=key_id))
