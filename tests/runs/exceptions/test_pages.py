import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.desk import reconcile

BANK = "ref,amount,memo / A,10.00,ok / B,20.00,<script>x</script> / C,300.00,rent / V,9.00,void"
LEDGER = "ref,amount / A,10.00 / B,25.00"
VOID = {"exclude": [{"field": "memo", "value": "void", "reason": "Void"}]}
PAGES = ["", "/matched", "/excluded", "/decisions", "/sign-off"]


@pytest.fixture
def desk(lab):
    return reconcile(lab, BANK, LEDGER, rules=VOID)


def test_an_auditor_sees_everything_and_changes_nothing(desk, signed_in, auditor, outsider):
    desk.decide("reject", desk.worth("300.00"), note="<script>y</script>")
    for page in PAGES:
        html = signed_in(auditor).get(desk.path + page).text.partition("<main")[2].partition("</main>")[0]
        assert "Read only" in html
        assert "<script>" not in html
        assert 'method="post"' not in html
        assert signed_in(outsider).get(desk.path + page).status_code == 404
    assert (
        signed_in(auditor).post(f"{desk.path}?id={desk.worth('5.00')['id']}", {"decision": "reject"}).status_code == 403
    )
    assert signed_in(auditor).post(f"{desk.path}/sign-off").status_code == 403
    assert b"void" in b"".join(signed_in(auditor).get(f"{desk.path}/excluded/bank.csv").streaming_content)


def test_rows_can_be_searched(desk, signed_in, reviewer):
    client = signed_in(reviewer)
    assert [item["title"] for item in client.get(desk.path, {"q": "RENT"}).context["items"]] == ["C"]
    assert [len(client.get(f"{desk.path}/matched", {"q": q}).context["items"]) for q in ("ok", "(")] == [1, 0]


def test_a_bulk_decision_covers_only_what_was_shown(desk, signed_in, reviewer):
    client, url = signed_in(reviewer), f"{desk.path}/bulk?all=on&decision=reject"

    def seen():
        return {"seen": re.search(r'name="seen" value="(\d+)"', client.get(url).text)[1]}

    earlier = seen()
    desk.decide("accept", desk.worth("5.00"), note="Fine")
    assert "Check the count and total again" in client.post(url, earlier).text
    assert client.post(url, seen()).status_code == 302
    assert [each["state"] for each in desk.exceptions()] == ["rejected", "accepted"]


def test_whoever_loses_a_race_is_told_who_won(desk, signed_in, reviewer):
    desk.decide("reject", desk.worth("5.00"))
    lost = signed_in(reviewer).post(
        f"{desk.path}?id={desk.worth('5.00')['id']}", {"decision": "accept", "note": "Mine"}
    )
    assert "already rejected by reviewer@acme.example" in lost.text


def test_queries_do_not_grow_with_the_exceptions(lab, signed_in, reviewer):
    def queries(count):
        desk = reconcile(lab, "ref,amount / A,10.00" + "".join(f" / R{n},{n}.50" for n in range(count)), LEDGER)
        desk.decide("reject", *desk.exceptions()[::2])
        with CaptureQueriesContext(connection) as made:
            for page in ["?state=any", *PAGES[1:]]:
                assert client.get(desk.path + page).status_code == 200
        return len(made)

    client = signed_in(reviewer)
    assert queries(60) <= queries(3) + 1


def test_clear_suggestions_are_confirmed_together_and_rivals_stay_open(lab, signed_in, reviewer):
    bank, ledger = "memo,amount / a,1.00 / b,2.00 / c,3.00", "text,amount / w,1.00 / x,2.00 / y,3.00 / z,3.00"
    desk = reconcile(lab, bank, ledger, {"compare": [{"field": "amount"}], "suggest_only": True})
    client, url = signed_in(reviewer), f"{desk.path}/bulk?all=on&decision=confirm"
    assert "Confirm suggestions" in client.get(desk.path).text
    page = client.get(url).text
    assert "Confirm 2 suggestions" in page
    assert client.post(url, {"seen": re.search(r'name="seen" value="(\d+)"', page)[1]}).status_code == 302
    assert [each["money"] for each in desk.exceptions(state="open")] == ["3.00"] * 3
    assert desk.get("decisions")["count"] == 2
    desk.decide("confirm", *desk.exceptions(state="open"), status=422)


def test_confirming_a_suggestion_that_differs_takes_a_note(lab):
    rule = {"match_on": ["ref"], "group": True, "compare": [{"field": "amount", "tolerance": 1}], "suggest_only": True}
    desk = reconcile(lab, "ref,amount / A,3.00", "ref,amount / A,1.00 / A,2.50", rule)
    desk.decide("confirm", *desk.exceptions(), status=422)
    (made,) = desk.decide("confirm", *desk.exceptions(), note="Fee")["items"]
    assert (len(made["row_ids"]), made["money"]) == (3, "0.50")


@pytest.mark.parametrize(("booked", "marked"), [("12.5", ["B"]), ("12.49", ["B", "12.49"])])
def test_a_candidate_is_marked_only_where_it_differs_as_the_rules_see_it(lab, signed_in, reviewer, booked, marked):
    derived = [{"name": "amount", "operation": "subtract", "of": ["debit", "credit"], "sources": ["bank"]}]
    passes = [{"match_on": ["ref"]}, {"compare": [{"field": "amount", "tolerance": 1}], "suggest_only": True}]
    bank, ledger = "ref,debit,credit / A,12.50, / C,,3.00", f"ref,amount / B,{booked} / C,-3"
    desk = reconcile(lab, bank, ledger, *passes, rules={"derived": derived})
    [statement] = [each for each in desk.exceptions() if each["rows"]["bank"]]
    page = signed_in(reviewer).get(desk.path, {"id": statement["id"]}).text
    assert re.findall(r"<mark>([^<]*)<span", page) == marked


def test_a_source_row_links_to_its_line_in_the_document(lab, signed_in, reviewer):
    rows = " / ".join(f"R{number},1.00" for number in range(50))
    desk = reconcile(lab, f"ref,amount / {rows} / LAST,7.00", f"ref,amount / {rows}")
    link = re.search(r'href="([^"]+)">line 52<', signed_in(reviewer).get(desk.path).text)[1]
    page = signed_in(reviewer).get(link, follow=True)
    assert page.redirect_chain[0][0].endswith("#line-52")
    assert re.search(r'<tr id="line-52">.*LAST', page.text)


def test_columns_that_differ_in_capitals_line_up_and_are_marked(lab, signed_in, reviewer):
    desk = reconcile(lab, "Ref,Amount / A,10.00", "REF,AMOUNT / A,12.00")
    assert re.findall(r"<mark>([^<]*)<span", signed_in(reviewer).get(desk.path).text) == ["10.00", "12.00"]
