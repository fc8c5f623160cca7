from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import Field

from runs.listing import Text
from runs.models import Comment, Review
from runs.models.reviews import ReviewKind, ReviewStatus
from runs.reviews.deciding import decide
from runs.reviews.queue import ReviewFilter, add_comment, assign, claim, find_reviews
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.content.base import Strict

router = Router(tags=["reviews"])


class ReviewOut(Schema):
    id: str
    run_id: str
    kind: ReviewKind
    question: str
    options: list[str]
    effect: str
    arguments: dict[str, Any] | None
    arguments_schema: dict[str, Any] | None
    status: ReviewStatus
    decision: str
    text: str
    decided_arguments: dict[str, Any] | None
    decided_by: str | None
    decided: datetime | None
    self_approved: bool
    created: datetime
    trial: bool
    assignee: str | None
    deadline: datetime | None
    overdue: bool

    @staticmethod
    def resolve_assignee(review: Review) -> str | None:
        return review.assignee.user.email if review.assignee else None

    @staticmethod
    def resolve_arguments_schema(review: Review) -> Any:
        return review.schema

    @staticmethod
    def resolve_decided_by(review: Review) -> str | None:
        return review.decided_by.email if review.decided_by else None


class Decision(Strict):
    decision: Literal["answer", "approve", "reject", "happened", "retry", "skip", "resume"]
    text: str | None = None
    arguments: dict[str, Any] | None = None


class Assignment(Strict):
    assignee: str | None = Field(description="A reviewer's email address, or null for nobody")


class NewComment(Strict):
    text: str


class CommentOut(Schema):
    id: int
    author: str
    text: str
    created: datetime

    @staticmethod
    def resolve_author(comment: Comment) -> str:
        return comment.author.email


@router.get("/reviews", response=Listing[ReviewOut])
def list_reviews(
    request: ApiRequest, window: Query[Window], wanted: Query[ReviewFilter], run: Text = ""
) -> dict[str, Any]:
    """Oldest first; of those decided, the latest. With `run`, those of that run and the runs under it."""
    tree = get_object_or_404(request.auth.org.runs.defer("plan"), pk=run).subtree() if run else None
    reviews = find_reviews(request.auth, wanted, None if tree is None else Review.objects.filter(run__in=tree))
    return listing(reviews.select_related("decided_by", "assignee__user").defer("preview"), window)


@router.get("/reviews/{review_id}", response=ReviewOut)
def get_review(request: ApiRequest, review_id: str) -> Review:
    return get_object_or_404(request.auth.org.reviews, pk=review_id)


@router.post("/reviews/{review_id}/answer", response=ReviewOut, auth=needs("cancel"))
def answer_review(request: ApiRequest, review_id: str, body: Decision) -> Review:
    """For reviewers and admins. An approval may carry edited `arguments`, and covers those only."""
    review = get_object_or_404(request.auth.org.reviews, pk=review_id)
    decide(request.auth, review, body.decision, body.text or "", body.arguments)
    review.refresh_from_db()
    return review


@router.post("/reviews/{review_id}/claim", response=ReviewOut, auth=needs("review"))
def claim_review(request: ApiRequest, review_id: str) -> Review:
    """Answers 409 if someone else has it."""
    review = get_review(request, review_id)
    claim(request.auth, review)
    return review


@router.post("/reviews/{review_id}/assign", response=ReviewOut, auth=needs("review"))
def assign_review(request: ApiRequest, review_id: str, body: Assignment) -> Review:
    review = get_review(request, review_id)
    assign(request.auth, review, body.assignee)
    return review


@router.get("/reviews/{review_id}/comments", response=Listing[CommentOut])
def list_comments(request: ApiRequest, review_id: str, window: Query[Window]) -> dict[str, Any]:
    return listing(get_review(request, review_id).comments.select_related("author"), window)


@router.post("/reviews/{review_id}/comments", response={201: CommentOut}, auth=needs("cancel"))
def create_comment(request: ApiRequest, review_id: str, body: NewComment) -> Status[Comment]:
    """For colleagues. No model sees it."""
    return Status(201, add_comment(request.auth, get_review(request, review_id), body.text))
