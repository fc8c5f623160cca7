"""Starting runs."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError

from runs.engine.account import account_of
from runs.engine.plan import PLAIN, Plan, TrialMode
from runs.engine.planning import check_caps, plan_run
from runs.engine.tree import new_run
from runs.listing import given_texts, make_findable
from runs.models import Run
from studio.core.batches import Batch
from studio.core.cases.models import Case
from studio.core.content.schema import AgentContent, Content, dump_content, parse_content
from studio.core.orgs.models import Org, User


def launch(
    org: Org,
    content: Content | None = None,
    inputs: Mapping[str, Any] | None = None,
    *,
    case: Case | None = None,
    user: User | None = None,
    previous: Run | None = None,
    trial: bool = False,
    mode: TrialMode = PLAIN,
    idempotency_key: str = "",
) -> Run:
    """Runs the content, or else the case's published revision. Both together run the content as that case's draft."""
    asked = [content and dump_content(content), inputs, case and case.pk, previous and previous.pk, trial, mode]
    digest = hashlib.sha256(json.dumps(asked, sort_keys=True, default=str).encode()).hexdigest()
    if earlier := _launched_before(org, idempotency_key, digest):
        return earlier
    if mode != PLAIN and not trial:
        raise ValidationError({"trial": "Those options are for a trial run."})
    revision = None
    if content:
        check_caps(org, content)
    elif case is None or case.published is None or case.archived:
        raise ValidationError({"case": "Only a case that is published, and not archived, can be launched."})
    else:
        revision = case.published
        content = parse_content(revision.content)
    if previous and previous.is_live:
        raise ValidationError({"previous_run_id": "That run has not ended. Resume it, or cancel it first."})
    plan = plan_run(
        org, content, inputs or {}, case=case, account=account_of(previous) if previous else None, mode=mode
    )
    given = given_texts(org, plan.values["input"])
    try:
        with Batch().atomic():
            _hold(org, plan, previous)
            run = new_run(
                plan,
                org_id=org.pk,
                title=case.name if case else _title(content),
                given=" · ".join(given.values())[:200],
                case=case,
                revision=revision,
                launched_by=user,
                previous=previous,
                trial=trial,
                idempotency_key=idempotency_key,
                request_digest=digest if idempotency_key else "",
            )
            make_findable(run, given)
            return run
    except IntegrityError:
        if earlier := _launched_before(org, idempotency_key, digest):
            return earlier
        raise


def _hold(org: Org, plan: Plan, previous: Run | None) -> None:
    """Retention takes the same locks, so either it sees the new run, or the launch sees what it removed."""
    if previous:
        Run.lock(previous.root_id)
        if not previous.row().exists():
            raise ValidationError({"previous_run_id": "That run has just been removed."})
    if not plan.documents:
        return
    documents = org.documents.filter(pk__in=plan.documents).order_by("pk").select_for_update(no_key=True)
    if gone := plan.documents.keys() - set(documents.values_list("pk", flat=True)):
        raise ValidationError({"inputs": f"The document {min(gone)} has just been removed. Upload it again."})


def _launched_before(org: Org, key: str, digest: str) -> Run | None:
    run = org.runs.exclude(idempotency_key="").filter(idempotency_key=key).first() if key else None
    if run and run.request_digest != digest:
        raise ValidationError({"Idempotency-Key": "This key was used for a different request."})
    return run


def _title(content: Content) -> str:
    if isinstance(content, AgentContent):
        return content.objective.splitlines()[0][:200]
    return ", ".join(step.name for step in content.steps)[:200]
