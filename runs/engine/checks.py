"""Every reference in content must lead somewhere before it is published or launched."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from django.core.exceptions import ValidationError

from studio.core.content.references import is_reference, path_of, references_in
from studio.core.content.schema import AgentContent, Content
from studio.core.content.steps import ActionStep, AgentStep, AnyStep, Condition, MatchStep, RepeatableStep, ResolveStep

DECIDED = ("approved", "by", "text")
OUTPUT_FIELDS: dict[str, tuple[str, ...]] = {
    "agent": ("answer", "confidence", "summary", "partial_output"),
    "judging": ("judged", "unjudged", "opinions", "stopped"),
    "approval": DECIDED,
    "form": DECIDED,
    "resolve_exceptions": (*DECIDED, "decisions", "open", "counts", "open_items"),
    "match": ("matched_groups", "exception_count", "exceptions", "sources", "verdict"),
}
# For each name that a reference may start with, the fields that it has; None where only a run can tell.
Known = Mapping[str, Collection[str] | None]


def check_references(content: Content) -> None:
    known: dict[str, Collection[str] | None] = {"input": [value.name for value in content.inputs]}
    if isinstance(content, AgentContent):
        _check([found for found in references_in(content.objective) if found.startswith("@input.")], known, "objective")
        return
    documents = [f"@input.{value.name}" for value in content.inputs if value.type == "document"]
    matches: list[str] = []
    for index, step in enumerate(content.steps):
        for name, value in referring_fields(step).items():
            repeats = isinstance(step, RepeatableStep) and step.for_each and name not in ("when", "for_each")
            _check(references_in(value), known | ({"item": None} if repeats else {}), f"steps.{index}.{name}")
        if isinstance(step, AgentStep | ResolveStep) and step.over and path_of(step.over)[0] not in matches:
            raise ValidationError({f"steps.{index}.over": "Name an earlier match step, as @name.exceptions."})
        if isinstance(step, ResolveStep):
            _check_resolution(step, content.steps[:index], f"steps.{index}")
        if isinstance(step, MatchStep):
            _check_sources(step, documents, f"steps.{index}.sources")
            matches.append(step.name)
            known[f"{step.name}.sources"] = step.sources
        if step.when:
            _check_condition(step.when, f"steps.{index}.when.to")
        known[step.name] = output_fields(step)


def referring_fields(step: AnyStep) -> dict[str, Any]:
    return step.model_dump(
        include={"when", "for_each", "objective", "question", "arguments", "opening_balances", "carry_forward"}
    )


def output_fields(step: AnyStep) -> Collection[str] | None:
    if isinstance(step, RepeatableStep) and step.for_each:
        return ("count", "items", "skipped")
    if isinstance(step, ActionStep):
        return None
    kind = "judging" if isinstance(step, AgentStep) and step.over else step.type
    declared = step.answer_fields if isinstance(step, AgentStep) else step.fields if step.type == "form" else []
    return (*OUTPUT_FIELDS[kind], *(value.name for value in declared), "skipped")


def _check(references: list[str], known: Known, field: str) -> None:
    for reference in references:
        name, *rest = path_of(reference)
        if name not in known:
            advice = (
                f"Start with one of: {', '.join(each for each in known if '.' not in each)}. For a plain @, write @@."
            )
            raise ValidationError({field: f"{reference} names nothing that comes before it. {advice}"})
        if len(rest) > 1 and f"{name}.{rest[0]}" in known:
            name = f"{name}.{rest.pop(0)}"
        fields = known[name]
        if fields is not None and rest and rest[0] not in fields:
            raise ValidationError(
                {field: f"{reference} does not exist. @{name} has: {', '.join(fields) or 'nothing'}."}
            )


def _check_condition(condition: Condition, field: str) -> None:
    """Compared as text, “10,000” would skip an approval without a word."""
    is_ordered = condition.operator in ("gt", "gte", "lt", "lte") and not is_reference(condition.to)
    if is_ordered and not re.fullmatch(r"[-+]?(\d*\.)?\d+(e[-+]?\d+)?|\d{4}-\d\d.*", condition.to.strip()):
        raise ValidationError({field: "Compare with a number such as 10000.50, a date as 2026-03-31, or a reference."})


def _check_sources(step: MatchStep, documents: list[str], field: str) -> None:
    for source, held in step.references().items():
        for each in held:
            if each not in documents if is_reference(each) else not each.startswith(("doc:", "table:")):
                advice = "Use doc:ID, table:NAME, or @input.NAME for an input that is a document."
                raise ValidationError({f"{field}.{source}": f"“{each}” is not a source. {advice}"})


def _check_resolution(step: ResolveStep, earlier: list[AnyStep], field: str) -> None:
    match = next(each for each in earlier if isinstance(each, MatchStep) and each.name == path_of(step.over)[0])
    if step.opening_balances and (len(match.sources) != 2 or set(step.opening_balances) != set(match.sources)):
        problem = f"Give one for each side of a match of two sources. {match.name} has: {', '.join(match.sources)}."
        raise ValidationError({f"{field}.opening_balances": problem})
    first = not any(isinstance(each, ResolveStep) and each.over == step.over for each in earlier)
    if (step.carry_forward or step.opening_balances) and not first:
        raise ValidationError({f"{field}.over": "Put balances and carrying forward on the first step over a match."})
