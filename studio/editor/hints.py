"""How the editor presents the content schema: what comes first, what is picked from a list, what is inherited.

A field that is not mentioned here is still shown, from its schema alone, under “More”.
"""

from typing import Any

from studio.core.pages.schema_forms.nodes import Path
from studio.core.pages.schema_forms.shapes import Schema, is_document, kind_of
from studio.editor import steps
from studio.editor.drafts import Draft, input_names, object_at, objects_at, text_at
from studio.editor.inherited import inherited
from studio.editor.match_hints import REDRAW, match_hint
from studio.editor.pickers import Pickers

STRATEGIES = {
    "full": "Keep it all",
    "token_aware": "Shorten old steps",
    "sliding_window": "Keep the latest steps",
    "summarize": "Summarize old steps",
}
VALUE_KINDS = {kind: kind.capitalize() for kind in ("text", "number", "date", "choice", "document")}
# By the names on a field's path, within its step.
FIXED: dict[str, Schema] = {
    "steps": {"x-layout": "steps", "x-noun": "step"},
    "inputs": {"x-noun": "input"},
    "answer_fields": {"x-noun": "answer field"},
    "name": REDRAW,
    "timeout_ms": {
        "description": "In milliseconds: 60000 is a minute. Time queued or waiting for people does not count."
    },
    "context_window_strategy": {"x-labels": STRATEGIES},
    "max_iterations_policy": {
        "x-labels": {"fail": "Stop without an answer", "accept_partial": "Keep the latest result"}
    },
    "on_stuck.action": {"x-labels": {"fail": "Stop", "retry_with_hint": "Give a hint", "escalate": "Ask a person"}},
    "review_due.when_overdue": {"x-labels": {"flag": "Flag it", "reject": "Reject it", "cancel": "Cancel the run"}},
    "on_reject": {"x-labels": {"stop": "Stop the run", "continue": "Carry on"}},
    "when.operator": {"x-labels": steps.OPERATORS},
    "llm_budget": {"x-first": ["max_cost_usd", "max_llm_calls"], "x-more": "Token caps and prices"},
    "context": {"x-first": ["output_reserve", "threshold"], "x-more": "Parts of the prompt"},
}


class Hints:
    def __init__(self, pickers: Pickers, samples: dict[str, str]) -> None:
        self.pickers, self.samples = pickers, samples
        self.draft: Draft = {}
        self.steps: list[Draft] = []
        self._placeholders: dict[str, dict[str, str]] = {}
        self._references: dict[int, list[str]] = {}

    def __call__(self, path: Path, schema: Schema, value: Any) -> Schema:
        if not path:
            self.draft, self._references = value, {}
            self.steps = objects_at(value, "steps")
            first = (
                ("inputs", "steps", "llm_budget") if "steps" in value else ("objective", "inputs", *steps.AGENT_FIRST)
            )
            return schema | {"x-first": first, "x-more": "More settings"}
        index, holder, within = 0, self.draft, path
        if path[0] == "steps" and len(path) > 1 and isinstance(path[1], int):
            index, within = path[1], path[2:]
            holder = self.steps[index] if index < len(self.steps) else {}
        if not within:
            own = steps.kind_of(holder).first
            return schema | ({"x-first": ("name", *own), "x-more": "More settings"} if own else {})
        if within[0] == "arguments" and holder.get("type") == "action" and holder is not self.draft:
            return self._argument(within, schema, holder, index)
        key = ".".join(part if isinstance(part, str) else "#" for part in within)
        if holder.get("type") == "match" and (hint := match_hint(within, holder, self)):
            return schema | hint
        if within[0] in ("inputs", "answer_fields", "fields") and len(within) > 1:
            return schema | _declared_value(within[2:], value)
        return schema | FIXED.get(key, {}) | self._picked(key, holder, index) | self._inherited(key, holder)

    def references(self, index: int) -> list[str]:
        if index not in self._references:
            self._references[index] = steps.references_before(self.draft, index)
        return self._references[index]

    def document_options(self, kinds: tuple[str, ...] = ("rows", "text")) -> list[tuple[str, str]]:
        inputs = [(f"@input.{name}", f"Given at launch: {name}") for name in input_names(self.draft, "document")]
        return inputs + self.pickers.document_options(kinds)

    def _picked(self, key: str, holder: Draft, index: int) -> Schema:
        match key:
            case "objective" | "question":
                named = [(each.removeprefix("doc:"), label) for each, label in self.pickers.document_options()]
                return {"x-layout": "prose", "references": self.references(index), "documents": named}
            case "tools":
                held = {text_at(tool, "name"): tool for tool in objects_at(holder, "tools")}
                tools = dict.fromkeys(held, "No longer exists") | self.pickers.tools
                order = sorted(tools, key=[*self.pickers.tools, *held].index)
                ticks = [(held.get(name, {"type": "action", "name": name}), name) for name in order]
                return {"x-options": ticks, "x-layout": "tools", "about": tools}
            case "inputs" if "steps" in self.draft:
                return {"x-layout": "inputs"}
            case "skills":
                return {"x-options": [(name, name) for name in self.pickers.skills], "x-layout": "skills"}
            case "action":
                return {"x-options": [(name, name) for name in self.pickers.tools if name != "matcher"]} | REDRAW
            case "connection":
                options = [(each.name, f"{each.name} ({each.model})") for each in self.pickers.connections]
                inherited = f"Default ({options[0][0]})" if options else "None yet"
                return {"x-options": options, "x-placeholder": inherited} | REDRAW
            case "over":
                options = [(f"@{name}.exceptions", name) for name in steps.matches_before(self.draft, index)]
                return {"x-options": options, "description": "An earlier match step."} | REDRAW
            case "opening_balances":
                match = next(
                    (step for step in self.steps if f"@{step.get('name')}.exceptions" == holder.get("over")), {}
                )
                one = {"type": "string", "x-suggestions": self.references(index)}
                balances = {source: one | {"title": source} for source in object_at(match, "sources")}
                return {"properties": balances, "patternProperties": {}, "additionalProperties": False}
            case "carry_forward.period" | "carry_forward.account":
                return {"x-suggestions": [f"@input.{name}" for name in input_names(self.draft)]}
            case "for_each":
                return {"x-suggestions": [each for each in self.references(index) if each != "@item"]} | REDRAW
            case "when.value" | "when.to":
                return {"x-suggestions": [each for each in self.references(index) if each != "@item"]}
        return {}

    def _inherited(self, key: str, holder: Draft) -> Schema:
        connection = text_at(holder, "connection")
        if connection not in self._placeholders:
            self._placeholders[connection] = inherited(self.pickers, connection)
        return {"x-placeholder": found} if (found := self._placeholders[connection].get(key)) else {}

    def _argument(self, within: Path, schema: Schema, step: Draft, index: int) -> Schema:
        """An argument has its tool's own type, or is a reference."""
        if len(within) == 1:
            spec = self.pickers.spec(text_at(step, "action"))
            about = {key: schema.get(key, "") for key in ("title", "description")}
            return (spec.parameters if spec else {"additionalProperties": False}) | about | {"type": "object"}
        suggesting = {"x-suggestions": self.references(index), "x-also": "@"}
        branches = [each for each in schema.get("anyOf", [schema]) if isinstance(each, dict)]
        is_row = isinstance(within[-1], int) and kind_of(schema) == "object"
        if not any(is_document(each) or kind_of(each) in ("array", "object") for each in branches):
            return schema | suggesting
        if is_row:
            return schema
        documents = self.document_options()
        picker = {
            "type": "string",
            "format": "document",
            "x-options": documents,
            "enum": [each for each, _ in documents],
        }
        own = [picker if is_document(each) else {k: v for k, v in each.items() if k != "title"} for each in branches]
        about = {key: schema[key] for key in ("title", "description") if key in schema and not is_document(schema)}
        return about | {"anyOf": [*own, {"type": "string", "title": "An earlier value"} | suggesting]}


def _declared_value(within: Path, value: Any) -> Schema:
    if not within:
        lists_choices = isinstance(value, dict) and (value.get("type") == "choice" or value.get("choices"))
        return {"x-first": ["name", "type", "label", *(["choices"] if lists_choices else [])]}
    hints: dict[Path, Schema] = {
        ("name",): REDRAW | {"description": ""},
        ("label",): {"description": ""},
        ("type",): REDRAW | {"x-labels": VALUE_KINDS | {"boolean": "Yes or no"}},
        ("choices",): {"x-noun": "choice"},
    }
    return hints.get(within, {})
