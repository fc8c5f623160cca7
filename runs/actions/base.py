"""What every kind of action has in common."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from documents.models import Reading
from runs.engine.plan import Plan
from runs.engine.values import document_id
from runs.models import Run, Step


class OutcomeUnknown(Exception):
    """The call was sent, and no answer says whether it took effect."""


@dataclass(frozen=True)
class Scope:
    """What an action may reach."""

    run: Run
    plan: Plan
    step: Step

    def reading(self, reference: Any) -> Reading:
        fault = "Give a document as doc:ID, with its own id."
        with suppress(ValueError):
            if (document := document_id(reference)) in self.plan.documents:
                return Reading.objects.get(pk=self.plan.documents[document])
            fault = f"This run was not given {document}."
        reachable = ", ".join(f"doc:{each}" for each in list(self.plan.documents)[:10]) or "none"
        raise ValueError(f"{fault} The run's documents: {reachable}.")


@dataclass(frozen=True)
class Effect:
    """What an action would do with its arguments. Preparing one changes nothing.

    `perform` gets a key that is the same on every attempt, and runs outside any transaction. `commit` gets its
    result, and runs in the transaction that finishes the step. Either raises ValueError to tell the model why not.
    """

    summary: str
    perform: Callable[[str], Any] = str
    commit: Callable[[Any], Any] | None = None
    start_child: Callable[[], Run] | None = None
    changes: bool = False
    outside: bool = False
    repeatable: bool = True
    is_data: bool = True
    is_evidence: bool = False
    new_keys: Callable[[], list[Any]] = list  # Those that it would insert, for a trial to remember.
    preview: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    result: Any
    success: bool = True
    effect: str = ""
    note: str = ""
    is_data: bool = True
    is_evidence: bool = False
    by_person: bool = False
    rejected: bool = False


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
