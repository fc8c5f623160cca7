import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import connection

from documents.models import Document
from documents.uploads import store
from runs.api.shapes import RunOut, run_detail
from runs.engine.foreground import work_through
from runs.engine.launch import launch
from runs.engine.plan import TrialMode
from runs.models import Phase, Run, Status, Step
from runs.reviews.deciding import open_reviews
from studio.core.cases.models import Case
from studio.core.content.limits import ContextSettings
from studio.core.content.schema import parse_content
from studio.core.errors import sentence
from studio.core.fields import json_text
from studio.core.jobs.dispatch import advance
from studio.ops import startup

WAITING_FOR_A_PERSON = 3


class Command(BaseCommand):
    help = "Run a published case. Progress goes to stderr and the result, as JSON, to stdout."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug")
        parser.add_argument(
            "--input", action="extend", nargs="+", default=[], metavar="NAME=FILE", help="a file, doc:ID or a value"
        )
        parser.add_argument("--org", metavar="SLUG", help="needed if several organizations have this case")
        parser.add_argument("--trial", action="store_true", help="record writes without making them")
        parser.add_argument("--allow-reads", action="store_true", help="let a trial make read-only outside calls")
        parser.add_argument("--context-output-reserve", type=int, metavar="TOKENS", help="room kept for the reply")
        parser.add_argument("--context-threshold", type=float, metavar="SHARE", help="where compaction starts")

    def handle(self, *args: Any, slug: str, org: str | None, trial: bool, **options: Any) -> None:
        startup.migrate()
        startup.join_installation()
        case = find_case(slug, org)
        try:
            chosen = ContextSettings(
                output_reserve=options["context_output_reserve"], threshold=options["context_threshold"]
            )
            # Never saved: for this launch the options stand in for the organization's defaults.
            case.org.context = chosen.over(case.org.context_settings()).model_dump()
            mode = TrialMode(allow_reads=options["allow_reads"])
            run = launch(case.org, inputs=self._inputs(case, options["input"]), case=case, trial=trial, mode=mode)
        except (ValueError, ValidationError, OSError) as error:
            raise CommandError(sentence(error)) from None
        self._say(f"Started {run.id}")
        run = self._follow(run)
        self.stdout.write(json_text(RunOut(**run_detail(run)).model_dump()))
        if run.is_live:
            for review in open_reviews(run):
                self._say(f"Waiting in the inbox: {review.question}")
            sys.exit(WAITING_FOR_A_PERSON)
        if run.status != Status.COMPLETED:
            raise CommandError(run.stop_reason)

    def _inputs(self, case: Case, pairs: list[str]) -> dict[str, Any]:
        declared = {each.name: each for each in parse_content(case.published.content).inputs} if case.published else {}
        inputs: dict[str, Any] = {}
        for pair in pairs:
            name, _, value = pair.partition("=")
            if name not in declared or (name in inputs and not declared[name].multiple):
                raise CommandError(
                    f"Give each input once, as NAME=VALUE. The case has: {', '.join(declared) or 'none'}."
                )
            if declared[name].type == "document" and not value.startswith("doc:"):
                with Path(value).open("rb") as file:
                    document = store(case.org, Path(value).name, file)
                self._say(f"Reading {document.name} as {document.pk}")
                _read_now(document)
                value = f"doc:{document.pk}"
            inputs[name] = [*inputs.get(name, []), value] if declared[name].multiple else value
        return inputs

    def _follow(self, run: Run) -> Run:
        def work() -> Run:
            try:
                return work_through(run)
            finally:
                connection.close()

        told: set[int] = set()
        with ThreadPoolExecutor(1) as thread:
            working, finished = thread.submit(work), False
            while not finished:
                finished = bool(wait([working], timeout=0.3).done)
                done = Step.objects.filter(run__root_id=run.pk, phase=Phase.DONE).order_by("id")
                for pk, title, iteration, action, success in done.values_list(
                    "pk", "run__title", "iteration", "action", "success"
                ):
                    if pk not in told:
                        told.add(pk)
                        self._say(f"{title[:40]}: {iteration}. {action or 'no action'} {'ok' if success else 'failed'}")
            return working.result()

    def _say(self, line: str) -> None:
        self.stderr.write(printable(line), style_func=str)


def printable(line: str) -> str:
    """A model's or a file's text must not be able to drive the terminal."""
    return "".join(each if each.isprintable() else " " for each in line)


def find_case(slug: str, org: str | None) -> Case:
    cases = list(Case.objects.filter(slug=slug, **({"org__slug": org} if org else {})).select_related("org"))
    if len(cases) > 1:
        raise CommandError(f"Choose one with --org: {', '.join(case.org.slug for case in cases)}.")
    if not cases:
        raise CommandError(f"There is no case “{slug}”.")
    return cases[0]


def _read_now(document: Document) -> None:
    while Document.objects.filter(pk=document.pk, status=Document.Status.PROCESSING).exists():
        advance(Document, document.pk)
        time.sleep(0.05)
