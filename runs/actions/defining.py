"""Defining an organization's tools."""

from typing import Any, Literal, TypeVar, get_args

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from pydantic import Field

from runs.actions.headers import check_secrets
from runs.actions.http_request import HttpCall
from runs.actions.kinds import STANDARD
from runs.actions.table_write import Operation
from runs.engine.planning import tool_names
from runs.models import Action
from studio.core.cases.models import Case
from studio.core.content.agent import ActionName
from studio.core.content.base import Strict
from studio.core.content.schema import parse_content
from studio.core.errors import Conflict
from studio.core.orgs.models import Member, Org, audit

Found = TypeVar("Found")


class Definition(Strict):
    name: ActionName
    description: str = Field("", max_length=2000)
    requires_approval: bool | None = Field(None, description="By default, only for a change in another system.")

    def stored(self, org: Org) -> dict[str, Any]:
        """The fields of the Action that are particular to this kind."""
        raise NotImplementedError

    def changes_outside(self, org: Org) -> bool:
        return False


class TableQueryDefinition(Definition):
    kind: Literal["table_query"]
    table: str

    def stored(self, org: Org) -> dict[str, Any]:
        return {"table": _named(org.tables.filter(name=self.table).first(), "table", self.table)}


class TableWriteDefinition(Definition):
    kind: Literal["table_write"]
    table: str
    operations: list[Operation] = Field(["insert"], min_length=1, description="The first is the default")

    def stored(self, org: Org) -> dict[str, Any]:
        table = _named(org.tables.filter(name=self.table).first(), "table", self.table)
        if not table.key and set(self.operations) != {"insert"}:
            raise ValidationError({"operations": "Only a table with a key can be updated."})
        return {"table": table, "config": {"operations": list(dict.fromkeys(self.operations))}}


class CaseDefinition(Definition):
    kind: Literal["case"]
    case: str

    def stored(self, org: Org) -> dict[str, Any]:
        return {"case": _named(org.cases.filter(slug=self.case).first(), "case", self.case)}


class HttpDefinition(HttpCall, Definition):
    kind: Literal["http"]

    def stored(self, org: Org) -> dict[str, Any]:
        check_secrets(org, self.headers, self.origin)
        return {"config": self.model_dump(include=set(HttpCall.model_fields))}

    def changes_outside(self, org: Org) -> bool:
        return self.changes_something


class McpDefinition(Definition):
    kind: Literal["mcp"]
    server: str
    tool: str = Field("", description="The server's name for it. By default, `name`.")

    def stored(self, org: Org) -> dict[str, Any]:
        server, tool = _named(org.mcp_servers.filter(name=self.server).first(), "server", self.server), self._offered
        _named(server.tools.get(tool), "tool", tool)
        return {"server": server, "config": {"tool": tool}}

    def changes_outside(self, org: Org) -> bool:
        return not org.mcp_servers.get(name=self.server).tools.get(self._offered, {}).get("read_only")

    @property
    def _offered(self) -> str:
        return self.tool or self.name


AnyDefinition = TableQueryDefinition | TableWriteDefinition | HttpDefinition | McpDefinition | CaseDefinition
DEFINITIONS: dict[str, type[AnyDefinition]] = {
    get_args(model.model_fields["kind"].annotation)[0]: model for model in get_args(AnyDefinition)
}


def define(member: Member, definition: AnyDefinition, action: Action | None = None) -> Action:
    """Runs that have started keep the definition that they were launched with."""
    if definition.name in STANDARD:
        raise ValidationError({"name": f"{definition.name} is built in. Choose another name."})
    if action and (action.name, action.kind) != (definition.name, definition.kind):
        raise ValidationError({"name": "Cases know a tool by its name and kind, so neither can change."})
    fields = definition.model_dump(include={"name", "description", "kind"}) | definition.stored(member.org)
    asks = (
        definition.changes_outside(member.org) if definition.requires_approval is None else definition.requires_approval
    )
    saved = Action(pk=action.pk if action else None, org=member.org, requires_approval=asks, **fields)
    try:
        with transaction.atomic():
            saved.save()
            audit(member, "tool.changed" if action else "tool.created", saved, **definition_of(saved))
    except IntegrityError as error:
        raise ValidationError({"name": "There is already a tool of this name."}) from error
    return saved


def definition_of(action: Action) -> dict[str, Any]:
    fields = {name: getattr(action, name) for name in ("name", "description", "kind", "requires_approval")}
    fields |= {"table": action.table.name} if action.table else {}
    fields |= {"case": action.case.slug} if action.case else {}
    fields |= {"server": action.server.name} if action.server else {}
    return fields | dict(action.config)


def cases_using(action: Action) -> list[Case]:
    cases = action.org.cases.filter(archived=False, published__isnull=False).select_related("published")
    return [
        case for case in cases if case.published and action.name in tool_names(parse_content(case.published.content))
    ]


def remove(member: Member, action: Action) -> None:
    if cases := cases_using(action):
        raise Conflict(f"The case “{cases[0]}” uses this tool. Remove it there, or archive the case, first.")
    with transaction.atomic():
        audit(member, "tool.deleted", action)
        action.delete()


def _named(found: Found | None, field: str, name: str) -> Found:
    if found is None:
        raise ValidationError({field: f"There is no {field} named “{name}”."})
    return found
