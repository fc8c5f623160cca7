"""A published case as another agent's tool. It runs as a child, inside its caller's caps."""

from functools import partial
from typing import Any

from runs.actions.base import Effect, Scope
from runs.engine.plan import ActionSpec
from runs.engine.tree import new_child
from runs.engine.values import checked_values, documents_among, values_schema
from runs.models import Action, Run
from studio.core.cases.models import Revision
from studio.core.content.schema import parse_content

DEEPEST = 3
MOST_IN_A_TREE = 50


def describe(action: Action) -> dict[str, Any]:
    assert action.case
    case, revision = action.case, action.case.published
    if revision is None or case.archived:
        raise ValueError(f"The tool {action.name} runs the case “{case}”, which is not published or is archived.")
    return {
        "description": action.description or case.description or f"Run the case “{case}”. Returns its answer.",
        "parameters": values_schema(parse_content(revision.content).inputs),
        "config": {"revision": revision.pk},
    }


def prepare(spec: ActionSpec, arguments: dict[str, Any], scope: Scope) -> Effect:
    # Planning describes actions, this one among them.
    from runs.engine.planning import plan_run

    run, depth = scope.run, scope.plan.case_depth + 1
    if depth > DEEPEST:
        raise ValueError(f"Cases may call cases only {DEEPEST} deep.")
    if Run.objects.filter(root_id=run.root_id, parent__isnull=False, revision__isnull=False).count() >= MOST_IN_A_TREE:
        raise ValueError(f"A run may call cases only {MOST_IN_A_TREE} times.")
    revision = Revision.objects.select_related("case__org").get(pk=spec.config["revision"])
    case, content = revision.case, parse_content(revision.content)
    given = documents_among(content.inputs, checked_values(content.inputs, arguments, "arguments"))
    passed = {document: scope.reading(document).pk for ids in given.values() for document in ids}
    plan = plan_run(case.org, content, arguments, case=case, mode=scope.plan.mode.model_copy(update={"connection": ""}))
    plan = plan.but(case_depth=depth, documents=plan.documents | passed)
    start = partial(new_child, run, scope.step, plan, case.name, case_id=case.pk, revision=revision)
    return Effect(f"Run the case “{case}”", start_child=start)
