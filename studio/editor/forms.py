"""The forms that change a case. Each carries what it started from, so that saving can merge."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from django.utils.html import format_html
from pydantic import Field

from studio.core.cases.models import Case
from studio.core.content.base import Strict
from studio.core.content.schema import AgentContent, Workflow
from studio.core.pages.schema_forms import SchemaForm
from studio.core.pages.schema_forms.form import read_state
from studio.core.pages.schema_forms.nodes import Node, Path
from studio.core.pages.schema_forms.shapes import Schema
from studio.core.pages.schema_forms.values import dumps, without_blanks
from studio.editor import steps
from studio.editor.drafts import Draft, input_names, objects_at, text_at
from studio.editor.hints import Hints
from studio.editor.lifecycle import Title
from studio.editor.pickers import Pickers
from studio.editor.publishing import editable


@cache
def content_schema(is_workflow: bool) -> Schema:
    return (Workflow if is_workflow else AgentContent).model_json_schema()


def _base(data: Mapping[str, Any] | None, saved: Draft) -> Draft:
    return read_state(data["_base"]) if data and data.get("_base") else saved


def _is_step(path: Path) -> bool:
    return len(path) == 2 and path[0] == "steps" and isinstance(path[1], int)


class MergingForm(SchemaForm):
    # Whose value stays, for each clash that has been settled.
    choices: Mapping[str, Any] = {}

    @property
    def base_field(self) -> str:
        return format_html('<input type="hidden" name="_base" value="{}">', dumps(self.start))


class Settings(Strict):
    name: Title
    description: str = Field("", max_length=2000, description="What it is for. Whoever launches it sees this.")


class SettingsForm(MergingForm):
    def __init__(self, case: Case, data: Mapping[str, Any] | None) -> None:
        base = {name: value for name, value in _base(data, editable(case)).items() if name in Settings.model_fields}
        super().__init__(Settings.model_json_schema(), data, initial=base, api_names=True)


class Card(NamedTuple):
    node: Node
    name: str
    kind: steps.Kind
    summary: str
    conditions: list[str]
    is_open: bool


class ContentForm(MergingForm):
    """Of a workflow's steps, only the open one and those in error are on the page."""

    template_name = "editor/form.html"
    layouts = {
        name: f"editor/fields/{name}.html" for name in ("steps", "inputs", "prose", "tools", "skills", "sources")
    }

    def __init__(
        self, case: Case, data: Mapping[str, Any] | None = None, open_step: str = "", checks: bool = True
    ) -> None:
        base, posted = _base(data, case.draft), data or {}
        self.checks = checks and data is not None and "_change" not in data
        # A save need not check the steps that it leaves as they were. Publishing checks them all.
        self.unchanged = {dumps(step) for step in objects_at(base, "steps")} if "_base" in posted else set()
        self.asked_open = str(posted.get("_open", open_step))
        change = str(posted.get("_change", "")).rpartition(" ")[2]
        self.posted_steps = {found[1] for name in [*posted, change] if (found := re.match(r"steps\.(\d+)", name))}
        chosen = {name.removeprefix("sample:"): posted[name] for name in posted if name.startswith("sample:")}
        self.pickers = Pickers(case.org, [base, posted.get("_state"), case.samples, chosen])
        self.samples = {name: held for name, held in (case.samples | chosen).items() if held in self.pickers.documents}
        hints = Hints(self.pickers, self.samples)
        super().__init__(content_schema("steps" in base), data, initial=base, hints=hints, partial=True, api_names=True)
        self.notice: tuple[str, str] | None = None  # A tone and a sentence.

    def adjusted(self, shown: Draft, posted: Draft) -> Draft:
        if self.change.verb in ("", "add"):
            posted = steps.with_renames(shown, posted)
        if (self.change.verb, self.change.name) == ("add", "steps") and (listed := objects_at(posted, "steps")):
            earlier = posted["steps"][:-1]
            new = steps.started(posted | {"steps": earlier}, text_at(listed[-1], "type") or "agent")
            posted = posted | {"steps": [*earlier, new | listed[-1]]}
        return posted

    def show(self, value: Draft) -> None:
        self.value = value | {"steps": []} if "steps" in self.start and "steps" not in value else value
        self.open = self._open_after_change(self.asked_open)
        super().show(self.value)

    def is_unposted(self, path: Path) -> bool:
        return _is_step(path) and str(path[1]) not in self.posted_steps

    def is_closed(self, path: Path) -> bool:
        if not _is_step(path) or path[1] == self.open:
            return False
        return not self.checks or dumps(self.value["steps"][path[1]]) in self.unchanged

    def _open_after_change(self, asked: str) -> int | None:
        total = len(objects_at(self.value, "steps"))
        index = int(asked) if asked.isdecimal() and len(asked) < 4 else None
        verb, row, name = self.change
        if name == "steps" and verb == "add":
            index = total - 1
        elif name == "steps" and index is not None and verb == "remove":
            index = None if index == row else index - (row < index)
        elif name == "steps" and index is not None:
            other = row + (-1 if verb == "up" else 1)
            index = {row: other, other: row}.get(index, index)
        return index if index is not None and 0 <= index < total else None

    @property
    def open_step(self) -> Draft:
        return {} if self.open is None else objects_at(self.value, "steps")[self.open]

    @property
    def cards(self) -> list[Card]:
        nodes, cards = self.root.children["steps"].children.values() if "steps" in self.value else (), []
        for index, (node, step) in enumerate(zip(nodes, objects_at(self.value, "steps"), strict=False)):
            about = steps.kind_of(step), steps.summary(step), steps.conditions(step)
            cards.append(Card(node, text_at(step, "name"), *about, index == self.open or node.has_errors))
        return cards

    @property
    def input_names(self) -> list[str]:
        return input_names(self.value)

    @property
    def inputs_unfolded(self) -> bool:
        """Once a workflow has steps, they come first."""
        return not objects_at(self.value, "steps") or self.root.children["inputs"].has_errors

    @property
    def step_kinds(self) -> list[steps.Kind]:
        """In the order of the schema's branches."""
        return [steps.kind_of({"type": kind}) for kind in steps.MODELS]

    @property
    def sample_fields(self) -> list[tuple[str, str]]:
        return [(name, self.samples.get(name, "")) for name in dict.fromkeys(input_names(self.value, "document"))]

    @property
    def sample_options(self) -> list[tuple[str, str]]:
        return self.pickers.document_options(("rows",))

    @property
    def settled_value(self) -> Draft:
        """Without the rows that are still blank."""
        settled: Draft = without_blanks(self.value)
        return settled
