from argparse import ArgumentParser
from typing import Any

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from allauth.mfa.models import Authenticator
from django.core.management import CommandError
from django.urls import reverse

from studio.accounts.commands import OperatorCommand, link_to
from studio.accounts.people import clean_email
from studio.core.orgs.models import User, audit


class Command(OperatorCommand):
    help = "Print a link at which someone chooses a new password. It needs no mail server."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--email", required=True)
        parser.add_argument("--two-factor", action="store_true", help="also remove their authenticator app and codes")

    def run(self, options: dict[str, Any]) -> str:
        user = User.objects.filter(email=clean_email(options["email"])).first()
        if user is None:
            raise CommandError(f"Nobody has the address {options['email']}.")
        if options["two_factor"]:
            Authenticator.objects.filter(user=user).delete()
        for member in user.memberships.all():
            audit(member, "member.reset_by_operator", user.email, two_factor=options["two_factor"])
        parts = [user_pk_to_url_str(user), default_token_generator.make_token(user)]
        return f"Send this link to {user.email}:\n{link_to(reverse('account_reset_password_from_key', args=parts))}"
