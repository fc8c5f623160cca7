"""An HTTP tool's definition, and the request that arguments make of it. Each value is encoded for its place."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote, unquote, urlencode

import httpx
from pydantic import BeforeValidator, Field, field_validator, model_validator

from runs.actions.headers import HEADER_NAME, Headers, checked_name, checked_value
from runs.context.results import plain
from runs.engine.values import as_list, checked_values, values_schema
from studio.core.content.base import Strict
from studio.core.content.values import Value, require_distinct
from studio.core.fields import json_with_numbers
from studio.core.outbound import checked_url

PLACEHOLDER = re.compile(r"\{([A-Za-z][A-Za-z0-9_]{0,59})\}")
ORIGIN = re.compile(r"[^/?#]*(//[^/?#]*)?")
LONGEST_URL = 8000
LARGEST_BODY = 1_000_000
Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"]
Place = Literal["path", "query", "body", "header"]


class Parameter(Value):
    type: Literal["text", "number", "integer", "date", "choice", "boolean"] = Field("text", title="Kind")  # type: ignore[assignment]
    place: Place | None = Field(None, title="Goes in")
    sent_as: str = Field("", max_length=200, title="Sent as", description="Its name in the request, if that differs.")

    @property
    def wire_name(self) -> str:
        return self.sent_as or self.name

    @model_validator(mode="after")
    def _names_a_header(self) -> Self:
        if self.place == "header" and not re.fullmatch(HEADER_NAME, checked_name(self.wire_name)):
            raise ValueError("A header's name holds only letters, digits and hyphens.")
        return self


@dataclass(frozen=True)
class Request:
    url: str
    headers: dict[str, str]
    body: bytes | None


class HttpCall(Strict):
    method: Annotated[Method, BeforeValidator(lambda given: str(given).upper())] = "GET"
    url: str = Field(max_length=2000, description="Each {name} in the path or query is a required parameter.")
    parameters: list[Parameter] = Field([], max_length=100)
    other_arguments: bool | None = Field(None, description="By default, passed on only if no parameter is listed.")
    headers: Headers = []
    body_format: Literal["json", "form"] = "json"
    changes: bool | None = Field(None, description="By default, every method but GET and HEAD changes something.")
    honours_idempotency_key: bool = Field(False, description="If so, a call whose answer was lost is sent again.")
    timeout_seconds: int = Field(30, ge=1, le=300)

    @field_validator("url")
    @classmethod
    def _only_path_and_query_vary(cls, url: str) -> str:
        url = url.strip().partition("#")[0]
        if "{" in _origin(url):
            raise ValueError("The host must be fixed. Put a {name} only in the path or the query.")
        if re.search("[{}]", PLACEHOLDER.sub("", url)):
            raise ValueError("Write each parameter as {name}, in letters, digits and underscores.")
        if any("{" in pair.partition("=")[0] for pair in url.partition("?")[2].split("&")):
            raise ValueError("In the query, a {name} can only be a value, as in ?number={number}.")
        checked_url(PLACEHOLDER.sub("x", url))
        return url

    @model_validator(mode="after")
    def _parameters_fit(self) -> Self:
        require_distinct(parameter.name for parameter in self.parameters)
        taken = [f"header {header.name.lower()}" for header in self.headers] + [f"query {n}" for n in self._fixed_query]
        for parameter in self.all_parameters:
            name, place = parameter.name, parameter.place
            if (place == "path") != (name in self._placeholders):
                raise ValueError(f"{name} must both go in the address and appear there as {{{name}}}, or neither.")
            if place == "body" and self.method in ("GET", "HEAD"):
                raise ValueError(f"A {self.method} request has no body. Put {name} in the query.")
            if parameter.multiple and place in ("path", "header"):
                raise ValueError(f"{name} can take several values only in the query or the body.")
            spot = f"{place} {parameter.wire_name.lower() if place == 'header' else parameter.wire_name}"
            if any(f"{spot}.".startswith(f"{other}.") or other.startswith(f"{spot}.") for other in taken):
                raise ValueError(f"Something else is already sent as {parameter.wire_name} in the {place}.")
            taken.append(spot)
        return self

    @property
    def origin(self) -> httpx.URL:
        return checked_url(_origin(self.url))

    @property
    def changes_something(self) -> bool:
        return self.method not in ("GET", "HEAD") if self.changes is None else self.changes

    @property
    def takes_others(self) -> bool:
        return not self.parameters if self.other_arguments is None else self.other_arguments

    @property
    def usual_place(self) -> Place:
        return "body" if self.method in ("POST", "PUT", "PATCH") else "query"

    @property
    def all_parameters(self) -> list[Parameter]:
        """Those of the address and those listed, each with its place."""
        named = {name: Parameter(name=name) for name in self._placeholders} | {p.name: p for p in self.parameters}
        return [
            parameter.model_copy(
                update={"place": parameter.place or "path", "required": True}
                if name in self._placeholders
                else {"place": parameter.place or self.usual_place}
            )
            for name, parameter in named.items()
        ]

    @property
    def _placeholders(self) -> list[str]:
        return PLACEHOLDER.findall(self.url)

    @property
    def _fixed_query(self) -> list[str]:
        return list(httpx.QueryParams(self.url.partition("?")[2]))

    def arguments_schema(self) -> dict[str, Any]:
        return values_schema(self.all_parameters) | ({"additionalProperties": True} if self.takes_others else {})

    def request(self, arguments: dict[str, Any]) -> Request:
        placed = self._placed(arguments)
        url = _filled(self.url, placed["path"])
        if query := _encoded(placed["query"]):
            url += ("&" if "?" in url else "?") + query
        headers = {name: checked_value(plain(value)) for name, value in placed["header"].items()}
        body = None
        if placed["body"] or self.usual_place == "body":
            as_json = self.body_format == "json"
            body = (json_with_numbers(placed["body"]) if as_json else _encoded(placed["body"])).encode()
            headers["Content-Type"] = "application/json" if as_json else "application/x-www-form-urlencoded"
        if len(url) > LONGEST_URL or len(body or b"") > LARGEST_BODY:
            raise ValueError(f"An address holds at most {LONGEST_URL:,} characters, and a body {LARGEST_BODY:,} bytes.")
        return Request(url, headers, body)

    def _placed(self, arguments: dict[str, Any]) -> dict[str | None, dict[str, Any]]:
        declared = {parameter.name: parameter for parameter in self.all_parameters}
        others = {name: value for name, value in arguments.items() if name not in declared and self.takes_others}
        given = {name: value for name, value in arguments.items() if name not in others}
        placed: dict[str | None, dict[str, Any]] = {"path": {}, "query": {}, "body": {}, "header": {}}
        for name, value in checked_values(list(declared.values()), given, "arguments").items():
            parameter = declared[name]
            if value is None:
                continue
            if parameter.type == "number":
                value = [Decimal(each) for each in value] if parameter.multiple else Decimal(value)
            nests = parameter.place == "body" and self.body_format == "json"
            wire_name = name if parameter.place == "path" else parameter.wire_name
            *parents, last = wire_name.split(".") if nests else [wire_name]
            holder = placed[parameter.place]
            for parent in parents:
                holder = holder.setdefault(parent, {})
            holder[last] = value
        # Many servers let the last of two values win, ignore case, read `a[]` as `a`, and take `_method` as the method.
        fixed = {_stem(name) for name in ("_method", *self._fixed_query, *(p.wire_name for p in declared.values()))}
        if clash := [name for name in others if _stem(name) in fixed]:
            raise ValueError(f"The tool sets {clash[0]} itself.")
        placed[self.usual_place] |= others
        return placed


def _origin(url: str) -> str:
    found = ORIGIN.match(url)
    assert found
    return found[0]


def _stem(name: str) -> str:
    return re.split(r"[.\[]", name.strip().lower())[0]


def _filled(template: str, values: dict[str, Any]) -> str:
    def fill(text: str) -> str:
        return PLACEHOLDER.sub(lambda found: quote(plain(values[found[1]]), safe=""), text)

    # Encoding leaves dots alone, and some proxies decode a slash before they resolve the path.
    for segment in template.partition("?")[0].split("/"):
        if "{" in segment and re.search(r"(^|[/\\])\.\.?($|[/\\;])", unquote(unquote(fill(segment)))):
            raise ValueError("A value in the path cannot step to another folder with dots.")
    return fill(template)


def _encoded(values: dict[str, Any]) -> str:
    pairs = [(name, plain(each)) for name, value in values.items() for each in as_list(value)]
    return urlencode(pairs, quote_via=quote)
