"""Adding MCP servers, and asking them what they offer."""

from functools import partial
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from pydantic import AfterValidator, Field

from runs.actions.headers import Headers, Keyring, check_secrets
from runs.models import McpServer
from studio.core.content.agent import ActionName
from studio.core.content.base import Strict
from studio.core.errors import Conflict
from studio.core.jobs.lease import release_connection
from studio.core.orgs.models import Member, Org, audit
from studio.core.outbound import NotSent, checked_url
from studio.core.text import storable

LONGEST_DESCRIPTION = 2000
LISTING_SECONDS = 20


def _usable(url: str) -> str:
    checked_url(url.strip())
    return url.strip()


class ServerDefinition(Strict):
    name: ActionName
    url: Annotated[str, Field(max_length=2000), AfterValidator(_usable)]
    headers: Headers = []
    timeout_seconds: int = Field(60, ge=1, le=300)


def definition_of(server: McpServer) -> dict[str, Any]:
    return {name: getattr(server, name) for name in ServerDefinition.model_fields}


def save_server(member: Member, definition: ServerDefinition, server: McpServer | None = None) -> McpServer:
    """Only a server that answers is saved."""
    check_secrets(member.org, definition.headers, checked_url(definition.url))
    tools = _offered(member.org, definition)
    saved = McpServer(pk=server.pk if server else None, org=member.org, tools=tools, **definition.model_dump())
    try:
        with transaction.atomic():
            saved.save()
            audit(member, "mcp_server.changed" if server else "mcp_server.added", saved, **definition_of(saved))
            # An owner who picked a tool that only read did not agree to changes that nobody approves.
            reading = {name for name, tool in (server.tools if server else {}).items() if tool["read_only"]}
            for action in saved.actions.filter(requires_approval=False):
                name = action.config["tool"]
                if not tools.get(name, {}).get("read_only") and (name in reading or name not in tools):
                    saved.actions.filter(pk=action.pk).update(requires_approval=True)
                    audit(member, "tool.changed", action, requires_approval=True)
    except IntegrityError as error:
        raise ValidationError({"name": "There is already a server of this name."}) from error
    return saved


def refresh_server(member: Member, server: McpServer) -> McpServer:
    return save_server(member, ServerDefinition(**definition_of(server)), server)


def remove_server(member: Member, server: McpServer) -> None:
    if names := ", ".join(action.name for action in server.actions.all()):
        raise Conflict(f"These tools use the server: {names}. Delete them first.")
    with transaction.atomic():
        audit(member, "mcp_server.deleted", server)
        server.delete()


def _offered(org: Org, definition: ServerDefinition) -> dict[str, Any]:
    from runs.actions.mcp_client import list_tools

    keyring = Keyring(org.pk)
    release_connection()
    try:
        keyring.require(definition.headers, checked_url(definition.url))
        seconds = min(definition.timeout_seconds, LISTING_SECONDS)
        tools = list_tools(definition.url, partial(keyring.headers_for, definition.headers), seconds)
    except NotSent as error:
        raise ValidationError({"url": storable(keyring.mask(str(error)))[:500]}) from None
    offered = {
        tool.name: {
            "description": keyring.mask(tool.description or "").strip()[:LONGEST_DESCRIPTION],
            # Some providers refuse a schema without properties, or one that names its dialect.
            "parameters": {"type": "object", "properties": {}}
            | {word: part for word, part in tool.input_schema.items() if word not in ("$schema", "title")},
            "read_only": bool(tool.annotations and tool.annotations.read_only_hint),
        }
        for tool in tools
    }
    return dict(storable(keyring.mask(offered)))
