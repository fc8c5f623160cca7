import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.html_forms import fields_of

URL = "/cases/pay"
MATCH = {
    "type": "match",
    "name": "rec",
    "sources": {"bank": "@input.bank", "book": "@input.book"},
    "fields": {"ref": {"bank": "Reference"}},
    "passes": [{"match_on": ["ref"], "compare": [{"field": "amount", "sources": ["book", "bank"]}]}],
}
WORKFLOW = {
    "inputs": [{"name": "bank", "type": "document"}, {"name": "book", "type": "document"}],
    "steps": [MATCH, {"type": "approval", "name": "ok", "question": "Accept @rec.exception_count from me@rec.com?"}],
}


@pytest.fixture
def client(signed_in, owner):
    return signed_in(owner)


def create(lab, content):
    lab.owner.post("/cases", {"slug": "pay", "name": "Payments", "content": content})


def opened(client, url=URL):
    return fields_of(client.get(url).text, "editor")


def draft(lab):
    return lab.owner.get(URL)["content"]


def test_an_incomplete_draft_is_saved_but_not_published(lab, client):
    create(lab, {})
    assert client.post(URL, opened(client) | {"max_iterations": "0", "publish": ""}).url == f"{URL}/publish"
    page = client.get(f"{URL}/publish")
    assert page.context["form"].errors == {"objective": ["Fill this in."], "max_iterations": ["Enter 1 or more."]}
    assert (page.status_code, draft(lab)) == (422, {"max_iterations": 0})
    client.post(f"{URL}/publish", {"version": 2})
    assert lab.owner.get(URL)["revision"] is None


def test_a_fault_in_a_closed_step_opens_it(lab, client):
    create(lab, WORKFLOW | {"steps": [MATCH, {"type": "action", "name": "log", "action": "gone"}]})
    page = client.get(f"{URL}/publish")
    assert list(page.context["form"].errors) == ["steps.1.action"]
    assert "steps.1.action" in fields_of(page.text)
    assert "steps.0.name" not in fields_of(page.text)


def test_a_save_checks_a_step_that_was_changed_and_then_closed(lab, client):
    create(lab, {"steps": [{"type": "agent", "name": name, "objective": "Look."} for name in "abc"]})
    typed = opened(client, f"{URL}?step=0") | {"steps.0.max_iterations": "many", "_open": "1", "_change": ""}
    page = client.post(URL, fields_of(client.post(URL, typed).text) | {"_base": typed["_base"]})
    assert list(page.context["form"].errors) == ["steps.0.max_iterations"]
    assert "steps.2.name" not in page.context["form"].fields


def test_the_forecast_details_the_open_agent(lab, client):
    create(lab, {"steps": [{"type": "agent", "name": name, "objective": "Look."} for name in ("one", "two")]})
    panel = client.post(f"{URL}/forecast", opened(client, f"{URL}?step=1")).text
    assert ("one: first prompt" in panel, "two: first prompt" in panel) == (False, True)


def test_empty_fields_show_what_they_inherit(lab, client):
    create(lab, {})
    form = client.get(URL).context["form"]
    assert 'placeholder="5.00"' in str(form["llm_budget.max_cost_usd"])
    assert 'placeholder="0.15"' in str(form["llm_budget.input_cost_per_million"])


def test_renaming_carries_references_along(lab, client):
    create(lab, WORKFLOW)
    renames = {"steps.0.name": "march", "inputs.0.name": "statement", "steps.0.sources.0~name": "hsbc"}
    client.post(URL, opened(client, f"{URL}?step=0") | renames)
    match, approval = draft(lab)["steps"]
    assert approval["question"] == "Accept @march.exception_count from me@rec.com?"
    assert list(match["sources"].items()) == [("hsbc", "@input.statement"), ("book", "@input.book")]
    assert match["fields"] == {"ref": {"hsbc": "Reference"}}
    assert match["passes"][0]["compare"][0]["sources"] == ["book", "hsbc"]


def test_sources_and_steps_are_reordered(lab, client):
    create(lab, WORKFLOW)
    fields = opened(client, f"{URL}?step=0")
    for change in ("up 1 steps.0.sources", "down 0 steps"):
        fields = {"_base": fields["_base"]} | fields_of(client.post(URL, fields | {"_change": change}).text)
    assert client.post(URL, fields).url == f"{URL}?step=1"
    assert list(draft(lab)["steps"][1]["sources"]) == ["book", "bank"]


def test_two_people_lose_nothing(lab, client, signed_in, admin):
    create(lab, {"objective": "Check."})
    mine, theirs = opened(client), opened(signed_in(admin))
    signed_in(admin).post(URL, theirs | {"objective": "Check twice.", "llm_budget.max_llm_calls": "9"})
    page = client.post(URL, mine | {"objective": "Check well.", "llm_budget.max_cost_usd": "0.25"})
    (clash,) = page.context["clashes"]
    assert (page.status_code, clash["label"], clash["mine"], clash["theirs"]) == (
        409,
        "Objective",
        "Check well.",
        "Check twice.",
    )
    client.post(URL, fields_of(page.text, "editor") | {f"clash:{clash['id']}": "theirs"})
    assert draft(lab) == {"objective": "Check twice.", "llm_budget": {"max_cost_usd": 0.25, "max_llm_calls": 9}}


def test_the_api_merges_from_a_base(lab):
    base = {"objective": "Check."}
    create(lab, base)
    lab.owner.patch(URL, {"content": base | {"max_iterations": 5}})
    assert lab.owner.patch(URL, {"base": base, "content": {"objective": "New."}})["content"] == {
        "objective": "New.",
        "max_iterations": 5,
    }
    assert (
        "content.objective"
        in lab.owner.patch(URL, {"name": "X", "base": base, "content": {"objective": "Other."}}, 409)["detail"]
    )
    assert lab.owner.get(URL)["name"] == "Payments"


def test_settings_leave_the_content_alone(lab, client):
    create(lab, {"objective": "Check."})
    fields = fields_of(client.get(f"{URL}/settings").text)
    lab.owner.patch(URL, {"content": {"objective": "New."}, "description": "Weekly"})
    assert client.post(f"{URL}/settings", fields | {"name": ""}).status_code == 422
    client.post(f"{URL}/settings", fields | {"name": "Weekly payments"})
    case = lab.owner.get(URL)
    assert (case["content"], case["description"], case["name"]) == ({"objective": "New."}, "Weekly", "Weekly payments")


def test_only_an_admin_changes_the_monthly_cap(lab, client, api, admin):
    create(lab, {"objective": "Check."})
    api(admin).patch(URL, {"monthly_cost_usd": "12.5"})
    lab.owner.patch(URL, {"monthly_cost_usd": None, "name": "Uncapped"}, 403)
    lab.owner.post("/cases", {"slug": "other", "name": "Other", "monthly_cost_usd": 1}, 403)
    lab.owner.patch(URL, {"monthly_cost_usd": "12.50", "description": "Weekly"})
    client.post(f"{URL}/settings", fields_of(client.get(f"{URL}/settings").text) | {"monthly_cost_usd": "99"})
    [case] = lab.owner.get("/cases")["items"]
    assert (case["name"], case["description"], float(case["monthly_cost_usd"])) == ("Payments", "Weekly", 12.5)


def test_only_the_draft_that_was_shown_is_published(lab, client):
    create(lab, {"objective": "Check."})
    fields = fields_of(client.get(f"{URL}/publish").text)
    lab.owner.patch(URL, {"content": {"objective": "Pay everyone."}})
    page = client.post(f"{URL}/publish", fields)
    assert (page.status_code, lab.owner.get(URL)["revision"]) == (422, None)
    for _ in range(2):
        client.post(f"{URL}/publish", fields_of(page.text))
    assert lab.owner.get(URL)["revision"] == 1


def test_a_diff_names_what_changed_and_follows_a_step_that_moved(lab):
    lab.publish("pay", WORKFLOW)
    loose = MATCH | {
        "passes": [
            {"match_on": ["ref"], "compare": [{"field": "amount", "tolerance": 0.05, "sources": ["book", "bank"]}]}
        ]
    }
    first = {"type": "approval", "name": "go", "question": "Start?"}
    lab.owner.patch(URL, {"content": WORKFLOW | {"steps": [first, loose, WORKFLOW["steps"][1]]}})
    assert [
        (each["section"], each["label"], each["before"], each["after"])
        for each in lab.owner.get(f"{URL}/diff")["items"]
    ] == [
        ("General", "Steps › In this order", "rec → ok", "go → rec → ok"),
        ("Step “go”", "Kind", None, "Approval"),
        ("Step “go”", "What the reviewer is asked to approve", None, "Start?"),
        ("Step “rec”", "Pass 1 › Check 1 › May differ by", None, "0.05"),
    ]


def test_a_revision_is_restored_as_the_draft(lab, client):
    lab.publish("pay", {"objective": "One."})
    lab.owner.post(f"{URL}/publish", {"content": {"objective": "Two."}, "note": "Better"})
    assert "Better" in client.get(f"{URL}/history").text
    assert "One.</del>" in client.get(f"{URL}/history/2").text
    client.post(f"{URL}/history/1/restore", {"version": 1})
    assert draft(lab) == {"objective": "Two."}
    case = lab.owner.post(f"{URL}/revisions/1/restore")
    assert (case["content"], case["revision"], case["has_changes"]) == ({"objective": "One."}, 2, True)
    lab.owner.get(f"{URL}/revisions/{10**30}", 404)


def test_a_case_is_copied_exported_imported_and_archived(lab, client, api, outsider):
    lab.publish("pay", WORKFLOW)
    assert client.post(f"{URL}/duplicate").url == "/cases/pay-copy"
    assert lab.owner.post(f"{URL}/duplicate")["slug"] == "pay-copy-2"
    file = client.get(f"{URL}/export").content
    assert json.loads(file) == lab.owner.get(f"{URL}/export")
    assert (
        client.post("/cases/_import", {"file": SimpleUploadedFile("a.json", b"\xef\xbb\xbf" + file)}).url
        == "/cases/pay-2"
    )
    api(outsider).get(f"{URL}/export", 404)
    assert json.dumps(api(outsider).post("/cases/_import", json.loads(file))["content"]) == json.dumps(WORKFLOW)
    lab.owner.patch(URL, {"archived": True})
    assert [case.slug for case in client.get("/cases?show=archived").context["page"]] == ["pay"]
    lab.owner.post("/runs", {"case": "pay"}, 422)


@pytest.mark.parametrize("text", [b"a,b", b"[]", b"\xff", b'{"objective": "x"}', b"[" * 5000])
def test_another_kind_of_file_is_not_imported(client, text):
    page = client.post("/cases/_import", {"file": SimpleUploadedFile("a.json", text)})
    assert "not an exported case" in page.context["form"].errors["file"][0]


def test_a_reviewer_reads_but_cannot_edit(lab, signed_in, reviewer):
    lab.publish("pay", {"objective": "<script>Check</script>"})
    assert "&lt;script&gt;Check" in signed_in(reviewer).get(URL).text
    assert signed_in(reviewer).post(URL, {"objective": "x"}).status_code == 403


def test_the_match_rate_follows_the_rules_and_rules_are_suggested(lab, client):
    bank = lab.upload("Reference,amount\nINV-101,1.00\nINV-102,2.00\nINV-103,3.04\n", "bank.csv")
    book = lab.upload("ref,amount\nINV-101,1.00\nINV-102,2.00\nINV-103,3.00\n", "book.csv")
    samples = {"bank": f"doc:{bank}", "book": f"doc:{book}"}
    assert lab.owner.post("/match-rate", {"step": MATCH, "samples": samples})["rate"] == 4 / 6
    assert "sample" in lab.owner.post("/match-rate", {"step": MATCH}, 422)["detail"][0]["msg"]
    create(lab, WORKFLOW)
    fields = opened(client, f"{URL}?step=0") | {f"sample:{name}": held for name, held in samples.items()}
    assert "100%" in client.post(f"{URL}/match-rate", fields | {"steps.0.passes.0.compare.0.tolerance": "0.04"}).text
    proposed = client.post(URL, fields | {"_change": "", "_propose": "", "steps.0.passes.0.match_on.0": ""})
    step = proposed.context["form"].value["steps"][0]
    assert step["sources"] == MATCH["sources"]
    assert lab.owner.post("/match-rate", {"step": step, "samples": samples})["matched_groups"] >= 2
