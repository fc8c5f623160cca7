"""What the editor knows of each kind of step. A kind that is not listed here still gets a card and a form."""

import re
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple, get_args

from runs.actions.base import count_of
from runs.engine.checks import output_fields
from studio.core.content.references import IN_TEXT, path_of
from studio.core.content.steps import AnyStep
from studio.core.content.values import Value
from studio.core.pages.formats import words
from studio.core.pages.schema_forms.values import is_blank
from studio.editor.drafts import Draft, input_names, object_at, objects_at, text_at


class Kind(NamedTuple):
    label: str
    icon: str = "box"
    about: str = ""
    first: tuple[str, ...] = ()


AGENT_FIRST = ("tools", "skills", "connection", "context_window_strategy", "max_iterations", "llm_budget")
KINDS = {
    "match": Kind("Match", "git-compare", "Reconcile files or tables by rules", ("sources", "fields", "passes")),
    "agent": Kind("Agent", "bot", "A model reads, judges or writes", ("over", "objective", *AGENT_FIRST)),
    "action": Kind("Tool", "wrench", "Use one tool, with no model", ("action", "arguments")),
    "approval": Kind("Approval", "stamp", "Wait for a reviewer's yes or no", ("question", "on_reject")),
    "form": Kind("Form", "clipboard-list", "Ask a reviewer for values", ("question", "fields")),
    "resolve_exceptions": Kind(
        "Resolve", "list-checks", "People settle a match's exceptions", ("over", "opening_balances", "carry_forward")
    ),
}
MODELS = {get_args(model.model_fields["type"].annotation)[0]: model for model in get_args(AnyStep)}
OPERATORS = {
    "eq": "equal to",
    "ne": "not equal to",
    "gt": "more than",
    "gte": "at least",
    "lt": "less than",
    "lte": "at most",
    "contains": "containing",
    "empty": "empty",
    "not_empty": "not empty",
}


def kind_of(step: Draft) -> Kind:
    return KINDS.get(text_at(step, "type")) or Kind(words(text_at(step, "type")) or "Step")


def summary(step: Draft) -> str:
    said = " ".join((text_at(step, "objective") or text_at(step, "question")).split())[:160]
    if step.get("type") == "match":
        passes = objects_at(step, "passes")
        keys = [key for each in passes if isinstance(each.get("match_on"), list) for key in each["match_on"]]
        on = ", ".join(dict.fromkeys(key for key in keys if isinstance(key, str) and not is_blank(key)))
        first, *others = object_at(step, "sources") or [""]
        said = (f"{first} with {' and '.join(others)}" if others else first) + (f" on {on}" if on else "")
        said += f", in {len(passes)} passes" if len(passes) > 1 else ""
    elif over := text_at(step, "over"):
        said = f"Exceptions of {path_of(over)[0]}{': ' if said else ''}{said}"
    elif action := text_at(step, "action"):
        said = f"{action}, with {count_of(len(object_at(step, 'arguments')), 'argument')}"
    return said or "Not filled in yet"


def conditions(step: Draft) -> list[str]:
    when, said = object_at(step, "when"), []
    if value := text_at(when, "value"):
        said.append(f"when {value} is {OPERATORS.get(text_at(when, 'operator') or 'eq')} {when.get('to', '')}".strip())
    return said + ([f"for each of {step['for_each']}"] if text_at(step, "for_each") else [])


def references_before(draft: Draft, index: int) -> list[str]:
    """What the step at this index may refer to."""
    steps = objects_at(draft, "steps")
    found = ["@item"] if index < len(steps) and text_at(steps[index], "for_each") else []
    found += [f"@input.{name}" for name in input_names(draft)]
    for step in steps[:index]:
        found += [f"@{step['name']}.{field}" for field in _outputs(step)] if text_at(step, "name") else []
    return found


def _outputs(step: Draft) -> list[str]:
    """From just enough of the step to tell, whether or not the rest is valid yet."""
    declared = (tuple(text_at(each, "name") for each in objects_at(step, key)) for key in ("fields", "answer_fields"))
    return _outputs_of(text_at(step, "type"), text_at(step, "over"), text_at(step, "for_each"), *declared)


@lru_cache(maxsize=256)
def _outputs_of(kind: str, over: str, for_each: str, fields: tuple[str, ...], answers: tuple[str, ...]) -> list[str]:
    if kind not in MODELS:
        return []
    outline: Draft = {"type": kind, "over": over or None, "for_each": for_each or None}
    for key, names in (("fields", fields), ("answer_fields", answers)):
        outline[key] = [Value.model_construct(name=name) for name in names]
    return [field for field in output_fields(MODELS[kind].model_construct(**outline)) or () if field]


def matches_before(draft: Draft, index: int) -> list[str]:
    steps = objects_at(draft, "steps")[:index]
    return [step["name"] for step in steps if step.get("type") == "match" and text_at(step, "name")]


def started(draft: Draft, kind: str) -> Draft:
    """A step to add after the draft's others, with as much filled in as can be guessed."""
    steps = objects_at(draft, "steps")
    stem, taken = kind.partition("_")[0], [step.get("name") for step in steps]
    name = next(name for number in count(1) if (name := f"{stem}_{number}" if number > 1 else stem) not in taken)
    step: Draft = {"type": kind, "name": name}
    if kind == "match":
        sources = {each: f"@input.{each}" for each in input_names(draft, "document")[:8]}
        for spare in ("first", "second"):
            sources |= {spare: ""} if len(sources) < 2 and spare not in sources else {}
        step["sources"] = sources
    elif kind == "resolve_exceptions" and (matches := matches_before(draft, len(steps))):
        step["over"] = f"@{matches[-1]}.exceptions"
    return step


def with_renames(before: Draft, after: Draft) -> Draft:
    """Whatever named a step, an input or a source follows it when it is renamed."""
    for key, prefix in (("steps", "@"), ("inputs", "@input.")):
        names = ([text_at(each, "name") for each in objects_at(draft, key)] for draft in (before, after))
        for old, new in _renamed(*names):
            after = _rewritten(after, prefix + old, prefix + new)
    if isinstance(after.get("steps"), list):
        steps = list(after["steps"])
        for index, (was, step) in enumerate(zip(objects_at(before, "steps"), objects_at(after, "steps"), strict=False)):
            for old, new in _renamed(list(object_at(was, "sources")), list(object_at(step, "sources"))):
                over = f"@{step.get('name')}.exceptions"
                for place in (
                    place for place, each in enumerate(steps) if place == index or text_at(each, "over") == over
                ):
                    steps[place] = _source_renamed(steps[place], old, new)
        after = after | {"steps": steps}
    return after


def _renamed(before: list[str], after: list[str]) -> list[tuple[str, str]]:
    pairs = zip(before, after, strict=False)
    return [
        (old, new)
        for old, new in pairs
        if old not in (*after, "", "input", "item")
        and new not in before
        and re.fullmatch(r"[A-Za-z]\w*", new, re.ASCII)
    ]


def _rewritten(value: Any, old: str, new: str) -> Any:
    if isinstance(value, dict):
        return {key: _rewritten(item, old, new) for key, item in value.items()}
    if isinstance(value, list):
        return [_rewritten(item, old, new) for item in value]
    if not isinstance(value, str):
        return value
    return IN_TEXT.sub(lambda it: new + it[0][len(old) :] if f"{it[0]}.".startswith(f"{old}.") else it[0], value)


def _source_renamed(holder: Any, old: str, new: str, key: str = "") -> Any:
    if isinstance(holder, list):
        return [
            new if item == old and key in ("sources", "inside") else _source_renamed(item, old, new) for item in holder
        ]
    if not isinstance(holder, dict):
        return holder
    if key in ("opening_balances", "columns"):
        return {new if source == old else source: item for source, item in holder.items()}
    return {
        name: _source_renamed(item, old, new, "columns" if key == "fields" else name) for name, item in holder.items()
    }
