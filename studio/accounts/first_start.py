"""The link that `serve` prints until somebody has signed in."""

import secrets

from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.text import slugify

from studio.accounts.models import SetupLink, opened_by
from studio.accounts.people import account_for, set_up_account
from studio.core.errors import Conflict
from studio.core.orgs.models import Member, Org, Role, User, audit


def needs_setup() -> bool:
    return not User.objects.filter(last_login__isnull=False).exists()


def new_setup_path() -> str | None:
    return reverse("setup", args=[SetupLink().issue()]) if needs_setup() else None


def link_works(token: str) -> bool:
    return SetupLink.objects.filter(opened_by(token)).exists() and needs_setup()


@transaction.atomic
def create_first_admin(*, organization: str, name: str, email: str, password: str) -> Member:
    # Every start prints a link. Whoever deletes them all is the one who came first.
    if not SetupLink.objects.all().delete()[0]:
        raise Conflict("This link has just been used.")
    slug = slugify(organization)[:40] or "org"
    if Org.objects.filter(slug=slug).exists():
        slug += f"-{secrets.token_hex(3)}"
    user = account_for(email)
    user.last_login = timezone.now()
    set_up_account(user, name, password, verified=True)
    member = Member.objects.create(org=Org.objects.create(slug=slug, name=organization), user=user, role=Role.ADMIN)
    audit(member, "org.created", organization)
    return member
