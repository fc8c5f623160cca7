"""A person's decision on a review, and what it sets going again."""

from typing import Any

from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from runs.actions.base import Effect, Scope
from runs.actions.kinds import prepare
from runs.engine.acting import REFUSALS, UNKNOWN_OUTCOME_CHOICES
from runs.engine.plan import Plan
from runs.engine.tree import stir
from runs.engine.values import checked_values
from runs.models import Review, Run, Status, Step
from studio.core.content.steps import ActionStep, AnyStep, FormStep
from studio.core.errors import Conflict, sentence
from studio.core.jobs.dispatch import wake
from studio.core.orgs.models import Member, audit
from studio.core.orgs.models.members import ROLES_WITH
from studio.core.text import storable

Kind = Review.Kind
LONGEST_TEXT = 10_000
# For each kind, what a client may send and what it is recorded as.
DECISIONS: dict[str, dict[str, str]] = {
    Kind.QUESTION: {"answer": "answer", "approve": "approve", "reject": "reject"},
    Kind.APPROVAL: {"approve": "approve", "reject": "reject"},
    Kind.FORM: {"answer": "answer", "approve": "answer", "reject": "reject"},
    Kind.ESCALATION: {"answer": "answer", "approve": "approve", "reject": "reject"},
    # Neither of the general words sends the call again: only `retry` does.
    Kind.UNKNOWN_OUTCOME: {word: word for word in UNKNOWN_OUTCOME_CHOICES} | {"approve": "happened", "reject": "skip"},
    Kind.EXCEPTIONS: {"approve": "approve", "reject": "reject"},
}


def decide(
    member: Member, review: Review, decision: str, text: str = "", arguments: dict[str, Any] | None = None
) -> None:
    require_decider(member, review.run)
    require_open(review)
    if review.kind == Kind.UNKNOWN_OUTCOME and decision == "answer":
        decision = text.strip().lower()
    if decision == "resume":
        return resume(member, review.run, text, review)
    if decision not in DECISIONS[review.kind]:
        raise ValidationError({"decision": f"Decide this with one of: {', '.join(DECISIONS[review.kind])}."})
    decision, text = DECISIONS[review.kind][decision], checked_text(text, "text")
    if decision == "answer" and review.kind != Kind.FORM and not text:
        raise ValidationError({"text": "Write the answer."})
    approves = decision == "approve" and review.kind in (Kind.APPROVAL, Kind.EXCEPTIONS)
    self_approved = approves and is_self_approval(member, review.run)
    decided_arguments = None if decision == "reject" else _checked_arguments(review, arguments)
    with transaction.atomic():
        review.run.lock_tree()
        record(member, review, decision, text, decided_arguments=decided_arguments, self_approved=self_approved)
    return None


def resume(member: Member, run: Run, instructions: str, only: Review | None = None) -> None:
    """Gives new instructions to each agent in the tree that waits for a person. It approves nothing."""
    require_decider(member, run)
    text = checked_text(instructions, "instructions") or "Carry on."
    with transaction.atomic():
        run.lock_tree()
        answerable = list(resumable(run).filter(**{"pk": only.pk} if only else {}).select_related("run"))
        if only and not answerable:
            require_open(only.row().get())
        if not answerable:
            waiting = open_reviews(run).exists()
            raise Conflict("The run waits for a decision on its review." if waiting else "The run is not paused.")
        for review in answerable:
            record(member, review, "resume", text)


def open_reviews(run: Run) -> QuerySet[Review]:
    return Review.objects.filter(run__in=run.subtree(), status=Review.Status.OPEN)


def resumable(run: Run) -> QuerySet[Review]:
    """The open reviews that an agent waits on, and that instructions can stand in for."""
    return open_reviews(run).exclude(step__kind=Step.Kind.WORKFLOW).exclude(kind=Kind.UNKNOWN_OUTCOME)


def may_decide(member: Member, run: Run) -> bool:
    """A trial changes nothing, so those who edit cases may answer its pauses too."""
    return member.can["review"] or (run.trial and member.can["edit"])


def require_decider(member: Member, run: Run) -> None:
    if not may_decide(member, run):
        member.require("review")


def is_self_approval(member: Member, run: Run) -> bool:
    """True only where it is allowed, because nobody else could approve."""
    if run.launched_by_id != member.user_id or run.trial:
        return False
    if member.org.members.filter(role__in=ROLES_WITH["review"], user__is_active=True).exclude(pk=member.pk).exists():
        raise PermissionDenied("You launched this run, so someone else must approve it.")
    return True


def record(member: Member | None, review: Review, decision: str, text: str, **fields: Any) -> None:
    """Call it with the tree locked. Without a member, it is the deadline that decides."""
    fields |= {"decision": decision, "text": text, "decided_by": member and member.user, "decided": timezone.now()}
    if not review.row().filter(status=Review.Status.OPEN).update(status=Review.Status.DECIDED, due_at=None, **fields):
        review.refresh_from_db()
        require_open(review)
    review.run.row().update(status=Status.QUEUED)
    stir(review.run)
    wake(Run, review.run_id)
    if member:
        edited = review.arguments is not None and fields.get("decided_arguments") not in (None, review.arguments)
        detail = {"run": review.run_id, "kind": review.kind, "decision": decision, "text": text}
        flags = {"edited": edited, "self_approved": fields.get("self_approved")}
        audit(member, "review.decided", review, **detail, **{name: True for name, is_set in flags.items() if is_set})


def require_open(review: Review) -> None:
    if review.status == Review.Status.DECIDED:
        who = review.decided_by.email if review.decided_by else "its deadline passing"
        raise Conflict(f"This was already decided by {who}: {review.decision}.")
    if review.status == Review.Status.WITHDRAWN:
        raise Conflict("This no longer needs a decision: its run has ended.")


def checked_text(text: str, field: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise ValidationError({field: f"Keep it within {LONGEST_TEXT:,} characters."})
    return str(storable(text)).strip()


def workflow_step_of(review: Review) -> AnyStep | None:
    plan = Plan.model_validate(review.run.plan)
    return plan.workflow.steps[review.step.iteration - 1] if plan.kind == "workflow" else None


def effect_with(review: Review, arguments: dict[str, Any]) -> Effect:
    """What the action that waits would do with other arguments."""
    plan, step = Plan.model_validate(review.run.plan), workflow_step_of(review)
    spec = plan.actions[step.action if isinstance(step, ActionStep) else review.step.action]
    try:
        return prepare(spec, arguments, Scope(review.run, plan, review.step))
    except REFUSALS as error:
        raise ValidationError({"arguments": sentence(error)}) from error


def _checked_arguments(review: Review, arguments: dict[str, Any] | None) -> dict[str, Any] | None:
    if review.schema is None:
        if arguments:
            raise ValidationError({"arguments": "This review takes no arguments."})
        return None
    if isinstance(step := workflow_step_of(review), FormStep):
        return checked_values(step.fields, arguments or {}, "arguments")
    if arguments is None:
        return dict(review.arguments)
    effect_with(review, arguments)
    return arguments
