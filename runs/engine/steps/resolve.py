"""Handing a match's exceptions to people, and waiting for their sign-off."""

from typing import Any

from runs.actions.base import count_of
from runs.engine.steps.stage import Stage
from runs.models import Match, Review
from studio.core.content.steps import ResolveStep


def run_resolve(stage: Stage, step: ResolveStep) -> None:
    match = stage.match(step.over)
    if match is None:
        stage.finish({"skipped": True})
    else:
        hand_to_people(stage, match, {})


def hand_to_people(stage: Stage, match: Match, output: dict[str, Any]) -> None:
    count = match.summary["exception_count"]
    if not count:
        return stage.finish(output | {"approved": True, "by": "", "text": ""})
    reviews = stage.work.decisions(stage.trace)
    if not reviews:
        question = f"Resolve {count_of(count, 'exception')} of {match.name}."
        stage.work.ask_person(stage.trace, Review.Kind.EXCEPTIONS, question, match=match)
    return stage.finish_decided(reviews[-1], output)
