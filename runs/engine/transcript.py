"""Between steps as they are stored and history as prompts use it."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from runs.actions.base import Outcome
from runs.context.echo import reply_tokens
from runs.context.history import Entry, Frame, Sizes
from runs.context.prompt import History
from runs.context.results import as_data, bounded, render
from runs.models import Phase, Step
from studio.core.text import storable

LONGEST_IN_DATABASE = 64_000


def history_of(frame: Frame, steps: Iterable[Step]) -> History:
    history = History(frame)
    for step in steps:
        add_to(history, step)
    return history


def add_to(history: History, step: Step) -> None:
    if step.kind == Step.Kind.SUMMARY:
        history.summaries[step.number] = step.observation
    elif step.kind in (Step.Kind.TURN, Step.Kind.NOTE) and step.phase == Phase.DONE and step.sizes:
        result = _as_sent(step.shown or step.observation, step.is_data)
        entry = Entry(
            step.iteration,
            step.action,
            bool(step.success),
            step.reply,
            result,
            step.note,
            step.is_evidence,
            Sizes(*step.sizes),
        )
        history.entries.append(entry)


def finished_fields(step: Step, outcome: Outcome, frame: Frame | None) -> dict[str, Any]:
    """What finishes the step. With a frame, the result is also bounded and counted for the prompts to come."""
    whole = storable(render(outcome.result)) or ("(empty)" if step.reply else "")
    fields: dict[str, Any] = {
        "phase": Phase.DONE,
        "finished": timezone.now(),
        "success": outcome.success,
        "effect": storable(outcome.effect),
        "note": outcome.note,
    }
    if len(whole) > LONGEST_IN_DATABASE:
        name = f"runs/{step.run_id}/{step.number}.txt"
        fields["observation_file"] = default_storage.save(name, ContentFile(whole.encode()))
    else:
        fields["observation"] = whole
    if frame:
        shown = storable(bounded(outcome.result, whole, step.iteration, _result_bound(step, frame), frame.tokenizer))
        fields |= {
            "shown": "" if shown == fields.get("observation") else shown,
            "is_data": outcome.is_data,
            "is_evidence": outcome.is_evidence,
            "sizes": list(Sizes.of(step.reply, _as_sent(shown, outcome.is_data), outcome.note, frame.tokenizer)),
            # A turn in which a person had a say is progress, however often it recurs.
            "fingerprint": "" if outcome.by_person else _fingerprint(step, outcome, whole),
        }
    return fields


def _result_bound(step: Step, frame: Frame) -> int:
    """A reply of several calls may pass its own bound, and then its result makes the room."""
    if not step.reply or len(step.reply.get("tool_calls", [])) < 2:
        return frame.result_bound
    excess = max(reply_tokens(step.reply, frame.tokenizer)[0] - frame.echo_bound, 0)
    return max(frame.result_bound - excess, frame.result_bound * 3 // 5)


def _fingerprint(step: Step, outcome: Outcome, result: str) -> str:
    """The same for the same call with the same result."""
    asked: Any = step.action_input
    if not asked and step.reply:
        # Two replies that could not be read are a repeat only if they say the same.
        calls = step.reply.get("tool_calls", [])
        asked = [call["function"]["arguments"] for call in calls] if step.action else step.thought
    if outcome.is_evidence:
        # Evidence opens with the iteration that found it.
        result = result.partition(":")[2]
    return hashlib.sha256(json.dumps([step.action, asked, result], sort_keys=True, default=str).encode()).hexdigest()[
        :16
    ]


def _as_sent(result: str, is_data: bool) -> str:
    return as_data(result) if is_data else result
