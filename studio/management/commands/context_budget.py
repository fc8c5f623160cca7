import json
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from studio.admin.context_budget import context_budget
from studio.core.content.limits import ContextSettings
from studio.core.errors import sentence
from studio.core.orgs.models import Org
from studio.ops import startup


class Command(BaseCommand):
    help = "Print how a model's window is shared out, as JSON."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("model", help="a litellm model id or, with --org, a connection's name")
        parser.add_argument("--tokens", type=int, default=0, help="the size of a prompt to measure against it")
        parser.add_argument("--org", metavar="SLUG", help="use this organization's connections and defaults")
        parser.add_argument("--context-output-reserve", type=int, metavar="TOKENS", help="room kept for the reply")
        parser.add_argument("--context-threshold", type=float, metavar="SHARE", help="where compaction starts")

    def handle(self, *args: Any, model: str, tokens: int, org: str | None, **options: Any) -> None:
        if not 0 <= tokens <= 10**12:
            raise CommandError("--tokens must be between 0 and 1,000,000,000,000.")
        if org:
            startup.migrate()
        try:
            chosen = ContextSettings(
                output_reserve=options["context_output_reserve"], threshold=options["context_threshold"]
            )
            report = context_budget(Org.objects.get(slug=org) if org else None, model, tokens, chosen)
        except Org.DoesNotExist:
            raise CommandError(f"There is no organization “{org}”.") from None
        except ValueError as error:
            raise CommandError(sentence(error)) from None
        self.stdout.write(json.dumps(report, indent=2))
