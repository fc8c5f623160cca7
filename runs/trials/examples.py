"""Keeping a finished run as an example of its case."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from runs.context.results import plain
from runs.models import LIVE, Decision, Example, Recording, Review, Run, Step, Take
from runs.trials.effects import NOT_MADE, call_key
from runs.trials.expectations import Expectations
from runs.trials.observing import Observed, ToolUse, changes, is_correction
from runs.trials.replaying import kept
from studio.core.cases.models import Case
from studio.core.errors import Conflict
from studio.core.orgs.models import Member, audit

MOST_EXAMPLES = 200
ROWS_EXPECTED, RUNS_LOOKED_AT = 20, 100
# A model words anything longer differently each time, so it is not expected unless someone asks for it.
MOST_WORDS = 3


def can_keep(run: Run) -> bool:
    return bool(run.case_id) and not (run.parent_id or run.is_live or run.plan["mode"]["example"])


def keep(member: Member, run: Run, name: str = "") -> Example:
    """It expects what the run did, as people corrected it."""
    member.require("edit")
    if not (run.case and can_keep(run)):
        raise Conflict("Only a finished run of a case can be an example, and not one from a rehearsal.")
    if run.case.examples.count() >= MOST_EXAMPLES:
        raise Conflict(f"A case has at most {MOST_EXAMPLES} examples. Delete one first.")
    seen = Observed(run)
    example = Example(
        case=run.case,
        run=run,
        name=name or f"Run of {timezone.localtime(run.created):%-d %B %Y, %H:%M}",
        inputs={name: value for name, value in run.plan["values"]["input"].items() if value is not None},
        decisions=[kept(review) for review in seen.reviews],
        exceptions={each.id: each._asdict() for each in seen.exceptions},
        expected=_dumped(_expectations(seen)),
        kept_by=member.user,
    )
    recordings = list(_recordings(example, seen))
    try:
        with transaction.atomic():
            example.save()
            Recording.objects.bulk_create(recordings, batch_size=200)
            audit(member, "example.kept", run.case.slug, example=example.pk, run=run.pk)
    except IntegrityError as error:
        raise Conflict("This run is an example already.") from error
    return example


def change(member: Member, example: Example, name: str, expected: Expectations, version: int) -> None:
    if unknown := [n for n, each in enumerate(expected.verdicts) if each.exception not in example.exceptions]:
        raise ValidationError({f"expected.verdicts.{unknown[0]}.exception": "The example has no such exception."})
    stored = _dumped(expected)
    with transaction.atomic():
        unchanged = Example.objects.filter(pk=example.pk, version=version)
        if not unchanged.update(name=name, expected=stored, version=version + (stored != example.expected)):
            raise Conflict("Someone else changed this example since you opened it.")
        audit(member, "example.edited", example.case.slug, example=example.pk)
    example.refresh_from_db()


def delete(member: Member, example: Example) -> None:
    with transaction.atomic():
        audit(member, "example.deleted", example.case.slug, example=example.pk, name=example.name)
        example.delete()


def offered(case: Case) -> list[tuple[Run, int]]:
    """Recent runs in which reviewers corrected the model, and which are not examples yet, each with how often."""
    # As outer joins, these make PostgreSQL expect few runs and sort all that the case has.
    unused = [~Exists(model.objects.filter(run=OuterRef("pk"))) for model in (Example, Take)]
    launched = Run.objects.filter(*unused, org=case.org_id, case=case, parent=None)
    newest = launched.exclude(status__in=LIVE).order_by("-created").only("created", "status", "llm_calls")
    runs = [run for run in newest[:RUNS_LOOKED_AT] if run.llm_calls]
    counts = corrections([run.pk for run in runs])
    return [(run, counts[run.pk]) for run in runs if counts[run.pk]]


def corrections(root_ids: list[str]) -> Counter[str]:
    """For each run, the proposals that people edited or rejected, and the opinions that they decided against."""
    reviews = Review.objects.filter(run__root_id__in=root_ids, kind=Review.Kind.APPROVAL, decided_by__isnull=False)
    asked = reviews.annotate(root=F("run__root_id")).only("decision", "arguments", "decided_arguments")
    roots = [each.root for each in asked if each.arguments is not None and is_correction(each)]
    return Counter([*roots, *_overruled(root_ids).values_list("match__run__root_id", flat=True)])


def _overruled(root_ids: list[str]) -> QuerySet[Decision]:
    decisions = Decision.objects.filter(
        match__run__root_id__in=root_ids, undone_at=None, match__opinions__exception_id=F("exception_id")
    )
    return decisions.alias(opinion=F("match__opinions__decision")).exclude(opinion__in=["unsure", F("kind")])


def _recordings(example: Example, seen: Observed) -> Iterator[Recording]:
    for use in seen.uses:
        # A read that a trial did not make has no answer to record, nor has a call whose answer was lost.
        was_not_made = use.step.effect.startswith(NOT_MADE) and not changes(use.spec)
        if not was_not_made and (use.step.kind != Step.Kind.TURN or use.step.is_data):
            said = {"arguments": use.arguments, "success": use.step.success, "result": _result(use)}
            yield Recording(example=example, key=call_key(use.spec, use.arguments), tool=use.spec.name, **said)


def _result(use: ToolUse) -> Any:
    if use.step.kind == Step.Kind.TURN:
        return use.step.whole_observation()
    output = use.run.outputs[use.step.action]
    if not use.step.success:
        return output.get("error", "")
    return {name: value for name, value in output.items() if not (use.approval and name in ("approved", "by", "text"))}


def _expectations(seen: Observed) -> Expectations:
    run = seen.run
    # A rejection ended the run, and the hope is for a draft that is not rejected.
    was_rejected = any(each.step.kind == Step.Kind.WORKFLOW and each.decision == "reject" for each in seen.corrected)
    answer = _settled(run.answer) if isinstance(run.answer, dict) and not seen.corrected else {}
    writes = [
        {
            "to": target,
            "count": seen.write_counts.get(target, 0),
            "including": list(filter(None, map(_settled, seen.written_rows.get(target, [])[:ROWS_EXPECTED]))),
        }
        for target in dict.fromkeys(seen.targets.values())
    ]
    # Where the model was unsure, leaving it to people was no mistake.
    judged = [each for each in seen.exceptions if each.verdict and each.opinion not in (None, "unsure")]
    return Expectations.model_validate(
        {
            "status": None if was_rejected else run.status,
            "exception_count": seen.exception_count,
            "max_corrections": 0 if seen.proposals else None,
            "answer": [{"field": name, "equals": text} for name, text in answer.items()],
            "writes": writes,
            "verdicts": [{"exception": each.id, "verdict": each.verdict} for each in judged],
        }
    )


def _settled(values: dict[str, Any]) -> dict[str, str]:
    texts = {name[:1000]: plain(value) for name, value in values.items() if value not in (None, "")}
    return {name: text for name, text in texts.items() if len(text) <= 200 and len(text.split()) <= MOST_WORDS}


def _dumped(expected: Expectations) -> dict[str, Any]:
    return expected.model_dump(mode="json", exclude_defaults=True)
