"""What the operator's account commands share."""

from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError
from django.db import transaction

from studio.core.errors import Conflict, sentence
from studio.core.orgs.models import Org
from studio.ops import identity, startup


class OperatorCommand(BaseCommand):
    """Works before the first `serve`, commits whole, and reports a refusal as one line."""

    requires_system_checks = []
    needs_the_keys = True

    def run(self, options: dict[str, Any]) -> str:
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> str:
        startup.migrate()
        if self.needs_the_keys and (problems := identity.key_problems()):
            raise CommandError("\n".join(problems))
        try:
            with transaction.atomic():
                return self.run(options)
        except (ValidationError, Conflict) as error:
            raise CommandError(sentence(error)) from error


def clean_slug(slug: str) -> str:
    try:
        return str(Org._meta.get_field("slug").clean(slug, None))
    except ValidationError as error:
        raise ValidationError("An organization's slug is up to 50 letters, digits, hyphens and underscores.") from error


def link_to(path: str) -> str:
    return (settings.PUBLIC_URL or "http://127.0.0.1:8000") + path
