from collections.abc import Callable

from runs.actions.base import Outcome
from runs.engine.acting import act
from runs.engine.steps.stage import Stage, decided
from runs.models import Review
from studio.core.content.steps import ActionStep


def run_action(stage: Stage, step: ActionStep) -> None:
    def recorder(outcome: Outcome) -> Callable[[], None]:
        review = stage.trace.reviews.filter(status=Review.Status.DECIDED).last()
        output = decided(review) if review else {}
        if outcome.success:
            # The decision goes last: an outside answer with a field named `approved` must not pass for one.
            output = (outcome.result if isinstance(outcome.result, dict) else {"result": outcome.result}) | output
        elif not outcome.rejected:
            output = {"error": outcome.result}
        return stage.recorder(output, outcome.success, outcome.effect)

    act(stage.work, stage.trace, stage.work.plan.actions[step.action], recorder)
