"""From an action's arguments to its result. Approval, trial and recorded intent sit between prepare and apply."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

from django.core.exceptions import ValidationError

from runs.actions.base import Effect, Outcome, OutcomeUnknown, Scope
from runs.actions.kinds import prepare
from runs.context.results import plain
from runs.engine.plan import ActionSpec
from runs.engine.work import Wait, Work
from runs.models import Phase, Review, Run, Status, Step
from runs.trials.effects import stand_in
from studio.core.errors import sentence
from studio.core.jobs.lease import release_connection

# Turns an outcome into the write that finishes the step, so that it can share a transaction with the effect.
Recorder = Callable[[Outcome], Callable[[], None]]
REFUSALS = (ValueError, ValidationError)
UNKNOWN_OUTCOME_CHOICES = ["happened", "retry", "skip"]


def act(work: Work, step: Step, spec: ActionSpec, recorder: Recorder) -> None:
    reviews = work.decisions(step)
    approval = next((review for review in reviews if review.kind == Review.Kind.APPROVAL), None)

    def record(outcome: Outcome) -> Callable[[], None]:
        if approval:
            outcome = replace(outcome, note=outcome.note or _approval_note(step, approval), by_person=True)
        return recorder(outcome)

    if approval and approval.decision != "approve":
        work.commit(record(Outcome("Not run: a person rejected it.", success=False, is_data=False, rejected=True)))
    elif step.phase == Phase.CHILDREN:
        work.commit(record(_outcome_of_child(work, step)))
    else:
        try:
            arguments = approval.decided_arguments if approval else step.action_input
            effect = prepare(spec, arguments, Scope(work.run, work.plan, step))
            if spec.requires_approval and not approval:
                _ask_approval(work, step, spec, effect)
            if work.run.trial and (instead := stand_in(work, spec, arguments, effect)):
                work.commit(lambda: record(instead())())
            else:
                _apply(work, step, effect, reviews, record)
        except REFUSALS as error:
            work.commit(record(Outcome(f"Error: {sentence(error)}", success=False)))


def _apply(work: Work, step: Step, effect: Effect, reviews: list[Review], record: Recorder) -> None:
    if effect.start_child:
        _start_child(work, step, effect.start_child)
    if effect.changes and effect.outside and (settled := _record_intent(work, step, effect, reviews)):
        return work.commit(record(settled))
    if effect.outside:
        release_connection()
    try:
        performed = effect.perform(f"{work.run.id}-{step.number}")
    except OutcomeUnknown as error:
        _ask_what_happened(work, step, effect, str(error))

    def outcome(result: Any) -> Outcome:
        made = effect.summary if effect.changes else ""
        return Outcome(result, effect=made, is_data=effect.is_data, is_evidence=effect.is_evidence)

    if commit := effect.commit:
        return work.commit(lambda: record(outcome(commit(performed)))())
    # An agent goes straight on to reserve its next call, so the two can share a commit.
    can_wait = step.kind == Step.Kind.TURN and not (effect.changes or effect.outside)
    return (work.carry if can_wait else work.commit)(record(outcome(performed)))


def _start_child(work: Work, step: Step, start: Callable[[], Run]) -> NoReturn:
    def write() -> None:
        start()
        step.change(phase=Phase.CHILDREN)

    work.commit(write)
    raise Wait


def _record_intent(work: Work, step: Step, effect: Effect, reviews: list[Review]) -> Outcome | None:
    """None once the call may be sent; otherwise what a person said became of it."""
    if step.phase == Phase.STARTED and not effect.repeatable:
        _ask_what_happened(work, step, effect, "The worker stopped before it saw the answer.")
    verdict = reviews[-1].decision if reviews and step.phase == Phase.REVIEW else ""
    if verdict == "happened":
        confirmed = "Its answer was lost, but a person confirmed that it took effect."
        return Outcome(confirmed, effect=effect.summary, is_data=False, by_person=True)
    if verdict == "skip":
        return Outcome(
            "Its answer was lost, and a person chose to skip it.", success=False, is_data=False, rejected=True
        )
    work.commit(lambda: step.change(phase=Phase.STARTED), progress=False)
    return None


def _ask_approval(work: Work, step: Step, spec: ActionSpec, effect: Effect) -> NoReturn:
    work.ask_person(
        step,
        Review.Kind.APPROVAL,
        f"Approve {spec.name}? {effect.summary}.",
        effect=effect.summary,
        preview=effect.preview,
        arguments=step.action_input,
        schema=spec.parameters,
    )


def _ask_what_happened(work: Work, step: Step, effect: Effect, cause: str) -> NoReturn:
    question = f"Did this take effect? {effect.summary}. {cause} Check the other system, then say what happened."
    work.ask_person(step, Review.Kind.UNKNOWN_OUTCOME, question, effect=effect.summary, options=UNKNOWN_OUTCOME_CHOICES)


def _approval_note(step: Step, approval: Review) -> str:
    parts = []
    if approval.decision == "approve" and approval.decided_arguments != approval.arguments:
        used = plain(approval.decided_arguments)
        parts.append(
            f"A person changed the arguments of step {step.iteration} to {used[:600]}{'…' * (len(used) > 600)}"
        )
    if approval.text:
        parts.append(f"A person said of step {step.iteration} ({step.action}): {approval.text}")
    return "\n".join(parts)


def _outcome_of_child(work: Work, step: Step) -> Outcome:
    child = Run.objects.defer("plan").get(parent=work.run, parent_step=step.number)
    if child.is_live:
        work.wait_for_children()
    work.run.active_ms += child.active_ms
    if child.status != Status.COMPLETED:
        return Outcome({"status": child.status, "stop_reason": child.stop_reason}, success=False)
    result = {"status": child.status, "answer": child.answer, "confidence": child.confidence, "outputs": child.outputs}
    return Outcome({name: value for name, value in result.items() if value not in (None, {})})
