"""The matcher as an agent's tool. Its result is evidence, kept beside the rules that the model chose."""

from typing import Any

from runs.actions.base import Effect, Scope
from runs.actions.schemas import schema_of
from runs.engine.plan import ActionSpec
from runs.evidence.matches import Origin, origins_of, perform_match
from runs.evidence.showing import match_text
from runs.models import Match
from studio.core.content.match import MatchRules
from tables.models import Table

# The rest of the rules are accepted too, but describing them would fill a small window.
DESCRIBED = {
    "": ("sources", "fields", "passes"),
    "passes": ("match_on", "compare", "group", "suggest_only"),
    "compare": ("field", "tolerance", "tolerance_percent", "window_days", "similarity"),
}
DESCRIPTION = (
    "Reconcile sources: {NAME: doc:ID}. fields: {FIELD: {SOURCE: column}} where names differ. Passes run in order; "
    "group sums rows that share a key. Returns totals and exceptions, as evidence."
)


def spec() -> ActionSpec:
    return ActionSpec(name="matcher", kind="matcher", description=DESCRIPTION, parameters=_brief(schema_of(MatchRules)))


def _brief(schema: dict[str, Any], name: str = "") -> dict[str, Any]:
    brief = {key: part for key, part in schema.items() if key != "description"}
    if "items" in brief:
        brief["items"] = _brief(brief["items"], name)
    if "properties" in brief:
        brief["properties"] = {each: _brief(brief["properties"][each], each) for each in DESCRIBED[name]}
    return brief


def prepare(spec: ActionSpec, arguments: dict[str, Any], scope: Scope) -> Effect:
    rules = MatchRules.model_validate(arguments)
    origins = origins_of(rules, lambda held: [_origin(held, scope)])

    def perform(_: str) -> tuple[dict[str, Any], str]:
        fields = perform_match(scope.run, str(scope.step.iteration), rules, origins)
        return fields, match_text(Match(**fields))

    def commit(performed: tuple[dict[str, Any], str]) -> str:
        Match.objects.create(chosen_by_model=True, **performed[0])
        return performed[1]

    return Effect("Match", perform, commit, is_evidence=True)


def _origin(held: str, scope: Scope) -> Origin:
    if not held.startswith("table:"):
        return scope.reading(held)
    readable = [each.config["table"] for each in scope.plan.actions.values() if each.kind == "table_query"]
    table = Table.objects.filter(org=scope.run.org_id, pk__in=readable, name=held.removeprefix("table:")).first()
    if table is None:
        raise ValueError(f"This run has no tool that reads {held}, so it cannot match it.")
    return table
