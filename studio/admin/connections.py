"""Adding, changing and removing model connections."""

import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Annotated, Any, Literal

import httpx
from django.core.exceptions import ValidationError
from django.db import transaction
from django.shortcuts import get_object_or_404
from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field

from studio.core.budgeter.registry import provider_of
from studio.core.content.base import Strict
from studio.core.content.options import ConnectionOptions
from studio.core.money import to_dollars, to_nano
from studio.core.network import classify
from studio.core.orgs.models import Connection, Member, Org, audit


def _model_id(model: str) -> str:
    # Some providers put the id into the path of their URL.
    if re.search(r"[\s?#\\]|\.\.|^/|/$", model) or not model.isprintable():
        raise ValueError("Enter the provider and the model's id with no spaces, such as ollama_chat/llama3.1.")
    return model


def _address(text: str) -> str:
    if not text:
        return text
    try:
        url = httpx.URL(text)
        usable = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 2**16 and " " not in text
    except (httpx.InvalidURL, UnicodeError):
        usable = False
    if not usable:
        raise ValueError("Enter an address that starts with http:// or https://, such as http://localhost:8000/v1.")
    if url.userinfo or url.query or url.fragment:
        raise ValueError("Leave out any password and anything after ? or #. A key goes in its own field.")
    if _is_forbidden(url.host):
        raise ValueError("This is a link-local or reserved address, which the studio never calls.")
    return text.rstrip("/").removesuffix("/chat/completions")


def _is_forbidden(host: str) -> bool:
    with suppress(ValueError):  # A name, which is checked each time that it is resolved.
        return classify(host) == "forbidden"
    return False


def _key(key: str) -> str:
    # A key file's JSON has lines; any other key goes into a header.
    if not key.startswith("{") and not (key.isascii() and key.isprintable()):
        raise ValueError("The key holds a character that keys do not have. Copy it again.")
    return key


NullIsBlank = BeforeValidator(lambda value: "" if value is None else value)
ConnectionName = Annotated[str, Field(min_length=1, max_length=60)]
ModelId = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_model_id)]
Price = Annotated[Decimal, Field(ge=0, lt=10**6, decimal_places=9)]


class ConnectionChanges(Strict):
    """Only the fields that are present change. Null returns a window or a price to the registry's."""

    model_config = ConfigDict(str_strip_whitespace=True)

    name: ConnectionName = ""
    model: ModelId = ""
    api_base: Annotated[str, Field(max_length=500), AfterValidator(_address), NullIsBlank] = ""
    api_key: Annotated[str, Field(max_length=10_000), AfterValidator(_key), NullIsBlank] = Field("", repr=False)
    default: bool = False
    context_window: int | None = Field(None, ge=256, le=10**8)
    output_reserve: int | None = Field(None, ge=1, le=10**8)
    input_cost_per_million: Price | None = None
    output_cost_per_million: Price | None = None
    action_format: Literal["auto", "tools", "json"] = "auto"
    max_concurrent_calls: int | None = Field(None, ge=1, le=100_000)
    options: ConnectionOptions = Field(default_factory=ConnectionOptions)

    def given(self) -> dict[str, Any]:
        fields = self.model_dump(include=self.model_fields_set)
        if "options" in fields:
            fields["options"] = self.options.model_dump(exclude_none=True)
        return fields


class NewConnection(ConnectionChanges):
    name: ConnectionName
    model: ModelId


def as_price(stored: Decimal | None) -> Decimal | None:
    """Without the zeros that the database pads it with."""
    return None if stored is None else to_dollars(to_nano(stored))


def find_connection(org: Org, connection_id: int) -> Connection:
    return get_object_or_404(org.connections, pk=connection_id)


def apply_changes(connection: Connection, changes: Mapping[str, Any]) -> None:
    """Changes it in memory. A stored key never follows the connection to another address or provider."""
    destination = connection.api_base, provider_of(connection.model)
    for name, value in changes.items():
        setattr(connection, name, value)
    if "api_key" not in changes and destination != (connection.api_base, provider_of(connection.model)):
        connection.api_key = ""


@transaction.atomic
def save_connection(member: Member, changes: ConnectionChanges, connection_id: int | None = None) -> Connection:
    org = _locked(member.org)
    connection = Connection(org=org) if connection_id is None else find_connection(org, connection_id)
    given = changes.given()
    apply_changes(connection, given)
    others = org.connections.exclude(pk=connection.pk)
    if others.filter(name=connection.name).exists():
        raise ValidationError(
            {"name": f"There is already a connection named “{connection.name}”. Choose another name."}
        )
    if connection.default:
        others.filter(default=True).update(default=False)
    elif not others.filter(default=True).exists():
        connection.default = not _hand_over_default(connection)
    connection.save()
    shown = {name: value for name, value in given.items() if name != "api_key"}
    action = "connection.created" if connection_id is None else "connection.changed"
    audit(member, action, connection.name, **shown, key_changed="api_key" in given)
    return connection


@transaction.atomic
def delete_connection(member: Member, connection_id: int) -> None:
    connection = find_connection(_locked(member.org), connection_id)
    if connection.default:
        _hand_over_default(connection)
    audit(member, "connection.deleted", connection.name)
    connection.delete()


def _locked(org: Org) -> Org:
    """One change at a time, so that names stay unique and there is always one default."""
    return Org.objects.select_for_update(no_key=True).get(pk=org.pk)


def _hand_over_default(connection: Connection) -> bool:
    """Makes the oldest other connection the default, if there is one."""
    connections = connection.org.connections
    heir = connections.exclude(pk=connection.pk).order_by("id").first()
    if heir:
        connections.filter(default=True).update(default=False)
        connections.filter(pk=heir.pk).update(default=True)
    return heir is not None
