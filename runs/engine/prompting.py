"""Making the next prompt fit, and asking the model for its turn."""

from typing import Any

from django.utils import timezone

from runs.context.compaction import next_view
from runs.context.echo import MESSAGE_TOKENS, bounded_reply
from runs.context.gauge import EXACT_MARGIN, Gauge, byte_count
from runs.context.history import View
from runs.context.prompt import History
from runs.context.results import shortened
from runs.engine.calling import Answered, call_model, seconds_for_call
from runs.engine.replies import read_reply
from runs.engine.transcript import add_to
from runs.engine.work import Stop, Work
from runs.llm.types import ProviderError, Request
from runs.models import Phase, Status, Step


def ask_for_turn(work: Work, history: History) -> Step:
    while True:
        view = fitting_view(work, history)
        try:
            return _call(work, history, view)
        except ProviderError as error:
            if error.kind != "overflow":
                raise Stop(Status.FAILED, f"The model could not be used. {error}") from error
            if history.frame.strategy == "full" or work.state.get("overflowed") == len(history.entries):
                raise Stop(Status.CONTEXT_OVERFLOW, f"The provider refused the prompt as too long. {error}") from error
            # The window is smaller than we were told: from now on, stay well below what it refused.
            work.state |= {"overflowed": len(history.entries), "refused_size": history.size(view)}


def fitting_view(work: Work, history: History) -> View:
    frame, gauge = history.frame, Gauge(*work.state.get("gauge", ()))
    trigger, limit = gauge.trigger(history), gauge.room(history, frame.limit)
    if refused := work.state.get("refused_size"):
        trigger, limit = min(trigger, refused * 3 // 4), min(limit, refused - 1)
    view = next_view(history, View(*work.state.get("view", ())), trigger)
    if history.size(view) > limit:
        # A model's old thinking is not history, so even `full` lets it go rather than end the run.
        view = view._replace(opaque_from=len(history.entries))
    work.state["view"] = list(view)
    if history.needs_summary(view):
        view = _summarized(work, history, view)
    size = history.size(view)
    if size > limit:
        advice = "Choose a history strategy that compacts." if frame.strategy == "full" and history.entries else ""
        holder = "max_context_tokens" if frame.limit == work.plan.agent.max_context_tokens else "the model's window"
        reason = f"The prompt needs about {size:,} tokens, and only {max(limit, 0):,} fit in {holder}. {advice}"
        raise Stop(Status.CONTEXT_OVERFLOW, reason.strip())
    return view


def _call(work: Work, history: History, view: View) -> Step:
    frame, plan = history.frame, work.plan
    messages, segments = history.messages(view), history.segments(view)

    def as_step(answered: Answered) -> dict[str, Any]:
        reply = answered.reply
        if reply.usage:
            gauge = Gauge(sum(segments.values()), reply.usage.input_tokens, len(history.entries), tuple(view))
            work.state["gauge"] = list(gauge)
        choice = read_reply(reply, frame.tools is not None, answered.reply_cap)
        return {
            "kind": Step.Kind.TURN,
            "iteration": work.run.iterations + 1,
            "thought": choice.thought,
            "action": choice.action,
            "action_input": choice.arguments,
            "reply": bounded_reply(reply.message, frame.echo_bound, frame.tokenizer),
            "observation": choice.mistake,
        }

    # The system text outlives compactions; the last message ends what the next turn will repeat.
    cache_points = (0, len(messages) - 1)
    request = Request(messages, frame.tools, frame.reply_schema, plan.reply_cap, seconds_for_call(work), cache_points)
    most_input = Gauge(*work.state.get("gauge", ())).most_input(history, view, plan.framing)
    return call_model(work, request, most_input, as_step, view=list(view), segments=segments)


def _summarized(work: Work, history: History, view: View) -> View:
    frame, plan = history.frame, work.plan
    messages = history.summary_messages(view)
    size = sum(MESSAGE_TOKENS + frame.tokenizer.count(message["content"]) for message in messages)

    def as_step(answered: Answered) -> dict[str, Any]:
        work.state["view"] = list(view._replace(summarized=view.collapsed, summary_step=work.next_number))
        return {
            "kind": Step.Kind.SUMMARY,
            "iteration": work.run.iterations + 1,
            "phase": Phase.DONE,
            "action": "__summarize__",
            "success": True,
            "observation": shortened(answered.reply.text, frame.summary_bound, frame.tokenizer)
            or history.summaries.get(view.summary_step, ""),
            "finished": timezone.now(),
        }

    gauge = Gauge(*work.state.get("gauge", ()))
    # Where no summary can be had, the counts and __read_result__ still stand for the steps.
    without = list(view._replace(summarized=view.collapsed))
    if size * gauge.ratio(frame.tokenizer.exact) > frame.limit:
        work.state["view"] = without
    else:
        most_input = plan.framing + (int(size * EXACT_MARGIN) if frame.tokenizer.exact else byte_count(messages))
        request = Request(messages, None, None, plan.reply_cap, seconds_for_call(work))
        try:
            add_to(history, call_model(work, request, most_input, as_step, view=list(view), segments={"history": size}))
        except ProviderError:
            work.state["view"] = without
    return View(*work.state["view"])
