"""The reviewers' queue: what is in it, who has each item, and what they say to each other."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from pydantic import BaseModel, Field

from runs.listing import Text
from runs.models import Comment, Review
from runs.models.reviews import ReviewKind, ReviewStatus
from runs.reviews.deciding import checked_text, require_open
from studio.core.errors import Conflict
from studio.core.orgs.models import Member, Org, audit
from studio.core.orgs.models.members import ROLES_WITH

# Counting stops here, so that a page costs the same however long the queue is.
MOST_COUNTED = 999


class ReviewFilter(BaseModel):
    status: ReviewStatus = Review.Status.OPEN
    kind: ReviewKind | None = None
    assignee: Text = Field("", description="`me`, `nobody` or an email address")
    overdue: bool | None = None
    trial: bool = Field(False, description="Lists those of trial runs instead. With `run` it is not needed")


def find_reviews(member: Member, wanted: ReviewFilter, among: QuerySet[Review] | None = None) -> QuerySet[Review]:
    """The oldest first; of those decided, the latest."""
    reviews = member.org.reviews.filter(trial=wanted.trial) if among is None else among
    reviews = reviews.filter(**wanted.model_dump(include={"status", "kind"}, exclude_none=True))
    if wanted.overdue is not None:
        reviews = reviews.filter(overdue__in=[wanted.overdue])  # As for a run's `trial`, so that an index applies.
    if wanted.assignee in ("me", "nobody"):
        reviews = reviews.filter(assignee=member if wanted.assignee == "me" else None)
    elif wanted.assignee:
        named = member.org.members.filter(user__email=wanted.assignee.lower()).first()
        reviews = reviews.filter(assignee=named) if named else reviews.none()
    return reviews.order_by("-decided") if wanted.status == Review.Status.DECIDED else reviews


def count_of(member: Member, wanted: ReviewFilter) -> int:
    return find_reviews(member, wanted).order_by()[: MOST_COUNTED + 1].count()


def waiting_for(member: Member) -> int:
    """Their own, and those that nobody has."""
    whose = ("me", "nobody") if member.can["review"] else ()
    return sum(count_of(member, ReviewFilter(assignee=each)) for each in whose)


def reviewers_of(org: Org) -> QuerySet[Member]:
    able = org.members.filter(role__in=ROLES_WITH["review"], user__is_active=True)
    return able.select_related("user").order_by("user__email")


def claim(member: Member, review: Review) -> None:
    """A claim tells colleagues who is looking. It does not keep them from deciding."""
    member.require("review")
    with transaction.atomic():
        _lock_open(review)
        if review.assignee and review.assignee != member:
            raise Conflict(f"{review.assignee.user} has already claimed this.")
        _hand_to(member, review, member, "review.claimed")


def assign(member: Member, review: Review, email: str | None) -> None:
    member.require("review")
    assignee = reviewers_of(member.org).filter(user__email=email.lower()).first() if email else None
    if email and assignee is None:
        raise ValidationError({"assignee": "Choose a reviewer or an admin of this organization."})
    with transaction.atomic():
        _lock_open(review)
        _hand_to(member, review, assignee, "review.assigned")


def add_comment(member: Member, review: Review, text: str) -> Comment:
    """Process owners may comment too: they are whom a reviewer asks."""
    member.require("cancel")
    if not (text := checked_text(text, "text")):
        raise ValidationError({"text": "Write the comment."})
    with transaction.atomic():
        audit(member, "review.commented", review, run=review.run_id, text=text)
        return review.comments.create(author=member.user, text=text)


def _lock_open(review: Review) -> None:
    review.run.lock_tree()
    review.refresh_from_db(fields=["status", "decision", "decided_by", "assignee"])
    require_open(review)


def _hand_to(member: Member, review: Review, assignee: Member | None, action: str) -> None:
    if review.assignee != assignee:
        review.assignee = assignee
        review.save(update_fields=["assignee"])
        audit(member, action, review, run=review.run_id, assignee=assignee and assignee.user.email)
