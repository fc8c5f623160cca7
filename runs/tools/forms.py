"""The forms for tools and MCP servers: the API's schemas, in owners' words."""

import re
from typing import Any

from django.http import HttpRequest
from pydantic import BaseModel

from studio.core.orgs.models import Org
from studio.core.pages.forms import posted
from studio.core.pages.schema_forms import SchemaForm
from studio.core.pages.schema_forms.nodes import Path
from studio.core.pages.schema_forms.shapes import Schema

FIRST = (
    "name",
    "table",
    "case",
    "method",
    "url",
    "description",
    "operations",
    "parameters",
    "headers",
    "requires_approval",
)
ONE_LINE = {"maxLength": 1000}
WIDE = {"x-attrs": {"class": "whole-row"}}
KIND_LABELS = {
    "text": "Text",
    "number": "Number",
    "integer": "Whole number",
    "date": "Date",
    "choice": "Choice",
    "boolean": "Yes or no",
}


def _field(title: str, about: str = "", **extras: Any) -> Schema:
    return {"title": title, "description": about} | {f"x-{name}": value for name, value in extras.items()}


def _yes_no(title: str, about: str, default: str, yes: str, no: str) -> Schema:
    return _field(title, about, placeholder=default, options=[(True, yes), (False, no)])


WORDING = {
    "name": _field("Name", "Letters, digits, _ and -, such as look_up_order."),
    "description": _field("What it is for", "The model chooses among tools by this. Say when to use it."),
    "requires_approval": _yes_no(
        "Approval",
        "A reviewer sees the call, and may edit or reject it.",
        "Only for a change in another system",
        "Before every call",
        "Never",
    )
    | WIDE,
    "operations": _field(
        "It may",
        "Updating needs a table with a key.",
        options=[("insert", "Add rows"), ("update", "Update rows"), ("upsert", "Add or update rows")],
    ),
    "url": _field("Address", "Each {name} in it is a value that the model must give.")
    | {"x-placeholder": "https://erp.example.com/orders/{number}"}
    | ONE_LINE
    | WIDE,
    "parameters": _field(
        "Parameters", "What the model may fill in. With none listed, whatever it gives is sent.", noun="parameter"
    ),
    "parameters.*": {"x-first": ["name", "type", "place", "required", "label"], "x-more": "Choices and more"},
    "parameters.*.name": _field("Name"),
    "parameters.*.type": _field("Kind", labels=KIND_LABELS),
    "parameters.*.label": _field("What the model should give") | WIDE,
    "parameters.*.choices": _field("Choices", "For the kind “Choice”.", noun="choice"),
    "parameters.*.place": _field(
        "Goes in",
        placeholder="The usual place",
        options=[
            ("path", "The address, at {name}"),
            ("query", "The query"),
            ("body", "The body"),
            ("header", "A header"),
        ],
    ),
    "parameters.*.sent_as": _field("Sent as", "Its name in the request, if that differs. Dots nest it in a JSON body."),
    "headers": _field(
        "Headers",
        "For a key: the name Authorization, the text Bearer, and a secret that an admin stored.",
        noun="header",
    ),
    "headers.*.value": ONE_LINE,
    "honours_idempotency_key": _field(
        "The server honours Idempotency-Key",
        "Tick this only if its documentation says so. A call whose answer is lost is then sent again, "
        "where otherwise a person is asked what happened.",
    ),
    "changes": _yes_no("What it does", "", "Judge by the method", "Changes something", "Only reads"),
    "other_arguments": _yes_no(
        "Arguments that are not listed", "", "Send them if none is listed", "Send them", "Refuse them"
    ),
    "body_format": _field("Body format", labels={"json": "JSON", "form": "Form"}),
    "timeout_seconds": _field("Longest wait", "In seconds, for the whole call."),
}
SERVER_WORDING = {
    "name": _field("Name", "Letters, digits, _ and -, such as helpdesk."),
    "url": _field("Address", "Its streamable HTTP endpoint.", placeholder="https://mcp.example.com/mcp")
    | ONE_LINE
    | WIDE,
}


class DefinitionForm(SchemaForm):
    """`fixed` values are not offered for change."""

    def __init__(
        self,
        request: HttpRequest,
        org: Org,
        model: type[BaseModel],
        initial: dict[str, Any],
        fixed: dict[str, Any],
        wording: dict[str, Schema] | None = None,
    ) -> None:
        self.org, self.fixed, self.wording = org, fixed, WORDING | (wording or {})
        schema = model.model_json_schema()
        offered = {name: part for name, part in schema["properties"].items() if name not in fixed}
        first = [name for name in FIRST if name in offered]
        schema |= {"properties": offered, "x-first": first, "x-more": "Advanced"}
        self.wording |= self._pickers(set(offered))
        shown = {name: value for name, value in initial.items() if name in offered}
        super().__init__(schema, posted(request), initial=shown, hints=self._hint)

    @property
    def definition(self) -> dict[str, Any]:
        return self.value | self.fixed

    @property
    def lacks(self) -> str:
        """What has to be made before this form can be filled in."""
        return next((name for name in ("table", "case") if self.wording.get(name, {}).get("x-options") == []), "")

    def clean(self) -> dict[str, Any] | None:
        for name, node in self.nodes.items():
            pattern = node.schema.get("pattern")
            if pattern and isinstance(node.value, str) and not re.fullmatch(pattern, node.value):
                signs = "_ and -" if "-]" in pattern else "and _"
                self.add_error(name, f"Start with a letter, and use only letters, digits, {signs}.")
        return super().clean()

    def _hint(self, path: Path, schema: Schema, value: Any) -> Schema:
        return schema | self.wording.get(".".join("*" if isinstance(part, int) else part for part in path), {})

    def _pickers(self, names: set[str]) -> dict[str, Schema]:
        if "table" in names:
            return {"table": _field("Table", options=list(self.org.tables.values_list("name", "name")))}
        if "case" in names:
            cases = self.org.cases.filter(archived=False, published__isnull=False).values_list("slug", "name")
            return {"case": _field("Case", "Its inputs become the tool's parameters.", options=list(cases))}
        secrets = list(self.org.secrets.values_list("name", "name"))
        return {"headers.*.secret": _field("Secret", options=secrets, placeholder="None")}
