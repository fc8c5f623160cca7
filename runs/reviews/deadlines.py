"""What happens when nobody decides in time."""

from runs.engine.endings import end_cancelled
from runs.models import Review, Run
from runs.notifications.events import review_overdue
from runs.reviews.deciding import record
from studio.core.orgs.models import AuditEntry

UNANSWERED = "Nobody decided before the deadline."


def became_overdue(review: Review) -> None:
    """Acts once for each review that is open at its deadline, inside a transaction that has locked its tree."""
    if not review.row().filter(status=Review.Status.OPEN, overdue=False).update(overdue=True):
        return
    consequence = consequence_of(review)
    AuditEntry.objects.create(
        org_id=review.org_id,
        actor="Process Studio",
        action="review.overdue",
        subject=review.id,
        detail={"run": review.run_id, "kind": review.kind, "consequence": consequence},
    )
    review_overdue(review)
    if consequence == "reject":
        record(None, review, "reject", UNANSWERED)
    elif consequence == "cancel":
        end_cancelled(Run.objects.get(pk=review.run.root_id), f"A review was overdue (review_due). {UNANSWERED}")


def consequence_of(review: Review) -> str:
    """Only a person can find out whether a call took effect, so no deadline rules on that."""
    unknowable = review.kind == Review.Kind.UNKNOWN_OUTCOME and review.when_overdue == "reject"
    return "flag" if unknowable else review.when_overdue
