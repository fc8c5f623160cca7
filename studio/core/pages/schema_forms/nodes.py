"""The tree of a form: one node for each part of the value.

A node reads a post by starting from the value that it showed. Whatever was not changed, or not on the page, comes
back exactly as it was.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote

from django import forms
from django.utils.datastructures import MultiValueDict

from studio.core.pages.formats import words
from studio.core.pages.schema_forms import leaves, shapes
from studio.core.pages.schema_forms.shapes import Schema
from studio.core.pages.schema_forms.values import BLANK, MISSING, TWIN, is_blank, is_empty, text_of
from studio.core.text import storable

Path = tuple[str | int, ...]
Hints = Callable[[Path, Schema, Any], Schema]
Post = MultiValueDict[str, str]
# Rows past these are kept as they are, which keeps a post within Django's limit on fields.
MOST_ROWS_SHOWN, MOST_CELLS_SHOWN = 200, 2000


class Change(NamedTuple):
    """A pressed button: add (the branch `number`), or remove, up or down (the row `number`), in the node `name`."""

    verb: str = ""
    number: int = 0
    name: str = ""


@dataclass
class Source:
    root: Schema
    hints: Hints
    templates: dict[str, str]
    is_closed: Callable[[Path], bool] = lambda path: False

    def node(self, schema: Any, value: Any, path: Path, name: str, required: bool = False, label: str = "") -> "Node":
        if self.is_closed(path):
            return Closed(self, {}, value, path, name, label, required, [], 0)
        branches = self.branches(schema, value, path)
        chosen = shapes.branch_for(value, branches)
        shape, held = branches[chosen], "" if is_empty(value) else shapes.kind_held(value)
        kind = shapes.kind_of(shape)
        if held and held != kind and {held, kind} & {"array", "object"}:
            # A value of the wrong shape is shown as it is, with a switch to the right one.
            branches = [*branches, {"type": held, "title": shape.get("title", "")}]
            chosen, shape, kind = len(branches) - 1, branches[-1], held
        node_type = {"object": Group, "array": Rows}.get(kind, Leaf)
        if kind == "array" and ("x-options" in shape or "enum" in shapes.resolved(shape.get("items"), self.root)):
            node_type = Ticks
        label = label or shape.get("title") or words(path[-1] if path else "")
        return node_type(self, shape, value, path, name, label, required, branches, chosen)

    def branches(self, schema: Any, value: Any, path: Path) -> list[Schema]:
        hinted = self.hints(path, shapes.resolved(schema, self.root), value)
        return shapes.branches_of(hinted, self.root)


@dataclass
class Node:
    source: Source
    schema: Schema
    value: Any
    path: Path
    name: str
    label: str
    required: bool
    branches: list[Schema]
    chosen: int

    layout = "schema_forms/leaf.html"

    def __post_init__(self) -> None:
        self.children: dict[str | int, Node] = {}
        self.bound: forms.BoundField
        self.key: Leaf | None = None

    @property
    def template(self) -> str:
        return str(self.source.templates.get(self.schema.get("x-layout", ""), self.layout))

    @property
    def switch(self) -> list[tuple[int, str]]:
        several = len(self.branches) > 1 and "discriminator" not in self.schema
        return [(index, shapes.branch_name(branch)) for index, branch in enumerate(self.branches)] if several else []

    @property
    def has_errors(self) -> bool:
        return any(node.bound.errors for node in self.walk())

    def walk(self) -> Iterator["Node"]:
        if self.key:
            yield self.key
        yield self
        for child in self.children.values():
            yield from child.walk()

    def read(self, post: Post, change: Change) -> Any:
        for index, _ in self.switch:
            if index != self.chosen and post.get(f"{self.name}:as") == str(index):
                items = shapes.resolved(self.branches[index].get("items"), self.source.root)
                one_of_several = self.value and isinstance(self.value, str) and items.get("type") == "string"
                return [self.value] if one_of_several else shapes.blank_of(self.branches, index)
        return self._read(post, change)

    def _read(self, post: Post, change: Change) -> Any:
        raise NotImplementedError

    def _name(self, part: str | int) -> str:
        return f"{self.name}.{quote(str(part), safe='').replace('.', '%2E')}".removeprefix(".")

    def widget(self) -> forms.Widget:
        return forms.TextInput()

    def shown(self) -> list[str]:
        return []

    def problem(self) -> str:
        return ""


class Closed(Node):
    """A part that has no fields on the page, and so needs no nodes under it."""

    def _read(self, post: Post, change: Change) -> Any:
        return self.value


class Leaf(Node):
    @property
    def text(self) -> str:
        # A list of choices cannot show a placeholder, so it shows its default as chosen.
        listed = leaves.options_of(self.schema) is not None
        return text_of(self.schema.get("default") if listed and is_empty(self.value) else self.value)

    def widget(self) -> forms.Widget:
        return leaves.widget_for(self.schema, self.text, self.required)

    def shown(self) -> list[str]:
        return [self.text]

    def _read(self, post: Post, change: Change) -> Any:
        if "const" in self.schema and self.required and is_empty(self.value):
            return self.schema["const"]
        typed = text_of(post.get(self.name, self.text))
        if typed == self.text:
            return self.value
        if not typed.strip():
            return MISSING
        typed = storable(typed if "\n" in typed or "enum" in self.schema else typed.strip())
        with suppress(ValueError):
            return leaves.parsed(typed, self.schema)
        return typed

    def problem(self) -> str:
        try:
            if self.text:
                leaves.parsed(self.text, self.schema)
        except ValueError as error:
            return str(error)
        return ""


class Ticks(Node):
    """A list drawn from a few options."""

    layout = "schema_forms/ticks.html"

    @property
    def held(self) -> list[Any]:
        return [] if is_empty(self.value) else self.value

    @property
    def options(self) -> dict[str, leaves.Option]:
        listed = self.schema if "x-options" in self.schema else shapes.resolved(self.schema["items"], self.source.root)
        options = {text_of(value): (value, label) for value, label in leaves.options_of(listed) or ()}
        return options | {text_of(each): (each, text_of(each)) for each in self.held if text_of(each) not in options}

    def widget(self) -> forms.Widget:
        choices = [(text, label) for text, (_, label) in self.options.items()]
        return forms.CheckboxSelectMultiple(self.schema.get("x-attrs"), choices)

    def shown(self) -> list[str]:
        return [text_of(each) for each in self.held]

    def _read(self, post: Post, change: Change) -> Any:
        options, before = self.options, self.shown()
        ticked = [text for text in map(text_of, post.getlist(self.name)) if text in options]
        if self.name not in post or set(ticked) == set(before):
            return self.value
        kept = [each for each in self.held if text_of(each) in ticked]
        return kept + [options[text][0] for text in dict.fromkeys(ticked) if text not in before] or MISSING


class Rows(Node):
    layout = "schema_forms/rows.html"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.items = [] if is_empty(self.value) else list(self.value)
        self.kinds = self.source.branches(self.schema.get("items"), MISSING, (*self.path, len(self.items)))
        if not self.items and self.required:
            self.items = [] if "discriminator" in self.kinds[0] else [BLANK]
        noun = self.schema.get("x-noun") or ("row" if "properties" in self.kinds[0] else self.label)
        self.most_shown = min(MOST_ROWS_SHOWN, MOST_CELLS_SHOWN // (len(self.kinds[0].get("properties", ())) + 1))
        for index, item in enumerate(self.items[: self.most_shown]):
            place = (*self.path, index)
            label = f"{noun[:1].upper()}{noun[1:]} {index + self.schema.get('x-start', 1)}"
            self.children[index] = self.source.node(
                self.schema.get("items"), item, place, self._name(index), True, label
            )

    @property
    def not_shown(self) -> int:
        return len(self.items) - len(self.children)

    @property
    def noun(self) -> str:
        return str(self.schema.get("x-noun", "a row" if shapes.kind_of(self.kinds[0]) == "object" else "one"))

    @property
    def additions(self) -> list[tuple[int, str]]:
        if len(self.items) >= min(self.schema.get("maxItems", self.most_shown), self.most_shown):
            return []
        if "discriminator" in self.kinds[0]:
            return [(index, shapes.branch_name(kind)) for index, kind in enumerate(self.kinds)]
        return [(0, self.noun)]

    def _read(self, post: Post, change: Change) -> Any:
        items = [child.read(post, change) for child in self.children.values()] + self.items[len(self.children) :]
        items = [BLANK if item is MISSING else item for item in items]
        if change.name != self.name:
            return self.value if all(map(_is_same, items, self.items)) else items
        if change.verb == "add" and change.number < len(self.kinds):
            items.append(shapes.blank_of(self.kinds, change.number))
        elif change.number < len(items):
            row = items.pop(change.number)
            if change.verb != "remove":
                items.insert(max(change.number + (-1 if change.verb == "up" else 1), 0), row)
        return items or ([] if self.required else MISSING)


class Group(Node):
    """An object: the properties that the schema names, then entries that people name themselves."""

    layout = "schema_forms/group.html"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.held: dict[str, Any] = {} if is_empty(self.value) else self.value
        self.properties: Schema = self.schema.get("properties", {})
        for key, part in self.properties.items():
            needed, value = key in self.schema.get("required", ()), self.held.get(key, MISSING)
            self.children[key] = self.source.node(part, value, (*self.path, key), self._name(key), needed)
        patterned = next(iter(self.schema.get("patternProperties", {}).values()), None)
        other = self.schema.get("additionalProperties", not self.properties) if patterned is None else patterned
        self.entry_schema = other if isinstance(other, dict) else {}
        self.is_open = other is not False
        self.entries = [key for key in self.held if key not in self.properties]
        for index, key in enumerate(self.entries):
            self.children[key] = self._entry(key, f"{self.name}.{index}~")

    def _entry(self, key: str, name: str) -> Node:
        plain, path = key.rstrip(TWIN), (*self.path, key)
        node = self.source.node(
            self.entry_schema, self.held[key], path, name, label=self.schema.get("x-value", "Value")
        )
        naming = {"type": "string"} | self.schema.get("x-key", {})
        node.key = Key(self.source, naming, plain, path, f"{name}name", naming.get("title", "Name"), True, [], 0)
        return node

    @property
    def noun(self) -> str:
        return str(self.schema.get("x-noun", "a name and value"))

    @property
    def is_ordered(self) -> bool:
        return bool(self.schema.get("x-ordered")) and not self.properties

    @property
    def more(self) -> str:
        return str(self.schema.get("x-more", "More"))

    @property
    def named(self) -> list[Node]:
        nodes = [self.children[key] for key in self.properties]
        return [
            node for node in nodes if "const" not in node.schema or node.value not in (MISSING, node.schema["const"])
        ]

    @property
    def first(self) -> list[Node]:
        if "x-first" not in self.schema:
            return self.named
        return [self.children[key] for key in self.schema["x-first"] if key in self.properties]

    @property
    def folded(self) -> list[Node]:
        first = {id(node) for node in self.first}
        # Single values come first, since after a group they would seem to belong to it.
        return sorted((node for node in self.named if id(node) not in first), key=lambda it: not isinstance(it, Leaf))

    @property
    def folded_in_use(self) -> list[str]:
        return [node.label for node in self.folded if not is_empty(node.value) and node.value not in ([], {})]

    @property
    def folded_errors(self) -> bool:
        return any(node.has_errors for node in self.folded)

    @property
    def entry_nodes(self) -> list[Node]:
        return [self.children[key] for key in self.entries]

    def _read(self, post: Post, change: Change) -> Any:
        pairs = []
        for key in [*self.held, *(key for key in self.properties if key not in self.held)]:
            child = self.children[key]
            value = child.read(post, change)
            if child.key is None:
                pairs += [] if value is MISSING else [(key, value)]
            elif change != ("remove", self.entries.index(key), self.name):
                renamed = child.key.read(post, change)
                name = "" if renamed is MISSING else renamed
                if value is MISSING or _is_same(value, BLANK):
                    # An entry that has a name is worth keeping, even before it has a value.
                    nothing: Any = {} if isinstance(child, Group) else "" if isinstance(child, Leaf) else []
                    value = nothing if name else BLANK
                pairs.append((name, value))
        if (change.verb, change.name) == ("add", self.name):
            pairs.append(("", BLANK))
        if (change.verb, change.name) == ("up", self.name) and 0 < change.number < len(pairs):
            pairs.insert(change.number - 1, pairs.pop(change.number))
        result: dict[str, Any] = {}
        for key, value in pairs:
            while key in result:
                key += TWIN
            result[key] = value
        if list(result) == list(self.held) and all(map(_is_same, result.values(), self.held.values())):
            return self.value
        untouched = is_empty(self.value) and result == shapes.tags_of(self.schema) and not self.required
        return self.value if untouched else result or ({} if self.required else MISSING)


class Key(Leaf):
    def problem(self) -> str:
        if not self.text:
            return "Give it a name, or remove it."
        return "This name is used twice." if str(self.path[-1]).endswith(TWIN) else ""


def _is_same(one: Any, other: Any) -> bool:
    """By identity, since `1 == True` and `1.0 == 1.00`."""
    return one is other or (is_blank(one) and one == other)
