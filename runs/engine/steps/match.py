from functools import partial

from runs.actions.base import Scope
from runs.engine.lookup import filled
from runs.engine.steps.stage import Stage
from runs.engine.values import as_list
from runs.evidence.matches import Origin, origins_of, perform_match, verdict_of
from runs.exceptions.carrying import bring_forward
from runs.models import Match
from studio.core.content.steps import MatchStep
from tables.models import Table


def run_match_step(stage: Stage, step: MatchStep) -> None:
    origins = origins_of(step, partial(_origins, stage))
    brought, period = bring_forward(stage.work.run, stage.work.plan, step, origins)
    origins = {source: held + brought.get(source, []) for source, held in origins.items()}
    fields = perform_match(stage.work.run, step.name, step, origins) | period
    output = fields["summary"] | {"verdict": verdict_of([Match(**fields)])}
    stage.finish(output, lambda: Match.objects.create(**fields))


def _origins(stage: Stage, held: str) -> list[Origin]:
    work = stage.work
    if not held.startswith("table:"):
        scope = Scope(work.run, work.plan, stage.trace)
        return [scope.reading(each) for each in as_list(filled(held, work.plan.values))]
    table = Table.objects.filter(org=work.run.org_id, name=held.removeprefix("table:")).first()
    if table is None:
        raise ValueError(f"There is no table for “{held}” any more.")
    return [table]
