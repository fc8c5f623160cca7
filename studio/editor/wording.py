"""Content in words: as a list of settings, as the difference between two versions, and as a clash."""

import difflib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from studio.core.orgs.models import Org
from studio.core.pages.formats import words
from studio.core.pages.schema_forms import SchemaForm
from studio.core.pages.schema_forms.leaves import options_of
from studio.core.pages.schema_forms.nodes import Group, Node, Rows, Source, Ticks
from studio.core.pages.schema_forms.values import MISSING, is_empty, text_of
from studio.editor import steps
from studio.editor.drafts import Draft, text_at
from studio.editor.forms import content_schema
from studio.editor.hints import Hints
from studio.editor.merging import Clash
from studio.editor.pickers import Pickers

# Comparing word by word is quadratic at worst.
MOST_WORDS_COMPARED = 3000


class Line(NamedTuple):
    path: str  # With names in place of positions, so that a step which moves stays the same step.
    section: str
    label: str
    text: str
    exact: str


class Difference(NamedTuple):
    path: str
    section: str
    label: str
    before: str | None
    after: str | None

    @property
    def pieces(self) -> list[tuple[str, str]]:
        """(same, del or ins; text), word by word where the text is prose."""
        old, new = (re.findall(r"\s+|\S+", text or "") for text in (self.before, self.after))
        if min(len(old), len(new)) < 12 or len(old) + len(new) > MOST_WORDS_COMPARED:
            return [(tag, text) for tag, text in (("del", self.before), ("ins", self.after)) if text]
        pieces = []
        for verb, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
            pieces.append(("same" if verb == "equal" else "del", "".join(old[start:end])))
            pieces.append(("ins", "" if verb == "equal" else "".join(new[new_start:new_end])))
        return [piece for piece in pieces if piece[1]]


def lines_of(org: Org, content: Draft, pickers: Pickers | None = None) -> list[Line]:
    hints = Hints(pickers or Pickers(org, content), {})
    schema = content_schema("steps" in content)
    lines = _lines(Source(schema, hints, {}).node(schema, content, (), "", True), (), "General", ())
    return sorted(lines, key=lambda line: line.section != "General")


def differences(org: Org, before: Draft, after: Draft) -> list[Difference]:
    pickers = Pickers(org, [before, after])
    old, new = ({line.path: line for line in lines_of(org, content, pickers)} for content in (before, after))
    found = [
        Difference(path, line.section, line.label, *(side[path].text if path in side else None for side in (old, new)))
        for path, line in (new | {path: line for path, line in old.items() if path not in new}).items()
        if path not in old or path not in new or old[path].exact != new[path].exact
    ]
    sections = list(dict.fromkeys(each.section for each in found))
    return sorted(found, key=lambda each: sections.index(each.section))


def _lines(node: Node, path: tuple[str, ...], section: str, labels: tuple[str, ...]) -> Iterator[Line]:
    def line(text: str, exact: Any, *more: str) -> Line:
        return Line(".".join((*path, *more)), section, " › ".join((*labels, *more)), text, text_of(exact))

    if is_empty(node.value):
        return
    if isinstance(node, Group):
        if node.path[-1:] == ("sources",):
            yield line(", ".join(node.held), list(node.held), "In this order")
        for child in [*node.first, *node.folded, *node.entry_nodes]:
            key = str(child.path[-1])
            if key != "name" or path[-1:] != (child.value,) or not node.path[-1:] or len(node.held) == 1:
                yield from _lines(child, (*path, key), section, (*labels, key if child.key else child.label))
    elif isinstance(node, Rows) and any(isinstance(item, dict | list) for item in node.items):
        names = [text_at(item, "name") for item in node.items]
        named = all(names) and len(set(names)) == len(names)
        if named and len(names) > 1:
            yield line(" → ".join(names), names, "In this order")
        for index, child in enumerate(node.children.values()):
            key = names[index] if named else str(index)
            if node.path == ("steps",) and isinstance(child.value, dict):
                title, kind = f"Step “{names[index]}”", steps.kind_of(child.value).label
                yield Line(f"steps.{key}.type", title, "Kind", kind, kind)
                yield from _lines(child, (*path, key), title, ())
            else:
                yield from _lines(
                    child, (*path, key), section, (*labels, key) if named else (*labels[:-1], child.label)
                )
        if rest := node.items[len(node.children) :]:
            yield line(spelled(rest), rest, "further rows")
    elif isinstance(node, Ticks):
        held = [node.options[text][1] for text in node.shown()]
        yield from [line(", ".join(held), held)] if held else []
    elif node.value not in ([], ""):
        yield line(_label(node), node.value)


def _label(node: Node) -> str:
    if isinstance(node, Rows):
        return ", ".join([*map(_label, node.children.values()), *map(spelled, node.items[len(node.children) :])])
    labels = {text_of(value): label for value, label in options_of(node.schema) or ()}
    return re.sub(r" \(only in .*\)$", "", labels.get(text_of(node.value), "")) or text_of(node.value)


def spelled(value: Any) -> str:
    if isinstance(value, dict):
        parts = {key: f"({spelled(item)})" if isinstance(item, dict) else spelled(item) for key, item in value.items()}
        return "; ".join(f"{words(key)}: {text}" for key, text in parts.items())
    if isinstance(value, list):
        return ("\n" if any(isinstance(item, dict) for item in value) else ", ").join(map(spelled, value))
    return "(removed)" if value is MISSING else text_of(value)


def clash_in_words(form: SchemaForm, clash: Clash) -> dict[str, str]:
    node: Node | None = form.root
    labels = []
    for part in clash.place[clash.place[0] == "content" :]:
        children = node.children if node else {}
        by_name = [
            child for child in children.values() if isinstance(node, Rows) and text_at(child.value, "name") == part
        ]
        node = children.get(part) or next(iter(by_name), None)
        labels.append(node.label if node and part in children and not node.key else str(part))
    return {"id": clash.id, "label": " › ".join(labels), "mine": spelled(clash.mine), "theirs": spelled(clash.theirs)}
