from dataclasses import dataclass

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.db import transaction
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse

from studio.accounts.mail import deliver
from studio.accounts.models import Invitation
from studio.accounts.people import clean_email, lock, set_up_account
from studio.core.errors import Conflict
from studio.core.orgs.models import Member, Role, User, audit


@dataclass
class SentInvitation:
    invitation: Invitation
    url: str
    emailed: bool


def invite(request: HttpRequest, admin: Member, email: str, role: Role) -> SentInvitation:
    """Inviting an address again replaces its link."""
    invitation = Invitation(org=admin.org, email=clean_email(email), role=role, invited_by=admin)
    with transaction.atomic():
        lock(admin.org_id)
        if admin.org.members.filter(user__email=invitation.email).exists():
            raise ValidationError({"email": f"{invitation.email} is a member already."})
        admin.org.invitations.filter(email=invitation.email).delete()
        path = reverse("invitation", args=[invitation.issue()])
        audit(admin, "invitation.created", invitation.email, role=role)
    url = settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)
    body = render_to_string("accounts/invitation_email.txt", {"invitation": invitation, "url": url})
    subject = " ".join(f"Join {admin.org.name} in Process Studio".split())
    return SentInvitation(invitation, url, deliver(EmailMessage(subject, body, to=[invitation.email])))


@transaction.atomic
def withdraw(admin: Member, invitation: Invitation) -> None:
    audit(admin, "invitation.withdrawn", invitation.email)
    invitation.delete()


@transaction.atomic
def accept(invitation: Invitation, user: User) -> Member:
    if not Invitation.objects.filter(pk=invitation.pk).delete()[0]:
        raise Conflict("This invitation has just been used or withdrawn.")
    member, _ = Member.objects.get_or_create(org=invitation.org, user=user, defaults={"role": invitation.role})
    audit(member, "member.joined", user.email, role=member.role)
    return member


@transaction.atomic
def accept_as_newcomer(invitation: Invitation, name: str, password: str) -> Member:
    # A link never sets the password of an account that exists: that would open its other organizations.
    user, created = User.objects.get_or_create(email=invitation.email)
    if not created:
        raise Conflict("This address has an account already. Sign in, then open the link again.")
    set_up_account(user, name, password, verified=invitation.invited_by is None)
    return accept(invitation, user)
