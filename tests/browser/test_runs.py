from playwright.sync_api import expect

from tests.lab import tools
from tests.model_server import call, complete, error

MARKUP = '"><img src=x id=planted><b id=planted>{{ 7|add:7 }}</b></pre></textarea>'
ASK = call("__pause_for_human__", question="Two invoices share the number INV-204. Which one stands?")


def test_a_run_is_watched_to_its_end_without_disturbing_what_is_typed(lab, page_of, admin, accessible):
    lab.findings()
    page = page_of(admin)
    write = call("log_finding", rows=[{"ref": "INV-204", "amount": 1250.5}])
    answer = complete("**One duplicate** was logged: INV-204, for 1,250.50.", confidence=0.9)
    lab.model.script(write.using(text="The same number and amount appear twice."), error(500), ASK, answer)
    run_id = lab.launch(objective="Check March's payments for duplicates.", tools=tools("log_finding"))
    page.goto(f"/runs/{run_id}")
    expect(page.get_by_text("Waiting for a worker.")).to_be_visible()
    lab.settle(run_id)
    page.locator("#step-1 summary").click()
    page.get_by_role("button", name="Resume with instructions").click()
    page.keyboard.type("Keep the earlier one.")
    with page.expect_response("**/updates?*"):
        pass
    expect(page.locator("#step-1 details")).to_have_attribute("open", "")
    page.get_by_role("button", name="Resume the run").click()
    expect(page.get_by_text("It is under way.")).to_be_visible()
    lab.settle(run_id)
    expect(page.locator(".opinion strong")).to_have_text("One duplicate")
    expect(page.locator(".steps > li")).to_have_count(4)
    assert "Keep the earlier one." in lab.sent()
    accessible(page, "run-completed")
    page.get_by_role("link", name="What the model saw").last.click()
    accessible(page, "run-prompt")

    stopped = lab.run(write, objective="Log the rest.", tools=tools("log_finding"), max_iterations=1, trial=True)
    page.goto("/runs")
    accessible(page, "runs")
    page.keyboard.type("/rest\n")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.locator("a.row-link").click()
    page.get_by_role("button", name="Continue from here").click()
    expect(page.get_by_role("link", name=stopped["id"])).to_be_visible()
    page.get_by_role("button", name="Cancel the run").click()
    lab.model.script(ASK)
    lab.drain()
    expect(page.get_by_text("It is waiting for a person")).to_be_visible()
    page.get_by_role("dialog").get_by_role("button", name="Cancel the run").click()
    expect(page.get_by_text("Cancelled by admin@acme.example.")).to_be_visible()


def test_what_models_and_files_say_stays_text(lab, page_of, admin):
    lab.findings(requires_approval=True, description=MARKUP)
    quoted = '"' + MARKUP.replace('"', '""') + '"'
    document = lab.upload(f"ref,{quoted}\n{quoted},1\n", "<b id=planted>.csv")
    other = lab.upload(f"ref,{quoted}\nB,1\n", "other.csv")
    rules = {"sources": {"a": f"doc:{document}", "b": f"doc:{other}"}, "passes": [{"match_on": [MARKUP]}]}
    replies = [
        call("read_document", document=f"doc:{document}"),
        call("matcher", **rules, exclude=[{"field": "ref", "value": MARKUP, "reason": MARKUP}]),
        call(MARKUP, **{MARKUP: [{MARKUP: MARKUP}]}),
        call("__pause_for_human__", question=MARKUP, options=[MARKUP]),
        call("log_finding", rows=[{"ref": MARKUP}]),
        complete(f"{MARKUP} [a](javascript:void) ![b](/x.png)", summary=MARKUP),
    ]
    run = lab.run(
        *(reply.using(text=MARKUP) for reply in replies),
        objective=f"{MARKUP} {document} {other} @input.note",
        inputs={"note": MARKUP},
        tools=tools("read_document", "matcher", "log_finding"),
    )
    page, path = page_of(admin), f"/runs/{run['id']}"

    def check(*paths):
        for each in paths:
            assert page.goto(each).ok
            assert page.locator("#planted, main img, a[href^=javascript]").count() == 0, each
            assert "{{ 7|add:7 }}" in page.content(), each

    question = f"/reviews/{lab.reviews(run)[0]['id']}"
    lab.owner.post(f"{question}/comments", {"text": MARKUP})
    check("/", "/runs", "/inbox", path, f"{question}?back={run['id']}", question)
    page.get_by_role("group", name="Offered answers").get_by_role("button").click()
    expect(page.get_by_role("status").first).to_contain_text(MARKUP)
    approval = f"/reviews/{lab.reviews(lab.settle(run['id']))[0]['id']}"
    check(approval, f"{approval}/edit")
    page.get_by_label("Ref").fill(MARKUP * 2)
    page.get_by_role("button", name="Check the changes").click()
    expect(page.locator("ins")).to_have_text(MARKUP * 2)
    page.get_by_role("button", name="Write 1 row").click()
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    assert lab.settle(run["id"])["status"] == "completed"
    check(
        path, f"{path}/writes", f"{path}/steps/6/prompt", "/inbox?view=decided", question, f"/runs?parent={run['id']}"
    )
    check(*(f"{path}/steps/{number}" for number in range(1, 7)))
