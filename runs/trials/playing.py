"""What a person who plays the model sees and does."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from runs.actions.builtin import builtin_specs
from runs.engine.plan import ActionSpec, Plan
from runs.engine.tree import stir
from runs.llm.types import Message
from runs.models import LIVE, Call, Run, Status, Turn
from studio.core.errors import Conflict
from studio.core.fields import json_with_numbers
from studio.core.jobs.dispatch import wake
from studio.core.orgs.models import Member
from studio.core.text import storable


def waiting_turn(run: Run) -> Turn | None:
    """The oldest, where several agents of a workflow wait at once."""
    waiting = Turn.objects.filter(run__root_id=run.root_id, run__status__in=LIVE, reply__isnull=True)
    return waiting.select_related("run").first()


def call_of(turn: Turn) -> Call:
    """The call that a model would have got. It is not saved."""
    shared = {name: getattr(turn, name) for name in ("run", "step_number", "view", "segments", "reply_cap")}
    return Call(model=Plan.model_validate(turn.run.plan).connection.model, **shared)


def actions_of(turn: Turn) -> dict[str, ActionSpec]:
    plan = Plan.model_validate(turn.run.plan)
    return {} if turn.wants_summary else plan.actions | {spec.name: spec for spec in builtin_specs(plan)}


def play(member: Member, turn: Turn, action: str, arguments: dict[str, Any], text: str = "") -> None:
    """Arguments are not checked here: a mistake gets the answer that a model's would."""
    member.require("edit")
    if turn.wants_summary and (action or not text.strip()):
        raise ValidationError({"text": "This turn asks for a summary: write one, and choose no action."})
    if not action and not text.strip():
        raise ValidationError({"action": "Choose an action."})
    reply = storable(_message(turn, action, arguments, text))
    with transaction.atomic():
        turn.run.lock_tree()
        if not Turn.objects.filter(pk=turn.pk, reply__isnull=True, run__status__in=LIVE).update(reply=reply):
            raise Conflict("This turn has been played, or its run has ended.")
        turn.run.row().update(status=Status.QUEUED)
        stir(turn.run)
        wake(Run, turn.run_id)


def _message(turn: Turn, action: str, arguments: dict[str, Any], text: str) -> Message:
    if not action:
        return {"role": "assistant", "content": text}
    if not turn.run.plan["frame"]["tools"]:
        said = {"thought": text, "action": action, "action_input": arguments}
        return {"role": "assistant", "content": json_with_numbers(said)}
    function = {"name": action, "arguments": json_with_numbers(arguments)}
    call = {"id": f"call_{turn.step_number}", "type": "function", "function": function}
    return {"role": "assistant", "content": text, "tool_calls": [call]}
