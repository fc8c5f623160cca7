"""The agent loop. A model's mistake is only an observation; a limit is an ending."""

from collections.abc import Callable
from functools import partial
from typing import NoReturn

from runs.actions.base import Outcome, count_of
from runs.actions.builtin import COMPLETE, PAUSE, Pause, builtin_specs
from runs.engine.acting import REFUSALS, act
from runs.engine.calling import out_of_time, settle_lost_call
from runs.engine.completion import checked_completion
from runs.engine.prompting import ask_for_turn
from runs.engine.stuck import is_stuck
from runs.engine.transcript import add_to, finished_fields, history_of
from runs.engine.work import Stop, Work
from runs.models import Phase, Review, Status, Step
from studio.core.errors import sentence

HINT = "You are repeating calls whose results do not change. Do something different, ask a person, or finish."


class AgentLoop:
    def __init__(self, work: Work) -> None:
        assert work.plan.frame
        self.work, self.agent, self.frame = work, work.plan.agent, work.plan.frame
        self.specs = work.plan.actions | {spec.name: spec for spec in builtin_specs(work.plan)}
        steps = list(work.run.steps.filter(phase=Phase.DONE).defer("thought", "action_input")) if work.newest else []
        self.history = history_of(self.frame, steps)
        self.fingerprints = [step.fingerprint for step in steps if step.kind in (Step.Kind.TURN, Step.Kind.NOTE)]

    def run(self) -> NoReturn:
        work = self.work
        settle_lost_call(work)
        while True:
            if step := work.unfinished:
                self._carry_out(step)
                add_to(self.history, step)
                self.fingerprints.append(step.fingerprint)
            if is_stuck(self.fingerprints, self.agent.on_stuck.iterations):
                self._on_stuck()
                continue
            if work.run.iterations >= self.agent.max_iterations:
                raise self._out_of_steps()
            if work.active_ms >= self.agent.timeout_ms:
                raise out_of_time(work)
            work.yield_if_due()
            ask_for_turn(work, self.history)

    def _carry_out(self, step: Step) -> None:
        if step.kind == Step.Kind.NOTE:
            self._break_loop(step)
        elif step.observation:
            self._correct(step, step.observation)
        elif step.action not in self.specs:
            self._correct(step, f"There is no tool “{step.action}”. Use one of: {', '.join(self.specs)}.")
        elif step.action == COMPLETE:
            self._complete(step)
        elif step.action == PAUSE:
            self._pause(step)
        else:
            act(self.work, step, self.specs[step.action], partial(self._recorder, step))

    def _recorder(self, step: Step, outcome: Outcome) -> Callable[[], None]:
        fields = finished_fields(step, outcome, self.frame)
        # The next prompt may be built before the write is made.
        vars(step).update(fields)
        return partial(step.change, **fields)

    def _correct(self, step: Step, mistake: str) -> None:
        self.work.commit(self._recorder(step, Outcome(mistake, success=False, is_data=False)))

    def _complete(self, step: Step) -> None:
        try:
            completion = checked_completion(self.work, step.action_input)
        except REFUSALS as error:
            return self._correct(step, f"Not accepted. {sentence(error)}")
        record = self._recorder(step, Outcome("Completed.", is_data=False))

        def write() -> None:
            record()
            completion.save_opinions()

        raise Stop(Status.COMPLETED, "The agent gave its answer.", write, **completion.fields)

    def _pause(self, step: Step) -> None:
        try:
            asked = Pause.model_validate(step.action_input)
        except REFUSALS as error:
            return self._correct(step, sentence(error))
        reviews = self.work.decisions(step)
        if not reviews:
            self.work.ask_person(step, Review.Kind.QUESTION, asked.question, options=asked.options)
        said = reviews[-1].text or ("Yes." if reviews[-1].decision == "approve" else "")
        verb = {"reject": "declined", "resume": "gave new instructions in reply to"}.get(
            reviews[-1].decision, "answered"
        )
        note = f"A person {verb} your question “{asked.question[:120]}”: {said}"
        self.work.commit(self._recorder(step, Outcome("A person replied.", note=note, is_data=False, by_person=True)))
        return None

    def _on_stuck(self) -> None:
        work, action = self.work, self.agent.on_stuck.action
        if action == "fail" or work.state.get("hinted") or work.run.iterations >= self.agent.max_iterations:
            raise Stop(Status.STUCK, f"{self._repetition()} (on_stuck).")
        if action == "retry_with_hint":
            work.state["hinted"] = True
        work.add_step(kind=Step.Kind.NOTE, iteration=work.run.iterations, action="__stuck__")

    def _break_loop(self, step: Step) -> None:
        """A note that breaks a loop: the engine's hint, or what a person says."""
        note = ""
        if self.agent.on_stuck.action == "escalate":
            reviews = self.work.decisions(step)
            if not reviews:
                self.work.ask_person(step, Review.Kind.ESCALATION, f"{self._repetition()}. What should it do instead?")
            if reviews[-1].decision == "reject":
                raise Stop(
                    Status.STUCK, f"{self._repetition()}, and {reviews[-1].decided_by or 'the deadline'} stopped it."
                )
            note = reviews[-1].text and f"New instructions from a person: {reviews[-1].text}"
        self.work.commit(self._recorder(step, Outcome(HINT, note=note, is_data=False, by_person=True)))

    def _repetition(self) -> str:
        actions = {entry.action or "a reply with no action": None for entry in self.history.entries[-2:]}
        return f"The agent repeated {' and '.join(actions)} {self.agent.on_stuck.iterations} times with no new result"

    def _out_of_steps(self) -> Stop:
        reason = f"Stopped at its limit of {count_of(self.agent.max_iterations, 'step')} (max_iterations)."
        self.work.commit_carried()
        results = self.work.run.steps.filter(kind=Step.Kind.TURN, success=True)
        # A tool's result says more than the acknowledgement of a note to self.
        latest = results.filter(is_data=True).last() or results.last()
        if self.agent.max_iterations_policy == "fail" or latest is None:
            return Stop(Status.MAX_ITERATIONS, reason)
        reason += " Its latest result stands as a partial answer."
        return Stop(Status.COMPLETED, reason, answer=latest.observation or latest.shown, partial_output=True)
