from argparse import ArgumentParser
from typing import Any

from studio.accounts.commands import OperatorCommand, clean_slug
from studio.accounts.keys import create_key
from studio.accounts.people import account_for, change_role
from studio.core.orgs.models import Member, Org, Role, audit


class Command(OperatorCommand):
    help = "Print a new API key, creating the organization, the account and the membership if they are missing."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--org", required=True, metavar="SLUG")
        parser.add_argument("--email", required=True)
        parser.add_argument("--role", required=True, choices=Role.values, help="becomes the member's role")
        parser.add_argument("--name", default="Command line", help="what the key is for")

    def run(self, options: dict[str, Any]) -> str:
        org, _ = Org.objects.get_or_create(slug=clean_slug(options["org"]), defaults={"name": options["org"]})
        user, role = account_for(options["email"]), Role(options["role"])
        member, created = Member.objects.get_or_create(org=org, user=user, defaults={"role": role})
        if created:
            audit(member, "member.joined", user.email, role=role)
        change_role(member, member, role)
        _, secret = create_key(member, options["name"][:100])
        return f"A key for {user.email}, {role.label.lower()} in {org.slug}. It is not shown again:\n{secret}"
