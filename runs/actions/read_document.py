from typing import Any

from documents.slices import DocumentQuery, read_slice
from runs.actions.base import Effect, Scope
from runs.actions.schemas import Said, schema_of
from runs.engine.plan import ActionSpec


class Arguments(DocumentQuery, Said):
    document: str


def spec() -> ActionSpec:
    schema = schema_of(Arguments)
    schema["properties"] = {"document": {"type": "string", "description": "doc:ID"}} | {
        name: part for name, part in schema["properties"].items() if name != "document"
    }
    description = "Read rows, totals or pages of a document. Returns the count and one page."
    return ActionSpec(name="read_document", kind="read_document", description=description, parameters=schema)


def prepare(spec: ActionSpec, arguments: dict[str, Any], scope: Scope) -> Effect:
    asked = Arguments.model_validate(arguments)
    reading = scope.reading(asked.document)
    query = DocumentQuery.model_validate(asked.model_dump(exclude={"document"}, exclude_unset=True))
    return Effect(f"Read {reading.document_id}", lambda _: read_slice(reading, query))
