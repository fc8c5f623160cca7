"""Fills an organization with runs and reviews, by copying a few real ones."""

import copy
import random
from datetime import timedelta
from unittest import mock

from django.db.models.base import ModelState
from django.utils import timezone

from runs.models import Call, Review, Run, RunWord, Step, Tally
from studio.core.ids import new_id
from studio.core.word_search import words_in
from tests.lab import tools
from tests.model_server import call, complete

CASES = ["invoices", "bank"]


def twin(row, **fields):
    made = copy.copy(row)
    made.pk = None
    made._state = ModelState()
    vars(made).update(fields)
    return made


def insert(model, rows):
    """With the times that the rows state."""
    field = model._meta.get_field("created" if model in (Run, Review) else "id")
    with mock.patch.object(field, "auto_now_add", False, create=True):
        return model.objects.bulk_create(rows, batch_size=1000)


class Crowd:
    def __init__(self, lab):
        self.lab, self.dice, self.count = lab, random.Random(1), 0
        lab.findings(requires_approval=True)
        for slug in [*CASES, "yearly"]:
            lab.publish(slug, {"objective": "Check it.", "tools": tools("log_finding")})
        self.cases = {case.slug: case for case in lab.org.cases.all()}
        paused = lab.run(
            call("__log_progress__", message="Looking"), call("log_finding", rows=[{"ref": "A"}]), case="invoices"
        )
        self.run = Run.objects.get(pk=paused["id"])
        self.review = self.run.reviews.get()
        self.step = self.review.step

    def add(self, runs, reviews):
        """A run a minute. Five each, far apart, are of the case `yearly`, trials, stuck, or the reviewer's."""
        for start in range(0, runs, 5000):
            numbers = range(start, min(start + 5000, runs))
            made = insert(Run, [self._run(n % (runs // reviews) == 0, n % (runs // 5)) for n in numbers])
            words = [
                word
                for run in made
                for word in RunWord.rows_for(run, words_in(f"{run.title} statement-{run.created:%Y%m%d%H%M}.csv"))
            ]
            insert(RunWord, words)
            asking = [run for run in made if run.status == "paused" or self.dice.random() < 0.3]
            steps = insert(Step, [twin(self.step, run_id=run.id) for run in asking])
            insert(Review, [self._review(run, step) for run, step in zip(asking, steps, strict=True)])

    def charge(self):
        """A call for each run, by one of three models, tallied as a worker would have by now."""
        first = self.run.calls.first()
        calls = [
            twin(first, run_id=run_id, started=created, model=f"model-{self.dice.randrange(3)}", view={}, segments={})
            for run_id, created in Run.objects.values_list("pk", "created")
        ]
        with mock.patch.object(Call._meta.get_field("started"), "auto_now_add", False):
            Call.objects.bulk_create(calls, batch_size=1000)
        Tally.objects.update(due_at=timezone.now())
        self.lab.drain()

    def long_run(self, steps):
        run = self._copy(iterations=steps, status="running")
        insert(Run, [run])
        step, first_call = self.run.steps.first(), self.run.calls.first()
        numbers = range(1, steps + 1)
        insert(
            Step, [twin(step, run_id=run.id, number=n, iteration=n, effect="Write 1 row" * (n % 2)) for n in numbers]
        )
        insert(Call, [twin(first_call, run_id=run.id, step_number=n) for n in numbers])
        return run

    def wide_run(self, children):
        step = {"type": "agent", "name": "each", "objective": "Check @item.", "for_each": "@input.names"}
        run = Run.objects.get(pk=self.lab.run(complete("Fine"), steps=[step], inputs={"names": ["a"]})["id"])
        child = run.children.get()
        ids = [new_id("run") for _ in range(1, children)]
        insert(Run, [twin(child, id=id, path=f"{run.id}/{id}", position=n) for n, id in enumerate(ids, 1)])
        step, first_call = child.steps.get(), child.calls.get()
        insert(Step, [twin(step, run_id=id, effect="Write 1 row") for id in ids])
        insert(Call, [twin(first_call, run_id=id) for id in ids])
        run.row().update(outputs={"each": {"count": children, "items": run.outputs["each"]["items"] * children}})
        return run

    def _copy(self, **fields):
        run_id = new_id("run")
        return twin(self.run, id=run_id, root_id=run_id, path=run_id, **fields)

    def _run(self, paused, rare):
        self.count += 1
        case = self.cases["yearly" if rare == 0 else self.dice.choice(CASES)]
        ending = "stuck" if rare == 1 else self.dice.choices(["completed", "failed"], [19, 1])[0]
        return self._copy(
            title=case.name,
            case_id=case.pk,
            revision_id=case.published_id,
            status="paused" if paused else ending,
            trial=rare == 2,
            launched_by_id=(self.lab.reviewer if rare == 3 else self.lab.owner).member.user_id,
            created=timezone.now() - timedelta(minutes=self.count),
        )

    def _review(self, run, step):
        rare, reviewer = run.title == "yearly", self.lab.reviewer.member
        decision = {
            "status": "decided",
            "decision": "approve",
            "decided": run.created,
            "decided_by_id": reviewer.user_id,
        }
        return twin(
            self.review,
            id=new_id("rev"),
            run_id=run.id,
            step_id=step.pk,
            created=run.created,
            trial=run.trial,
            kind="escalation" if rare else "approval",
            overdue=rare,
            assignee_id=reviewer.pk if self.dice.random() < 0.5 else None,
            **({} if run.status == "paused" else decision),
        )
