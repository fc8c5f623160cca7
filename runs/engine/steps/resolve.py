"""Handing a match's exceptions to people, and closing it once they have signed off."""

from typing import Any

from documents.readers.cells import parse_cell
from runs.actions.base import count_of
from runs.engine.lookup import filled
from runs.engine.steps.stage import Stage, decided
from runs.exceptions.carrying import Closing
from runs.exceptions.proof import Proof
from runs.exceptions.report import store_report
from runs.exceptions.standing import LEFT_OPEN, Standing
from runs.models import Match, Review
from studio.core.content.steps import CarryForward, ResolveStep
from studio.core.pages.formats import words


def run_resolve(stage: Stage, step: ResolveStep) -> None:
    match = stage.match(step.over)
    if match is None:
        return stage.finish({"skipped": True})
    if (opening := _opening_balances(stage, step)) and not match.opening:
        match.opening = opening
        stage.work.commit(lambda: match.save(update_fields=["opening"]))
    return hand_to_people(stage, match, {}, step.carry_forward)


def hand_to_people(stage: Stage, match: Match, output: dict[str, Any], carry: CarryForward | None = None) -> None:
    reviews = stage.work.decisions(stage.trace)
    standing = Standing(match)
    if not reviews and (question := _question(standing)):
        effect = "Sign off, which freezes the result. Exceptions that are undecided stay open items"
        stage.work.ask_person(stage.trace, Review.Kind.EXCEPTIONS, question, match=match, effect=effect)
    output |= decided(reviews[-1]) if reviews else {"approved": True, "by": "", "text": ""}
    output |= {"counts": standing.counts(), "open_items": standing.rows.filter(LEFT_OPEN).height}
    if not output["approved"] or match.report:
        return stage.finish(output, success=output["approved"])
    closing = Closing(standing, carry.table) if carry else None
    report = store_report(standing)

    def close() -> None:
        Match.objects.filter(pk=match.pk).update(report=report)
        stage.recorder(output, True, closing.commit() if closing else "")()

    return stage.work.commit(close)


def _question(standing: Standing) -> str:
    """Empty where there is nothing for a person to look at."""
    match, name = standing.match, words(standing.match.name)
    if count := match.summary["exception_count"]:
        return f"Resolve {count_of(count, 'exception')} of “{name}”."
    return "" if Proof(standing).holds else f"Every row of “{name}” is matched, but the balances do not agree."


def _opening_balances(stage: Stage, step: ResolveStep) -> dict[str, str]:
    """Empty unless both were given, since they may come from optional inputs."""
    given = {
        source: parse_cell(filled(held, stage.values), "decimal") for source, held in step.opening_balances.items()
    }
    return {} if None in given.values() else {source: f"{value:f}" for source, value in given.items()}
