from typing import Annotated, Any, Literal

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status
from pydantic import BaseModel, ConfigDict, Field, RootModel

from runs.actions.defining import AnyDefinition, define, definition_of, remove
from runs.actions.trying import Tried, try_tool
from runs.models.actions import ActionKind
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.content.base import Strict

router = Router(tags=["actions"])


class ActionIn(RootModel[Annotated[AnyDefinition, Field(discriminator="kind")]]):
    pass


class ActionOut(BaseModel):
    model_config = ConfigDict(extra="allow")

    name: str
    description: str
    kind: ActionKind
    requires_approval: bool


class TryIn(Strict):
    arguments: dict[str, Any] = {}
    confirmed: bool = Field(False, description="Without it, a call that changes something is only described.")


class TriedOut(Schema):
    effect: str
    outcome: Literal["needs_confirmation", "succeeded", "failed", "unknown"]
    result: Any
    duration_ms: int


@router.post("/actions", response={201: ActionOut}, auth=needs("edit"))
def create_action(request: ApiRequest, body: ActionIn) -> Status[dict[str, Any]]:
    return Status(201, definition_of(define(request.auth, body.root)))


@router.get("/actions", response=Listing[ActionOut])
def list_actions(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    return listing(request.auth.org.actions.select_related("table", "case", "server"), window, definition_of)


@router.get("/actions/{name}", response=ActionOut)
def get_action(request: ApiRequest, name: str) -> dict[str, Any]:
    return definition_of(get_object_or_404(request.auth.org.actions, name=name))


@router.put("/actions/{name}", response=ActionOut, auth=needs("edit"))
def replace_action(request: ApiRequest, name: str, body: ActionIn) -> dict[str, Any]:
    return definition_of(define(request.auth, body.root, get_object_or_404(request.auth.org.actions, name=name)))


@router.delete("/actions/{name}", response={204: None}, auth=needs("edit"))
def delete_action(request: ApiRequest, name: str) -> Status[None]:
    remove(request.auth, get_object_or_404(request.auth.org.actions, name=name))
    return Status(204, None)


@router.post("/actions/{name}/try", response=TriedOut, auth=needs("edit"))
def try_action(request: ApiRequest, name: str, body: TryIn) -> Tried:
    action = get_object_or_404(request.auth.org.actions, name=name)
    return try_tool(request.auth, action, body.arguments, body.confirmed)
