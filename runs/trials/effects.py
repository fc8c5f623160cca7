"""What a trial does in place of an effect. Nothing here reaches a table's rows or another system."""

import hashlib
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from runs.actions.base import Effect, Outcome
from runs.context.results import plain
from runs.engine.plan import ActionSpec
from runs.engine.work import Work
from runs.models import Mark, Recording
from studio.core.fields import json_text

NOT_MADE = "Not made, in a trial: "
RECORDED_KINDS = ("http", "mcp", "table_query", "table_write")
NO_READS = "Not made. A trial calls no other system unless read-only calls are allowed."
NO_RECORDING = "Not made. The example has no recording of this call."


def stand_in(work: Work, spec: ActionSpec, arguments: Any, effect: Effect) -> Callable[[], Outcome] | None:
    """None where a trial may do the real thing. Call what it returns in the step's commit, which holds the tree."""
    mode, marks = work.plan.mode, Mark.objects.filter(root=work.run.root_id)
    key = call_key(spec, arguments)
    recordings = Recording.objects.filter(example=mode.example, key=key)
    recorded = list(recordings) if mode.example and spec.kind in RECORDED_KINDS else []
    if not (recorded or effect.changes or (effect.outside and not mode.allow_reads)):
        return None
    shown = f"{NOT_MADE}{effect.summary}"
    not_made = Outcome({"trial": "Recorded, not made." if effect.changes else NO_READS, "effect": effect.summary})

    def outcome() -> Outcome:
        used = marks.filter(key=key).count() if recorded else 0
        # A read may be repeated. A change that is made once more than it was has no recording.
        if used < len(recorded) or (recorded and not effect.changes):
            answer = recorded[min(used, len(recorded) - 1)]
            Mark.objects.create(root_id=work.run.root_id, key=key)
            if answer.success:
                _claim_keys(work, effect)
            return Outcome(answer.result, answer.success, shown if effect.changes and answer.success else "")
        if mode.example and effect.outside:
            gap = f"No recording of {spec.name} with {plain(arguments)[:300]}."
            Mark.objects.create(root_id=work.run.root_id, gap=gap)
            if not effect.changes:
                return Outcome(NO_RECORDING, success=False, effect=shown, is_data=False)
        _claim_keys(work, effect)
        return Outcome(not_made.result, effect=shown)

    return outcome


def call_key(spec: ActionSpec, arguments: Any) -> str:
    """A recording answers only the same tool, at the same address, with the same arguments."""
    place = [spec.config.get(name) for name in ("method", "url", "tool", "table")]
    return digest([spec.name, place, canonical(arguments)])


def canonical(value: Any) -> Any:
    """The same whatever the order of names, and however many zeros end a number."""
    if isinstance(value, dict):
        return {name: canonical(value[name]) for name in sorted(value)}
    if isinstance(value, list):
        return [canonical(each) for each in value]
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        text = str(value)
        return text.rstrip("0").rstrip(".") if "." in text and "E" not in text.upper() else text
    return value


def digest(value: Any) -> str:
    return hashlib.sha256(json_text(value).encode()).hexdigest()


def _claim_keys(work: Work, effect: Effect) -> None:
    """A real run could not insert one key twice."""
    keys = [digest(key) for key in effect.new_keys()]
    if keys and Mark.objects.filter(root=work.run.root_id, key__in=keys).exists():
        raise ValueError("A row with the same key was already written earlier in this trial.")
    Mark.objects.bulk_create(Mark(root_id=work.run.root_id, key=key) for key in keys)
