"""An agent's answer is accepted only where the evidence bears it out."""

import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Literal

from django.db.models import Q
from pydantic import Field

from runs.actions.schemas import Said, schema_of
from runs.context.objects import json_object
from runs.context.results import plain
from runs.engine.plan import Plan
from runs.engine.values import checked_values, values_schema
from runs.evidence.matches import result_of, verdict_of
from runs.models import Match, Opinion, Run

if TYPE_CHECKING:
    from runs.engine.work import Work

# Wider than a real id, so that a misspelt or invented one is caught too. Neither a word such as ex_works nor
# somebody's reference such as EX_1001 is one.
CITATION = re.compile(r"\b(?:ex_[0-9a-zA-Z]*\d[0-9a-zA-Z]*|ex_[a-f]{6,}|(?i:ex_[0-9a-f]{12}))\b")


class Judgment(Said):
    id: str
    decision: Literal["accept", "reject", "match", "unsure"]
    reason: str = Field("", max_length=2000)
    confidence: float = Field(ge=0, le=1)

    def recorded(self) -> dict[str, Any]:
        """An opinion that the model itself thinks more likely wrong than right is no opinion."""
        said = self.model_dump(exclude={"id"})
        if self.confidence >= 0.5 or self.decision == "unsure":
            return said
        return said | {"decision": "unsure", "reason": f"Leans to {self.decision}. {self.reason}".strip()}


class Answer(Said):
    answer: Any = Field(None, json_schema_extra={"type": "string"})
    confidence: float | None = Field(None, ge=0, le=1, description="0 to 1")
    summary: str | None = None
    verdict: Literal["clean", "exceptions"] | None = None
    discrepancies: list[str] = Field([], description="Exception ids")
    opinions: list[Judgment] = []


@dataclass(frozen=True)
class Completion:
    run: Run
    plan: Plan
    said: Answer
    answer: Any

    @property
    def fields(self) -> dict[str, Any]:
        return {"answer": self.answer, "confidence": self.said.confidence, "summary": self.said.summary or ""}

    def save_opinions(self) -> None:
        if batch := self.plan.batch:
            Opinion.objects.bulk_create(
                Opinion(match_id=batch.match_id, run=self.run, exception_id=each.id, **each.recorded())
                for each in self.said.opinions
            )
            Match.count_again(batch.match_id)


@cache
def _answer_properties() -> dict[str, Any]:
    return dict(schema_of(Answer)["properties"])


def completion_schema(plan: Plan) -> dict[str, Any]:
    properties = dict(_answer_properties())
    if plan.agent.answer_fields:
        properties["answer"] = values_schema(plan.agent.answer_fields)
    names = ["answer", "confidence", "summary"]
    if plan.batch:
        names.append("opinions")
    elif _may_have_evidence(plan):
        names += ["verdict", "discrepancies"]
    required = ["opinions" if plan.batch else "answer"]
    return {"type": "object", "properties": {name: properties[name] for name in names}, "required": required}


def _may_have_evidence(plan: Plan) -> bool:
    return bool(plan.evidence) or any(spec.kind in ("matcher", "case") for spec in plan.actions.values())


def checked_completion(work: "Work", arguments: dict[str, Any]) -> Completion:
    run, plan = work.run, work.plan
    said = Answer.model_validate(arguments)
    if plan.batch:
        _check_opinions(said.opinions, plan.batch.ids)
    elif said.answer is None:
        raise ValueError("Give `answer`.")
    elif said.opinions:
        raise ValueError("There are no exceptions to judge here: leave out `opinions`.")
    cited = [*said.discrepancies, *(_citations(arguments) if _may_have_evidence(plan) else [])]
    if plan.batch:
        cited = [each for each in cited if each not in plan.batch.ids]
    if cited or said.verdict:
        matches = list(Match.objects.filter(Q(pk__in=plan.evidence) | Q(run__in=run.subtree())))
        _check_verdict(said.verdict, matches)
        _check_citations(cited, matches)
    return Completion(run, plan, said, _answer(plan, said.answer))


def _citations(said: Any) -> list[str]:
    if isinstance(said, dict):
        return _citations([*said, *said.values()])
    if isinstance(said, list):
        return [found for each in said for found in _citations(each)]
    return CITATION.findall(said) if isinstance(said, str) else []


def _answer(plan: Plan, given: Any) -> Any:
    if not plan.agent.answer_fields:
        return None if given is None else plain(given)
    if isinstance(given, str):
        given = json_object(given)
    if not isinstance(given, dict):
        raise ValueError(f"`answer` is an object with: {', '.join(each.name for each in plan.agent.answer_fields)}.")
    return checked_values(plan.agent.answer_fields, given, "answer")


def _check_opinions(opinions: list[Judgment], batch: list[str]) -> None:
    ids = [opinion.id for opinion in opinions]
    if not ids:
        raise ValueError("Give `opinions`, one for each exception.")
    if strangers := [each for each in ids if each not in batch]:
        raise ValueError(f"The evidence that you were given has no exception {', '.join(strangers[:10])}.")
    if len(set(ids)) < len(ids):
        raise ValueError("Give each exception one opinion only.")


def _check_verdict(claimed: str | None, matches: list[Match]) -> None:
    found = verdict_of(matches)
    if claimed == "clean" and found == "exceptions":
        counts = ", ".join(f"{m.summary['exception_count']} in match {m.name}" for m in matches)
        raise ValueError(f"The verdict cannot be clean: the evidence has exceptions ({counts}).")
    if claimed == "clean" and found == "no_rows":
        raise ValueError("The verdict cannot be clean: a match had no rows to compare.")
    if claimed and found is None:
        raise ValueError("No match has run, so there is no evidence for a verdict. Run one, or leave out `verdict`.")
    if claimed == "exceptions" and found == "clean":
        raise ValueError("The evidence has no exceptions.")


def _check_citations(cited: list[str], matches: list[Match]) -> None:
    for match in matches:
        cited = result_of(match).unknown(cited) if cited else []
    if cited:
        raise ValueError(f"The evidence has no exception {', '.join(list(dict.fromkeys(cited))[:10])}.")
