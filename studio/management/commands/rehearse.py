import sys
import time
from decimal import Decimal
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import transaction
from django.utils import timezone

from runs.engine.foreground import POLL_SECONDS, work_through
from runs.models import LIVE, Rehearsal, Run
from runs.models.trials import RehearsalStatus
from runs.trials.rehearsing import USUAL_BUDGET, rehearse, stop
from studio.core.api.encoding import exact_json
from studio.core.errors import Conflict, sentence
from studio.core.fields import json_text
from studio.core.jobs.dispatch import advance
from studio.core.jobs.lease import claimable
from studio.editor.lifecycle import CaseFile
from studio.management.commands.run_case import find_case, printable
from studio.trying.api import NewRehearsal
from studio.trying.report import RehearsalReport, report_of

REGRESSED, NOT_PASSED = 1, 3


class Command(BaseCommand):
    help = "Run a case's draft over its examples. Progress goes to stderr and the report, as JSON, to stdout."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument("--org", metavar="SLUG", help="needed if several organizations have this case")
        parser.add_argument("--max-cost-usd", default=USUAL_BUDGET, metavar="DOLLARS", help="for all runs together")
        parser.add_argument("--connection", metavar="NAME", help="stands in for each of the draft's models")
        parser.add_argument("--file", type=Path, help="an exported case to rehearse in place of the draft")

    def handle(self, *args: Any, slug: str, org: str | None, max_cost_usd: Decimal, **options: Any) -> None:
        case = find_case(slug, org)
        # With no server beside it, nothing else would finish one that a killed command left.
        for earlier in case.rehearsals.filter(status=RehearsalStatus.RUNNING):
            self._say("Finishing the rehearsal that is under way")
            self._follow(earlier)
        try:
            asked = NewRehearsal(max_cost_usd=max_cost_usd, connection=options["connection"])
            if options["file"]:
                # Never saved: the draft stays as it is.
                case.draft = CaseFile.model_validate(exact_json(options["file"].read_text("utf-8-sig"))).content
            rehearsal = rehearse(case, asked.max_cost_usd, asked.connection or "")
        except (ValueError, ValidationError, Conflict, OSError) as error:
            raise CommandError(sentence(error), returncode=NOT_PASSED) from None
        try:
            self._follow(rehearsal)
        except KeyboardInterrupt:
            with transaction.atomic():
                stop(rehearsal, "The command was interrupted.")
            raise
        report = report_of(rehearsal)
        self._tell(report)
        self.stdout.write(json_text(report.model_dump()))
        if report.status != RehearsalStatus.PASSED:
            sys.exit(REGRESSED if report.regressions else NOT_PASSED)

    def _follow(self, rehearsal: Rehearsal) -> None:
        told, takes = 0, rehearsal.takes
        while rehearsal.is_live:
            advance(Rehearsal, rehearsal.pk)
            if (finished := takes.filter(result__isnull=False).count()) > told:
                told = finished
                self._say(f"Finished {told} of {takes.count()} runs")
            for run in Run.objects.filter(take__rehearsal=rehearsal, status__in=LIVE):
                work_through(run)
            rehearsal.refresh_from_db()
            if rehearsal.is_live and not rehearsal.row().filter(claimable(timezone.now())).exists():
                time.sleep(POLL_SECONDS)

    def _tell(self, report: RehearsalReport) -> None:
        for each in report.examples:
            self._say(f"{each.outcome.replace('_', ' ')}: {each.name}")
            for line in [*each.draft.failures, *each.draft.unrecorded] if each.draft else []:
                self._say(f"  {line}")
        passed = f"{report.draft.passed} of {len(report.examples)} passed"
        self._say(f"{report.status.label}: {passed}, for ${report.spent_usd:f} of ${report.budget_usd:f}.")

    def _say(self, line: str) -> None:
        self.stderr.write(printable(line), style_func=str)
