from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from runs.models import Firing, FiringOutcome, Trigger, TriggerKind
from runs.triggers import causes, defining
from runs.triggers.defining import TriggerChange, trigger_of
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing

router = Router(tags=["Triggers"])


class NewTrigger(TriggerChange):
    case: str = Field(max_length=80, description="The slug of a published case")
    kind: TriggerKind


class TriggerOut(Schema):
    id: str
    name: str
    case: str = Field(validation_alias="case.slug")
    owner: str = Field(validation_alias="owner.email")
    kind: TriggerKind
    enabled: bool
    in_words: str
    inputs: dict[str, Any]
    problem: str
    cron: str
    time_zone: str
    allow_overlap: bool
    next_times: list[datetime]
    tag: str
    document_input: str
    webhook_path: str | None
    secret: str | None = Field(None, validation_alias="new_secret", description="Only when it has just been made")


class FiringOut(Schema):
    id: str
    cause: str
    outcome: FiringOutcome
    detail: str
    run_id: str | None
    created: datetime


@router.get("/triggers", response=Listing[TriggerOut])
def list_triggers(request: ApiRequest, window: Query[Window], case: str = "") -> dict[str, Any]:
    triggers = request.auth.org.triggers.select_related("case", "owner")
    return listing(triggers.filter(case__slug=case.replace("\0", "?")) if case else triggers, window)


@router.post("/triggers", response={201: TriggerOut}, auth=needs("edit"))
def create_trigger(request: ApiRequest, body: NewTrigger) -> Status[Trigger]:
    case = request.auth.org.cases.filter(slug=body.case).first()
    if case is None:
        raise ValidationError({"case": "There is no such case."})
    change = TriggerChange(**body.model_dump(exclude={"case", "kind"}))
    return Status(201, _with_secret(*defining.create_trigger(request.auth, case, body.kind, change)))


@router.get("/triggers/{trigger_id}", response=TriggerOut)
def get_trigger(request: ApiRequest, trigger_id: str) -> Trigger:
    return trigger_of(request.auth, trigger_id)


@router.patch("/triggers/{trigger_id}", response=TriggerOut, auth=needs("edit"))
def update_trigger(request: ApiRequest, trigger_id: str, body: TriggerChange) -> Trigger:
    trigger = trigger_of(request.auth, trigger_id)
    defining.change_trigger(request.auth, trigger, body)
    return trigger


@router.delete("/triggers/{trigger_id}", response={204: None}, auth=needs("edit"))
def remove_trigger(request: ApiRequest, trigger_id: str) -> Status[None]:
    defining.delete_trigger(request.auth, trigger_of(request.auth, trigger_id))
    return Status(204, None)


@router.post("/triggers/{trigger_id}/secret", response=TriggerOut, auth=needs("edit"))
def replace_trigger_secret(request: ApiRequest, trigger_id: str) -> Trigger:
    trigger = trigger_of(request.auth, trigger_id)
    return _with_secret(trigger, defining.replace_secret(request.auth, trigger))


@router.post("/triggers/{trigger_id}/run", response={202: FiringOut}, auth=needs("edit"))
def run_trigger_now(request: ApiRequest, trigger_id: str) -> Status[Firing]:
    return Status(202, causes.run_now(request.auth, trigger_of(request.auth, trigger_id)))


@router.get("/triggers/{trigger_id}/history", response=Listing[FiringOut])
def trigger_history(request: ApiRequest, trigger_id: str, window: Query[Window]) -> dict[str, Any]:
    return listing(trigger_of(request.auth, trigger_id).firings.defer("inputs"), window)


@router.post("/triggers/{trigger_id}/history/{firing_id}/retry", response={202: FiringOut}, auth=needs("edit"))
def retry_firing(request: ApiRequest, trigger_id: str, firing_id: str) -> Status[Firing]:
    firing = get_object_or_404(trigger_of(request.auth, trigger_id).firings, pk=firing_id.replace("\0", "?"))
    causes.try_again(request.auth, firing)
    return Status(202, firing)


def _with_secret(trigger: Trigger, secret: str) -> Trigger:
    vars(trigger)["new_secret"] = secret or None
    return trigger
