from decimal import Decimal
from typing import Any

from django.core.exceptions import ValidationError
from ninja import Field, Query, Router, Schema, Status

from studio.admin import connections
from studio.admin.connections import ConnectionChanges, NewConnection, as_price, find_connection, save_connection
from studio.admin.connections_check import ConnectionCheck, check_connection
from studio.admin.context_budget import context_budget
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.budgeter.allocation import Allocation
from studio.core.content.limits import ContextSettings
from studio.core.errors import sentence
from studio.core.orgs.models import Connection

router = Router(tags=["Connections"])


class ConnectionOut(Schema):
    id: int
    name: str
    model: str
    api_base: str
    has_key: bool
    default: bool
    context_window: int | None
    output_reserve: int | None
    input_cost_per_million: Decimal | None
    output_cost_per_million: Decimal | None
    action_format: str
    max_concurrent_calls: int | None
    options: dict[str, Any]

    @staticmethod
    def resolve_has_key(connection: Connection) -> bool:
        return bool(connection.encrypted_key)

    @staticmethod
    def resolve_input_cost_per_million(connection: Connection) -> Decimal | None:
        return as_price(connection.input_cost_per_million)

    @staticmethod
    def resolve_output_cost_per_million(connection: Connection) -> Decimal | None:
        return as_price(connection.output_cost_per_million)


class BudgetQuestion(Schema):
    model: str = Field(min_length=1, max_length=200, description="A model's id or a connection's name.")
    tokens: int = Field(0, ge=0, le=10**12, description="The size of a prompt to measure against the window.")
    output_reserve: int | None = Field(None, ge=1, le=10**8)
    threshold: float | None = Field(None, gt=0, le=1)
    max_context_tokens: int | None = Field(None, ge=1, le=10**8)


class BudgetReport(Allocation):
    tokens: int
    utilization: float
    remaining: int
    overflow: bool
    needs_compaction: bool


@router.get("/connections", response=Listing[ConnectionOut])
def list_connections(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    return listing(request.auth.org.connections.all(), window)


@router.post("/connections", response={201: ConnectionOut}, auth=needs("administer"))
def create_connection(request: ApiRequest, body: NewConnection) -> Status[Connection]:
    return Status(201, save_connection(request.auth, body))


@router.get("/connections/{connection_id}", response=ConnectionOut)
def get_connection(request: ApiRequest, connection_id: int) -> Connection:
    return find_connection(request.auth.org, connection_id)


@router.patch("/connections/{connection_id}", response=ConnectionOut, auth=needs("administer"))
def change_connection(request: ApiRequest, connection_id: int, body: ConnectionChanges) -> Connection:
    """A change of address or provider clears the stored key, unless a new one comes with it."""
    return save_connection(request.auth, body, connection_id)


@router.delete("/connections/{connection_id}", response={204: None}, auth=needs("administer"))
def delete_connection(request: ApiRequest, connection_id: int) -> Status[None]:
    connections.delete_connection(request.auth, connection_id)
    return Status(204, None)


@router.post("/connections/{connection_id}/test", response=ConnectionCheck, auth=needs("administer"))
def test_connection(request: ApiRequest, connection_id: int) -> ConnectionCheck:
    """Makes one small call to the model."""
    return check_connection(request.auth, find_connection(request.auth.org, connection_id))


@router.get("/context-budget", response=BudgetReport)
def get_context_budget(request: ApiRequest, question: Query[BudgetQuestion]) -> dict[str, Any]:
    chosen = ContextSettings(output_reserve=question.output_reserve, threshold=question.threshold)
    try:
        return context_budget(request.auth.org, question.model, question.tokens, chosen, question.max_context_tokens)
    except ValueError as error:
        raise ValidationError(sentence(error)) from None
