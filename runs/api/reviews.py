from datetime import datetime
from typing import Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema

from runs.models import Review
from runs.reviews.deciding import decide
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.content.base import Strict

router = Router(tags=["reviews"])


class ReviewOut(Schema):
    id: str
    run_id: str
    kind: Review.Kind
    question: str
    options: list[str]
    effect: str
    arguments: dict[str, Any] | None
    arguments_schema: dict[str, Any] | None
    status: Review.Status
    decision: str
    text: str
    decided_arguments: dict[str, Any] | None
    decided_by: str | None
    decided: datetime | None
    self_approved: bool
    created: datetime

    @staticmethod
    def resolve_arguments_schema(review: Review) -> Any:
        return review.schema

    @staticmethod
    def resolve_decided_by(review: Review) -> str | None:
        return review.decided_by.email if review.decided_by else None


class Decision(Strict):
    decision: Literal["answer", "approve", "reject", "happened", "retry", "skip"]
    text: str | None = None
    arguments: dict[str, Any] | None = None


@router.get("/reviews", response=Listing[ReviewOut])
def list_reviews(
    request: ApiRequest, window: Query[Window], run: str | None = None, status: Review.Status = Review.Status.OPEN
) -> dict[str, Any]:
    """Oldest first. With `run`, those of that run and the runs under it."""
    reviews = request.auth.org.reviews.filter(status=status).select_related("decided_by")
    if run:
        reviews = reviews.filter(run__in=get_object_or_404(request.auth.org.runs.defer("plan"), pk=run).subtree())
    return listing(reviews, window)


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
