"""Steps that only ask a person."""

from typing import Any

from runs.engine.lookup import filled_text
from runs.engine.steps.stage import Stage
from runs.engine.values import values_schema
from runs.models import Review
from runs.models.reviews import ReviewKind
from studio.core.content.steps import ApprovalStep, FormStep


def run_approval(stage: Stage, step: ApprovalStep) -> None:
    stage.finish_decided(_decision(stage, Review.Kind.APPROVAL, step.question), {})


def run_form(stage: Stage, step: FormStep) -> None:
    review = _decision(stage, Review.Kind.FORM, step.question, schema=values_schema(step.fields))
    stage.finish_decided(review, review.decided_arguments or {})


def _decision(stage: Stage, kind: ReviewKind, question: str, **fields: Any) -> Review:
    reviews = stage.work.decisions(stage.trace)
    if not reviews:
        stage.work.ask_person(stage.trace, kind, filled_text(question, stage.values), **fields)
    return reviews[-1]
