import re
from decimal import Decimal

import pytest

from studio.catalog.installing import CATALOG
from tests.desk import Desk
from tests.model_server import call, complete

RECONCILIATIONS = [slug for slug, entry in CATALOG.items() if not entry.needs_model]


def run_sample(lab, slug, **body):
    run = lab.settle(lab.owner.post(f"/catalog/{slug}/run", body, 201)["id"])
    return Desk(lab, run, CATALOG[slug].content["steps"][0]["name"])


def found(desk):
    return sorted((each["reason"], Decimal(each["money"])) for each in desk.exceptions())


@pytest.mark.parametrize("slug", RECONCILIATIONS)
def test_with_no_model_the_samples_reach_people_with_what_was_planted(lab, org, slug):
    org.connections.all().delete()
    desk = run_sample(lab, slug)
    assert [review["kind"] for review in lab.reviews(desk.run)] == ["exceptions"]
    assert found(desk) == sorted(CATALOG[slug].samples()[0].planted)
    assert all(each["unjudged"] for each in desk.exceptions())
    assert desk.get("proof")["holds"]


def test_the_three_way_samples_are_5000_rows_each_and_always_the_same():
    first, second = (CATALOG["three-way-match"].samples()[0].inputs for _ in range(2))
    assert first == second
    assert [file.content.count(b"\n") - 1 for file in first.values()] == [5000] * 3


def test_the_second_period_follows_the_signed_first(lab, org):
    org.connections.all().delete()
    march = run_sample(lab, "bank-reconciliation")
    assert "sign it off first" in str(lab.owner.post("/catalog/bank-reconciliation/run", {"period": 2}, 422))
    [tie] = [each for each in march.exceptions(reason="tie") if each["rows"]["bank"]]
    march.decide("match", tie, candidate=1)
    march.sign_off()
    april = run_sample(lab, "bank-reconciliation", period=2)
    assert found(april) == sorted(CATALOG["bank-reconciliation"].samples()[1].planted)
    assert april.get("proof")["holds"]


def test_the_workbench_is_reached_with_the_model_down(lab):
    desk = run_sample(lab, "supplier-statement")
    assert lab.model.requests
    assert desk.decide("reject", *desk.exceptions(opinion="unjudged"))["count"] == 12


def test_invoices_reach_the_table_only_once_approved(lab):
    def read_then_answer(request):
        if request["messages"][-1]["role"] != "tool":
            return call(
                "read_document", document="doc:" + re.search(r"doc_\w{12}", request["messages"][1]["content"])[0]
            )
        text = request["messages"][-1]["content"]
        [invoice] = [each for each in planted if each["number"] in text]
        assert f"{Decimal(invoice['total']):,}" in text
        return complete(invoice)

    planted = CATALOG["invoice-pdfs"].samples()[0].planted
    lab.model.respond_with(read_then_answer)
    run = run_sample(lab, "invoice-pdfs").run
    assert (len(lab.reviews(run)), lab.rows("supplier_invoices")) == (3, [])
    for decision in ("approve", "reject", "approve"):
        run = lab.decide(run, decision)
    rows = lab.rows("supplier_invoices")
    assert (run["status"], len(rows)) == ("completed", 2)
    assert all(row in planted for row in rows)


def test_installing_twice_keeps_what_the_owner_changed(lab):
    lab.owner.post("/catalog/invoice-pdfs/install")
    lab.owner.patch("/cases/invoice-pdfs", {"name": "Ours"})
    again = lab.owner.post("/catalog/invoice-pdfs/install")
    assert (again["name"], again["revision"]) == ("Ours", 1)
    assert [each["slug"] for each in lab.reviewer.get("/catalog")["items"] if each["installed"]] == ["invoice-pdfs"]
    lab.reviewer.post("/catalog/three-way-match/install", status=403)
    lab.owner.post("/catalog/unknown/install", status=404)


def test_a_tool_of_the_same_name_that_needs_no_approval_is_not_borrowed(lab):
    lab.findings(name="save_invoice")
    assert "save_invoice" in str(lab.owner.post("/catalog/invoice-pdfs/install", status=422))
    assert [table["name"] for table in lab.owner.get("/tables")["items"]] == ["findings"]
