"""A call's prompt, built again from no more of its run's steps than it shows."""

from typing import Any

from django.db.models import Q, QuerySet

from runs.context.history import Entry, Sizes, View
from runs.context.prompt import History
from runs.engine.plan import Plan
from runs.engine.transcript import add_to
from runs.llm.types import Message
from runs.models import Call, Step

TURNS = Q(kind=Step.Kind.TURN, reply__isnull=False)
UNREAD_REPLY: Message = {"role": "assistant"}
UNREAD_SIZES = Sizes(0, 0, 0, 0)


def messages_of(call: Call, first: int | None = None) -> list[Message]:
    """Exactly what the call sent, or the `first` so many messages of it."""
    frame = Plan.model_validate(call.run.plan).frame
    assert frame
    history, view = History(frame), View(*call.view)
    summarizing = history.needs_summary(view)
    steps = call.run.steps.filter(number__lt=call.step_number)
    # Each turn after the collapsed ones is at least one message.
    if first and (last := steps.filter(TURNS).values_list("number", flat=True)[view.collapsed + first :].first()):
        steps = steps.filter(Q(number__lt=last) | Q(number=view.summary_step))
    _read_into(history, steps, unquoted=view.summarized if summarizing else view.collapsed)
    return (history.summary_messages(view) if summarizing else history.messages(view))[:first]


def schemas_of(call: Call) -> dict[str, Any]:
    """The tools, or the form of the reply, that went with the messages. A call for a summary sends neither."""
    frame = call.run.plan["frame"]
    return {name: frame[name] for name in ("tools", "reply_schema")} if "system_prompt" in call.segments else {}


def _read_into(history: History, steps: QuerySet[Step], unquoted: int) -> None:
    """Of the first `unquoted` entries a prompt gives only the action and its outcome, besides notes and evidence."""
    # Not every step is an entry, so this may leave a few to be read whole, and never takes too many.
    in_outline = TURNS & Q(number__lte=unquoted, note="", is_evidence=False)
    outlines = steps.filter(in_outline).values_list("number", "iteration", "action", "success")
    pieces: dict[int, Entry | Step] = {
        number: Entry(iteration, action, bool(success), UNREAD_REPLY, "", "", False, UNREAD_SIZES)
        for number, iteration, action, success in outlines
    }
    pieces |= {step.number: step for step in steps.exclude(in_outline).defer("thought", "action_input")}
    for _, piece in sorted(pieces.items()):
        if isinstance(piece, Entry):
            history.entries.append(piece)
        else:
            add_to(history, piece)
