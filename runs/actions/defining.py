"""Defining an organization's tools."""

from typing import Any, Literal, TypeVar

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from pydantic import Field

from runs.actions.headers import check_secrets
from runs.actions.http_request import HttpCall
from runs.actions.kinds import STANDARD
from runs.actions.table_write import Operation
from runs.engine.planning import tool_names
from runs.models import Action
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
        """The fields of the Action that are particular to this kind, and its default for `requires_approval`."""
        raise NotImplementedError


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
        config = self.model_dump(include=set(HttpCall.model_fields))
        return {"config": config, "requires_approval": self.changes_something}


AnyDefinition = TableQueryDefinition | TableWriteDefinition | HttpDefinition | CaseDefinition


def define(member: Member, definition: AnyDefinition, action: Action | None = None) -> Action:
    """Runs that have started keep the definition that they were launched with."""
    if definition.name in STANDARD:
        raise ValidationError({"name": f"{definition.name} is built in. Choose another name."})
    if action and (action.name, action.kind) != (definition.name, definition.kind):
        raise ValidationError({"name": "Cases know a tool by its name and kind, so neither can change."})
    shared = definition.model_dump(include={"name", "description", "kind", "requires_approval"}, exclude_none=True)
    saved = Action(pk=action and action.pk, org=member.org, **definition.stored(member.org) | shared)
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
    return fields | dict(action.config)


def remove(member: Member, action: Action) -> None:
    for case in member.org.cases.filter(archived=False, published__isnull=False).select_related("published"):
        if case.published and action.name in tool_names(parse_content(case.published.content)):
            raise Conflict(f"The case “{case}” uses this tool. Remove it there, or archive the case, first.")
    with transaction.atomic():
        audit(member, "tool.deleted", action)
        action.delete()


def _named(found: Found | None, field: str, name: str) -> Found:
    if found is None:
        raise ValidationError({field: f"There is no {field} named “{name}”."})
    return found
