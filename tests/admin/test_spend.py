from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from runs.models import Delivery, Match, Opinion, Run, Tally
from tests.desk import reconcile
from tests.model_server import complete


def count_now(lab):
    Tally.objects.update(due_at=timezone.now())
    lab.drain()


@pytest.fixture
def spend(lab):
    lab.publish("check", {"objective": "Check."})
    return lambda case="check", tokens=1000: lab.run(complete("Done").using(usage=(tokens - 4, 1)), case=case)


def test_spend_is_the_same_before_and_after_tallying_and_outlives_runs(lab, spend, api, auditor):
    spend()
    count_now(lab)
    spend()
    lab.run(complete("Done").using(usage=(996, 1)))
    before = api(auditor).get("/spend")
    assert [(each["name"], each["calls"], each["points"][-1]) for each in before["series"]] == [
        ("check", 2, "0.0003"),
        ("No case", 1, "0.00015"),
    ]
    count_now(lab)
    Run.objects.all().delete()
    assert api(auditor).get("/spend") == before
    [model] = api(auditor).get("/spend", by="model", period="12m")["series"]
    assert Decimal(model["cost_usd"]) == Decimal(before["organization"]["spent_usd"])
    lab.owner.get("/spend", 403)


def test_a_near_cap_warns_once_and_again_when_it_is_changed(lab, spend, api, admin, settings, signed_in):
    settings.EMAIL_CONFIGURED = True
    warnings = Delivery.objects.filter(event="cap.near", member=admin)
    lab.owner.put("/spend/caps/check", {"monthly_cost_usd": "1"}, 403)
    api(admin).put("/spend/caps/check", {"monthly_cost_usd": "1"})
    spend(tokens=5_330_000)
    assert warnings.count() == 0
    spend(tokens=4000)
    assert warnings.count() == 1
    spend()
    count_now(lab)
    assert warnings.count() == 1
    assert all("check has spent $0.8" in signed_in(admin).get(path).text for path in ("/", "/spend"))
    api(admin).put("/spend/caps/check", {"monthly_cost_usd": "0.90"})
    spend()
    assert warnings.count() == 2


def test_each_row_is_counted_once_by_who_settled_it(lab, api, admin):
    desk = reconcile(lab, "ref,amount / A,1 / B,2 / C,3 / D,4 / E,5", "ref,amount / A,1")
    match, (b, c, d, _) = Match.objects.get(), sorted(desk.exceptions(), key=lambda each: Decimal(each["money"]))
    for each in (b, c):
        Opinion.objects.create(match=match, run=match.run, exception_id=each["id"], decision="accept", confidence=1)
    count_now(lab)
    assert api(admin).get("/spend")["settled_rows"] == {"rules": 2, "model": 0, "people": 0, "open": 4}
    desk.decide("accept", b, note="A fee")
    desk.decide("reject", c, d, note="Wrong")
    count_now(lab)
    assert api(admin).get("/spend")["settled_rows"] == {"rules": 2, "model": 1, "people": 2, "open": 1}


def test_the_page_makes_a_constant_number_of_queries(lab, spend, admin, signed_in):
    client, counts = signed_in(admin), []
    for slug in "abc":
        lab.publish(slug, {"objective": "Check."})
        spend(slug)
        with CaptureQueriesContext(connection) as queries:
            assert client.get("/spend?period=nonsense").status_code == 200
        counts.append(len(queries))
    assert counts[1] == counts[2]
