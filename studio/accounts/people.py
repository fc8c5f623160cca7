"""Accounts, and the changes that an admin or the operator makes to who belongs."""

from allauth.account.models import EmailAddress
from django.contrib.auth.hashers import make_password
from django.core.exceptions import ValidationError
from django.db import transaction

from studio.core.errors import Conflict
from studio.core.orgs.models import Member, Org, Role, User, audit


def clean_email(email: str) -> str:
    email = email.strip().lower()
    try:
        User._meta.get_field("email").clean(email, None)
    except ValidationError as error:
        raise ValidationError({"email": "Enter an email address, such as name@example.com."}) from error
    return email


def account_for(email: str) -> User:
    """A new account has no password, so nobody can sign in to it yet."""
    return User.objects.get_or_create(email=clean_email(email), defaults={"password": make_password(None)})[0]


def set_up_account(user: User, name: str, password: str, *, verified: bool) -> None:
    """`verified` means that the operator vouches for the address. An admin, who may open their own link, cannot."""
    user.name = name
    user.set_password(password)
    user.save()
    EmailAddress.objects.update_or_create(user=user, email=user.email, defaults={"primary": True, "verified": verified})


@transaction.atomic
def change_role(admin: Member, member: Member, role: Role) -> None:
    if role != Role.ADMIN:
        _keep_another_admin(member)
        member.invitations.all().delete()
    if role != member.role:
        audit(admin, "member.role_changed", member.user.email, before=member.role, after=role)
    member.role = role
    Member.objects.filter(pk=member.pk).update(role=role)


@transaction.atomic
def remove_member(admin: Member, member: Member) -> None:
    _keep_another_admin(member)
    audit(admin, "member.removed", member.user.email, role=member.role)
    member.delete()


def lock(org_id: int) -> None:
    """Changes to one organization's people take turns."""
    Org.objects.select_for_update(no_key=True).get(pk=org_id)


def _keep_another_admin(member: Member) -> None:
    lock(member.org_id)
    admins = Member.objects.filter(org_id=member.org_id, role=Role.ADMIN).values_list("pk", flat=True)
    if list(admins) == [member.pk]:
        raise Conflict(f"{member.user} is the only admin. Make someone else an admin first.")
