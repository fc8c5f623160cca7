"""Finding what is due or has lost its worker. Timers are columns, so this is also the clock."""

import functools
from typing import NamedTuple

from django.apps import apps
from django.db import connection
from django.utils import timezone

from studio.core.jobs.models import Job


class Lane(NamedTuple):
    """Jobs that queue behind one another. Zero stands for no organization, or no case."""

    org: int
    case: int
    model: type[Job]


class Owed(NamedTuple):
    model: type[Job]
    pk: str
    lane: Lane


@functools.cache
def job_models() -> list[type[Job]]:
    return [model for model in apps.get_models() if issubclass(model, Job)]


def owed(most: int = 200) -> list[Owed]:
    """The first jobs of every lane that a worker could claim now: those that lost their worker, then the oldest."""
    with connection.cursor() as cursor:
        cursor.execute(_statement(), {"now": connection.ops.adapt_datetimefield_value(timezone.now()), "most": most})
        rows = cursor.fetchall()
    models = job_models()
    return [Owed(models[kind], pk, Lane(org, case, models[kind])) for kind, pk, org, case in rows]


@functools.cache
def _statement() -> str:
    """One statement, written once: it runs several times a second, and before every launched run starts."""
    claimable = " UNION ALL ".join(_claimable(kind, model) for kind, model in enumerate(job_models()))
    place = "ROW_NUMBER() OVER (PARTITION BY kind, org, case_id ORDER BY lapsed DESC, since)"
    return f"""SELECT kind, pk, org, case_id FROM (SELECT *, {place} AS place FROM ({claimable}) claimable) placed
        WHERE place <= %(most)s ORDER BY place, since"""


def _claimable(kind: int, model: type[Job]) -> str:
    columns = {field.column for field in model._meta.fields}
    org, case = (f"COALESCE({name}, 0)" if name in columns else "0" for name in ("org_id", "case_id"))
    job = f"SELECT {kind} AS kind, CAST({model._meta.pk.column} AS TEXT) AS pk, {org} AS org, {case} AS case_id"
    clock = "%(now)s" if connection.vendor == "sqlite" else "STATEMENT_TIMESTAMP()"
    return f"""{job}, 0 AS lapsed, due_at AS since FROM {model._meta.db_table}
        WHERE due_at <= %(now)s AND lease_until IS NULL
        UNION ALL {job}, 1, lease_until FROM {model._meta.db_table} WHERE lease_until < {clock}"""
