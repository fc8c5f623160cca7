from datetime import timedelta

import pytest
from django.db import connection, models
from django.utils import timezone

from documents.models import Document
from runs.engine import launch
from runs.models import Delivery, DeliveryState, Firing, FiringOutcome, Run, Step, Trigger
from studio.ops import locks
from studio.ops.files import stored_under
from studio.ops.models import Retention
from studio.ops.retention import removing
from tests.desk import reconcile
from tests.model_server import call, complete

BANK, LEDGER = "ref,amount / a,1.00 / b,2.00", "ref,amount / a,1.00"


@pytest.fixture
def keep_for(api, admin, drain):
    """Sets the days, lets 40 pass, and has the removal run."""

    def keep(**days):
        api(admin).patch("/retention", days)
        long_ago = timezone.now() - timedelta(days=40)
        Run.objects.update(created=long_ago)
        Run.objects.filter(ended__isnull=False).update(ended=long_ago)
        Document.objects.update(created_at=long_ago)
        Retention.objects.update(due_at=timezone.now())
        drain()

    return keep


def files_of(name):
    return list(stored_under(f"{'runs' if name.startswith('run') else 'documents'}/{name}"))


def ids(model):
    return set(model.objects.values_list("pk", flat=True))


def test_everything_is_kept_by_default_and_until_it_is_old_enough(lab, keep_for, api, admin):
    run, document = lab.run(complete("Done.")), lab.upload("a\n1")
    assert set(api(admin).get("/retention").values()) == {None, 0}
    keep_for()
    keep_for(run_days=41, document_days=41)
    assert (ids(Run), ids(Document)) == ({run["id"]}, {document})


def test_an_ended_run_goes_with_its_files_and_documents_but_not_its_spend(lab, keep_for, api, admin):
    lab.run(complete("Done."))
    run = lab.owner.post(f"/runs/{reconcile(lab, BANK, LEDGER).run['id']}/cancel")
    month, stored = lab.owner.get("/org")["month"], [run["id"], *ids(Document)]
    assert all(map(files_of, stored))
    keep_for(run_days=30)
    assert (ids(Run), ids(Step), len(ids(Document))) == (set(), set(), 2)
    keep_for(document_days=30)
    assert not ids(Document)
    assert not any(map(files_of, stored))
    assert lab.owner.get("/org")["month"] == month
    removed = " ".join(entry["subject"] for entry in api(admin).get("/audit", q="retention removed")["items"])
    assert all(name in removed for name in stored)


def test_what_a_live_run_or_a_signed_report_needs_stays(lab, keep_for):
    signed = reconcile(lab, BANK, LEDGER)
    signed.sign_off()
    report, waiting = signed.report(), reconcile(lab, BANK, LEDGER)
    continued = lab.run(complete("Done."))
    lab.run(call("__pause_for_human__", question="Go on?"), previous_run_id=continued["id"])
    before = ids(Run), ids(Document)
    keep_for(run_days=1, document_days=1)
    assert (ids(Run), ids(Document)) == before
    assert (signed.report(), len(signed.exceptions())) == (report, 1)
    assert waiting.sign_off()["status"] == "completed"


def test_a_document_stays_while_a_case_or_a_row_names_it(lab, keep_for):
    in_case, in_row, _unused = (lab.upload("a\n1") for _ in range(3))
    lab.owner.post("/cases", {"slug": "draft", "name": "Draft", "content": {"objective": f"Read {in_case}."}})
    lab.findings()
    lab.owner.post("/tables/findings/rows", {"rows": [{"ref": in_row}]})
    keep_for(document_days=30)
    assert ids(Document) == {in_case, in_row}


def test_a_trigger_forgets_its_inputs_but_not_that_it_fired(lab, keep_for):
    content = {"objective": "Read @input.file.", "inputs": [{"name": "file", "type": "document"}]}
    lab.publish("reader", content)
    trigger = Trigger.objects.create(org=lab.org, case=lab.org.cases.get(), owner=lab.owner.member.user)
    inputs = {"file": "doc:" + lab.upload("a\n1")}
    Firing.objects.create(id="fired", trigger=trigger, key="once", inputs=inputs, outcome=FiringOutcome.FAILED)
    for state in DeliveryState:
        Delivery.objects.create(id=state, org=lab.org, state=state)
    for model in (Firing, Delivery):
        model.objects.update(created=timezone.now() - timedelta(days=40))
    keep_for(run_days=30, document_days=30)
    assert (Firing.objects.get().inputs, ids(Document), ids(Delivery)) == ({}, set(), {"waiting", "retrying"})


def test_a_launch_during_the_search_keeps_its_document(lab, keep_for, monkeypatch):
    document = lab.upload("a\n1")
    lab.model.script(complete("Done."))
    monkeypatch.setattr(removing, "named_documents", lambda org: {lab.launch(objective=f"Read {document}.")})
    keep_for(document_days=30)
    assert ids(Document) == {document}


def test_a_row_or_a_trigger_made_during_the_search_keeps_its_document(lab, keep_for, monkeypatch):
    in_row, in_trigger, _unused = (lab.upload("a\n1") for _ in range(3))
    lab.findings()
    lab.publish("reader", {"objective": "Read @input.file.", "inputs": [{"name": "file", "type": "document"}]})

    def search(org):
        lab.owner.post("/tables/findings/rows", {"rows": [{"ref": in_row}]})
        lab.owner.post("/triggers", {"case": "reader", "kind": "webhook", "inputs": {"file": f"doc:{in_trigger}"}})
        return set()

    monkeypatch.setattr(removing, "named_documents", search)
    keep_for(document_days=30)
    assert ids(Document) == {in_row, in_trigger}


@pytest.mark.parametrize("removed", ["document_days", "run_days"])
def test_a_launch_is_refused_if_what_it_needs_goes_while_it_is_planned(lab, keep_for, monkeypatch, removed):
    earlier, document, plan_run = lab.run(complete("Done.")), lab.upload("a\n1"), launch.plan_run

    def overtaken(*args, **options):
        plan = plan_run(*args, **options)
        keep_for(**{removed: 30})
        return plan

    monkeypatch.setattr(launch, "plan_run", overtaken)
    refusal = lab.owner.post("/runs", {"objective": f"Read {document}.", "previous_run_id": earlier["id"]}, 422)
    assert "has just been removed" in refusal["detail"][0]["msg"]
    assert ids(Run) <= {earlier["id"]}


def test_a_protected_run_stays_and_the_rest_go(lab, keep_for, monkeypatch):
    protected = lab.run(complete("Done."))
    lab.owner.post(f"/runs/{lab.launch()}/cancel")
    monkeypatch.setattr(Step.run.field.remote_field, "on_delete", models.PROTECT)
    keep_for(run_days=30)
    assert ids(Run) == {protected["id"]}


def test_files_wait_for_a_backup_to_finish(lab, keep_for, monkeypatch):
    document, backup = lab.upload("a\n1"), connection.copy()
    with monkeypatch.context() as patch:
        patch.setattr(locks, "connection", backup)
        lock = locks.held(locks.FILES)
        lock.__enter__()
    keep_for(document_days=30)
    assert (ids(Document), len(files_of(document))) == (set(), 3)
    with monkeypatch.context() as patch:
        patch.setattr(locks, "connection", backup)
        lock.__exit__(None, None, None)
    backup.close()
    keep_for()
    assert files_of(document) == []


def test_only_an_admin_sets_it_and_only_for_their_organization(lab, api, outsider, drain):
    document = lab.upload("a\n1")
    Document.objects.update(created_at=timezone.now() - timedelta(days=9))
    lab.owner.patch("/retention", {"run_days": 1}, 403)
    assert api(outsider).patch("/retention", {"run_days": 0}, 422)["detail"][0]["loc"] == ["body", "run_days"]
    api(outsider).patch("/retention", {"document_days": 1})
    assert Retention.objects.get().due_at > timezone.now() + timedelta(minutes=59)
    Retention.objects.update(due_at=timezone.now())
    drain()
    assert ids(Document) == {document}


def test_the_form_saves_and_says_what_will_go(lab, admin, signed_in):
    lab.run(complete("Done."))
    Run.objects.update(ended=timezone.now() - timedelta(days=9))
    assert "Enter 1 or more" in signed_in(admin).post("/retention", {"run_days": "0"}).text
    assert "1 run is old enough" in signed_in(admin).post("/retention", {"run_days": "7"}, follow=True).text
    assert admin.org.audit_entries.first().detail["after"] == {"run_days": 7, "document_days": None}


def test_counts_equal_what_is_listed_after_runs_are_removed(lab, keep_for):
    old, *kept = (lab.launch(objective=text) for text in ("inv invoice", "invoices inventory", "invoice bank"))
    lab.owner.post(f"/runs/{old}/cancel")
    keep_for(run_days=30)
    for filters in (
        {},
        {"trial": "false"},
        {"since": "2020-01-01"},
        {"launched_by": Run.objects.first().launched_by.email},
    ):
        for q, found in {"": kept, "inv": kept, "invoice bank": kept[1:], old: []}.items():
            listed = {run["id"] for run in lab.owner.get("/runs", q=q, **filters)["items"]}
            assert (listed, lab.owner.get("/runs", q=q, limit=0, **filters)["count"]) == (set(found), len(found))
