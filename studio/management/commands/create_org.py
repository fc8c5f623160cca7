from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError
from django.urls import reverse

from studio.accounts.commands import OperatorCommand, clean_slug, link_to
from studio.accounts.models import Invitation
from studio.accounts.people import clean_email
from studio.core.orgs.models import Org, Role


class Command(OperatorCommand):
    help = "Create an organization, and print the invitation for its first admin."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--email", required=True, help="the first admin's address")
        parser.add_argument("--name", default="", help="the name that pages show")

    def run(self, options: dict[str, Any]) -> str:
        slug, email = clean_slug(options["slug"]), clean_email(options["email"])
        org, _ = Org.objects.get_or_create(slug=slug, defaults={"name": options["name"][:100] or slug})
        if org.members.exists():
            raise CommandError(f"The organization {slug} exists already. Its admins invite further members.")
        org.invitations.all().delete()
        token = Invitation(org=org, email=email, role=Role.ADMIN).issue()
        return f"Send this link to {email}. It works once, for 7 days:\n{link_to(reverse('invitation', args=[token]))}"
