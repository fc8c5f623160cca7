"""The tools that every agent has."""

from functools import cache
from typing import Any

from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from pydantic import BaseModel, Field

from runs.actions.base import Effect, Scope
from runs.actions.schemas import Said, schema_of
from runs.context.results import page
from runs.engine.completion import completion_schema
from runs.engine.plan import ActionSpec, Plan
from runs.models import Step
from studio.core.fields import json_text

COMPLETE, PAUSE = "__complete__", "__pause_for_human__"
STORE, RETRIEVE = "__store_memory__", "__retrieve_memory__"


class Arguments(Said, coerce_numbers_to_str=True):
    pass


class Pause(Arguments):
    question: str = Field(min_length=1)
    options: list[str] = Field([], max_length=20)


class Store(Arguments):
    key: str = Field(min_length=1, max_length=200)
    value: Any = Field(json_schema_extra={"type": "string"})


class Retrieve(Arguments):
    key: str | None = None


class ReadResult(Arguments):
    iteration: int = Field(ge=1, le=2**31 - 1)
    offset: int = Field(0, ge=0)


class LogProgress(Arguments):
    message: str


TOOLS: dict[str, tuple[str, type[BaseModel]]] = {
    PAUSE: ("Ask a person and wait.", Pause),
    STORE: ("Keep a note outside the prompt.", Store),
    RETRIEVE: ("Read a note; with no key, list keys.", Retrieve),
    "__read_result__": ("Read more of a cut or compacted result.", ReadResult),
    "__log_progress__": ("Report progress.", LogProgress),
}


def builtin_specs(plan: Plan) -> list[ActionSpec]:
    complete = ActionSpec(name=COMPLETE, kind="builtin", description="Finish.", parameters=completion_schema(plan))
    return [complete, *_fixed_specs()]


@cache
def _fixed_specs() -> list[ActionSpec]:
    return [
        ActionSpec(name=name, kind="builtin", description=description, parameters=schema_of(arguments))
        for name, (description, arguments) in TOOLS.items()
    ]


def prepare(spec: ActionSpec, arguments: dict[str, Any], scope: Scope) -> Effect:
    asked = TOOLS[spec.name][1].model_validate(arguments)
    if isinstance(asked, Retrieve):
        return Effect("Read memory", lambda _: _recall(scope, asked.key))
    if isinstance(asked, ReadResult):
        return Effect("Read a result", lambda _: _read_result(scope, asked))
    # The trace keeps the arguments, and that is all the storing there is to do.
    return Effect("Note", lambda _: "Stored." if isinstance(asked, Store) else "Logged.", is_data=False)


def _recall(scope: Scope, key: str | None) -> Any:
    stored = scope.run.steps.filter(action=STORE, success=True).alias(text=Cast("action_input", TextField()))
    # Only notes that mention the key are read, so that a long run does not parse them all for each one.
    memory = _notes(stored.filter(text__contains=json_text(key)[1:-1])) if key else {}
    if key not in memory:
        memory = _notes(stored)
    if not key:
        return {"keys": list(memory)}
    if key not in memory:
        raise ValueError(f"Nothing is stored under “{key}”. The keys are: {', '.join(memory) or 'none'}.")
    return memory[key]


def _notes(stored: QuerySet[Step]) -> dict[str, Any]:
    return {note.key: note.value for note in map(Store.model_validate, stored.values_list("action_input", flat=True))}


def _read_result(scope: Scope, asked: ReadResult) -> str:
    step = scope.run.steps.filter(kind=Step.Kind.TURN, iteration=asked.iteration).exclude(pk=scope.step.pk).first()
    if step is None:
        raise ValueError(f"There is no result {asked.iteration}. Give the iteration of an earlier step, from 1.")
    text, frame = step.whole_observation(), scope.plan.frame
    if asked.offset >= len(text):
        raise ValueError(f"That result has only {len(text)} characters.")
    assert frame
    return page(text, asked.iteration, asked.offset, frame.result_bound, frame.tokenizer)
