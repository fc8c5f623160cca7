import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.forms.utils import ErrorDict
from django.utils.datastructures import MultiValueDict
from django.utils.html import escape
from django.utils.safestring import SafeString

from studio.core.api.encoding import exact_json
from studio.core.pages.formats import words
from studio.core.pages.forms import Form, api_name
from studio.core.pages.schema_forms.nodes import Change, Group, Hints, Leaf, Node, Path, Post, Source
from studio.core.pages.schema_forms.shapes import Schema, is_document, tags_of
from studio.core.pages.schema_forms.values import MISSING, dumps, is_empty, without_blanks
from studio.core.text import storable

DEEPEST = 40


class SchemaForm(Form):
    """A form for the object that a JSON schema describes. `value` is that object, with exact numbers and ISO dates.

    The buttons that add, remove and move rows post the form with `_change`. It is then `reshaped`: neither valid nor
    in error, so that a view simply renders it again. `documents` are (doc:ID, label). With `partial`, nothing is
    required. Fields that a subclass declares follow the schema's.

    `hints(path, schema, value)` may return another schema for a place. Besides JSON Schema's keywords it can use
    x-options [(value, label)], x-labels, x-suggestions, x-placeholder, x-attrs, x-also (a pattern for text that is
    accepted in place of a typed value), x-first (the properties that are not folded away), x-more, x-noun, x-new,
    x-start (the number of the first row), x-key, x-value, x-ordered and x-layout.
    """

    template_name = "schema_forms/form.html"
    # Templates for the nodes whose schema names one of these in x-layout.
    layouts: dict[str, str] = {}

    def __init__(
        self,
        schema: Schema,
        data: Mapping[str, Any] | None = None,
        files: Any = None,
        *,
        initial: Mapping[str, Any] | None = None,
        documents: Sequence[tuple[str, str]] | None = None,
        hints: Hints | None = None,
        partial: bool = False,
        api_names: bool = False,
        prefix: str | None = None,
    ) -> None:
        post = None if data is None else _as_post(data, f"{prefix}-" if prefix else "")
        super().__init__(None if data is None else {}, files, prefix=prefix)
        self.schema, self.documents, self.hints = {"type": "object"} | schema, documents, hints
        self.partial, self.api_names = partial, api_names
        self.own_fields = list(self.fields)
        self.start = dict(initial or {})
        self.value: dict[str, Any] = self.start
        self.reshaped = post is not None and "_change" in post
        self.change = _change(post.get("_change", "") if post else "")
        if post is not None:
            shown = read_state(str(post["_state"])) if post.get("_state") else self.start
            self.value = self.adjusted(shown, self._tree(shown, self.is_unposted).read(post, self.change))
            self.data = MultiValueDict({self.add_prefix(name): values for name, values in post.lists()})
        self.show(self.value if self.reshaped else without_blanks(self.value))

    def adjusted(self, shown: dict[str, Any], posted: dict[str, Any]) -> dict[str, Any]:
        """A subclass may carry a change through to other fields."""
        return posted

    def show(self, value: dict[str, Any]) -> None:
        """Lays the form out for this value."""
        self.value, self.root = value, self._tree(value, self.is_closed)
        self.nodes = {node.name: node for node in self.root.walk() if node is not self.root}
        own = {name: self.fields[name] for name in self.own_fields}
        self.fields = {name: self._field(node) for name, node in self.nodes.items()} | own
        self._bound_fields_cache: dict[str, forms.BoundField] = {}
        for name, node in self.nodes.items():
            node.bound = self[name]
            if isinstance(self.data, MultiValueDict):
                self.data.setlist(self.add_prefix(name), node.shown())

    def is_unposted(self, path: Path) -> bool:
        """A subclass with large parts may spare the work of reading those that the post cannot have changed."""
        return False

    def is_closed(self, path: Path) -> bool:
        """Likewise for parts that it neither shows nor checks."""
        return False

    def _tree(self, value: dict[str, Any], is_closed: Callable[[Path], bool]) -> Node:
        source = Source(self.schema, self._hinted, self.layouts, is_closed)
        return source.node(self.schema, value, (), "", required=True)

    def _hinted(self, path: Path, schema: Schema, value: Any) -> Schema:
        schema = self.hints(path, schema, value) if self.hints else schema
        if "anyOf" in schema:
            return schema | {"anyOf": [self._picker(each) for each in schema["anyOf"]]}
        picked: Schema = self._picker(schema)
        return picked

    def _picker(self, schema: Any) -> Any:
        if self.documents is None or not isinstance(schema, dict) or not is_document(schema):
            return schema
        plain = {key: part for key, part in schema.items() if (key, part) != ("description", "doc:ID")}
        return {"format": "document", "x-options": self.documents} | plain

    def _field(self, node: Node) -> forms.Field:
        about = escape(node.schema.get("description", ""))
        key = node.path[-1]
        is_obvious = key == "type" or words(key).lower() == words(node.label).lower()
        if self.api_names and isinstance(key, str) and "~" not in node.name and not is_obvious:
            about = SafeString(api_name(about, key))
        shown = node.shown()
        initial = shown[0] if isinstance(node, Leaf) else shown
        return forms.Field(required=False, label=node.label, help_text=about, widget=node.widget(), initial=initial)

    @property
    def state(self) -> str:
        state = dumps(self.value)
        return "" if state == dumps(self.start) else state

    @property
    def own_bound_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self.fields if name not in self.nodes]

    def is_valid(self) -> bool:
        return not self.reshaped and super().is_valid()

    def full_clean(self) -> None:
        if self.reshaped:
            self._errors, self.cleaned_data = ErrorDict(), {}
        else:
            super().full_clean()

    def clean(self) -> dict[str, Any] | None:
        for name, node in self.nodes.items():
            # A partial form keeps a choice that is no longer offered: whoever checks the whole explains it better.
            if (problem := node.problem()) and not (self.partial and "x-options" in node.schema):
                self.add_error(name, problem)
        for node in () if self.partial else _lacking(self.root):
            choosing = isinstance(node.bound.field.widget, forms.Select | forms.CheckboxSelectMultiple)
            self.add_error(node.name, "Choose one." if choosing else "Fill this in.")
        return super().clean()

    def field_for(self, path: str) -> str | None:
        """The deepest field on a dotted path. Parts that name nothing, such as a leading `arguments`, are skipped."""
        if path in self.own_fields:
            return path
        node = self.root
        while path:
            tagged = [tag for tag in tags_of(node.schema).values() if path.startswith(f"{tag}.")]
            keys = [] if tagged else [key for key in node.children if f"{path}.".startswith(f"{key}.")]
            if keys:
                key = max(keys, key=lambda key: len(str(key)))
                node, path = node.children[key], path[len(str(key)) + 1 :]
                if path == "[key]" and node.key:
                    return node.key.name
            else:
                path = path.partition(".")[2]
        return node.name or None


def _lacking(node: Node) -> Iterator[Node]:
    """The required values that are missing. A group that is optional and empty needs nothing."""
    empty = is_empty(node.value)
    if isinstance(node, Group):
        for child in node.children.values() if node.required or not empty else ():
            yield from _lacking(child)
    elif node.value is MISSING and node.required and "default" not in node.schema:
        yield node
    else:
        for child in () if empty else node.children.values():
            yield from _lacking(child)


def _as_post(data: Mapping[str, Any], prefix: str) -> Post:
    lists = data.lists() if isinstance(data, MultiValueDict) else data.items()
    return MultiValueDict(
        {
            name.removeprefix(prefix): [str(each) for each in (held if isinstance(held, list) else [held])]
            for name, held in lists
            if name.startswith(prefix)
        }
    )


def _change(text: str) -> Change:
    found = re.fullmatch(r"(add|remove|up|down) ([0-9]{1,6}) ?(.*)", text)
    return Change(found[1], int(found[2]), found[3]) if found else Change(name="?")


def read_state(text: str) -> dict[str, Any]:
    """An object that a page carried in a hidden field."""
    try:
        state = exact_json(text)
    except (ValueError, RecursionError):
        state = None
    if not isinstance(state, dict) or is_too_deep(state):
        raise BadRequest("The form was damaged on its way. Go back and reload it.")
    kept: dict[str, Any] = storable(state)
    return kept


def is_too_deep(value: Any, depth: int = 0) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return depth > DEEPEST or any(is_too_deep(item, depth + 1) for item in items)
