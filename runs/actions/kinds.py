"""Each kind of tool is a module with `prepare`, and with `describe` if organizations define tools of that kind."""

from typing import Any

from runs.actions import builtin, case, http, matcher, mcp, read_document, table_query, table_write
from runs.actions.base import Effect, Scope
from runs.engine.plan import ActionSpec
from runs.models import Action
from studio.core.orgs.models import Org

STANDARD = {"read_document": read_document, "matcher": matcher}
DEFINED = {"table_query": table_query, "table_write": table_write, "http": http, "mcp": mcp, "case": case}
KINDS = {"builtin": builtin} | STANDARD | DEFINED


def action_spec(org: Org, name: str) -> ActionSpec:
    if name in STANDARD:
        spec: ActionSpec = STANDARD[name].spec()
        return spec
    action = org.actions.filter(name=name).select_related("table", "case__published", "server").first()
    if action is None:
        raise ValueError(f"There is no tool named “{name}”.")
    return spec_of(action)


def spec_of(action: Action) -> ActionSpec:
    described = DEFINED[action.kind].describe(action)
    return ActionSpec(name=action.name, kind=action.kind, requires_approval=action.requires_approval, **described)


def prepare(spec: ActionSpec, arguments: dict[str, Any], scope: Scope) -> Effect:
    effect: Effect = KINDS[spec.kind].prepare(spec, arguments, scope)
    return effect
