import json
import re

from playwright.sync_api import expect

from tests.desk import Desk
from tests.lab import tools
from tests.model_server import call

BANK = "Ref,Amount,Memo\nINV-101,120.00,Rent\nINV-102,75.50,Paper\nINV-103,310.00,Freight\nINV-104,18.25,Post"
LEDGER = "Invoice,Booked\nINV-104,18.25\nINV-101,120.00\nINV-102,75.50\nINV-103,301.00"
FILES = {"bank.csv": BANK, "ledger.csv": LEDGER}


def obedient(body):
    """A model that accepts every difference unless its objective says otherwise."""
    prompt = json.dumps(body["messages"])
    verdict = "reject" if "Reject swapped digits" in prompt else "accept"
    ids = dict.fromkeys(re.findall(r"ex_[0-9a-f]{12}", prompt))
    return call("__complete__", opinions=[{"id": id, "decision": verdict, "confidence": 0.9} for id in ids])


def test_a_correction_becomes_an_example_that_catches_a_broken_draft(page_of, lab, owner, drain, accessible):
    lab.model.respond_with(obedient)
    page = page_of(owner)
    page.goto("/cases")
    page.get_by_role("link", name="Start from files").click()
    accessible(page)
    files = [{"name": name, "mimeType": "text/csv", "buffer": text.encode()} for name, text in FILES.items()]
    page.get_by_label("Upload two or more files").set_input_files(files)
    page.get_by_label("Name (optional)").fill("Bank")
    page.get_by_role("button", name="Propose a case").click()
    expect(page.get_by_text("These rules match 75% of the rows, and leave 1 exception.")).to_be_visible()
    lab.owner.post("/cases/bank/publish")

    desk = Desk(lab, lab.run(case="bank", inputs=lab.org.cases.get().samples), "match")
    desk.decide("reject", desk.worth("9.00"))
    page.goto(f"/runs/{desk.sign_off()['id']}")
    expect(page.get_by_text("Reviewers corrected the model once")).to_be_visible()
    page.get_by_role("button", name="Keep as example").click()
    expect(page.get_by_label("The model must say")).to_have_value("reject")
    accessible(page, "example")
    page.get_by_label("Name of this example").fill("Swapped digits")
    page.get_by_label("Most it may cost").fill("0.05")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Require a passing rehearsal to publish").click()
    accessible(page, "examples")

    def rehearse_with(objective):
        page.goto("/cases/bank?step=1")
        page.get_by_role("textbox", name="Objective").fill(objective)
        page.get_by_role("button", name="Save draft").click()
        expect(page.get_by_text("Draft saved.")).to_be_visible()
        page.get_by_role("link", name="Examples").click()
        page.get_by_role("button", name="Rehearse", exact=True).click()
        expect(page.get_by_text("Finished 0 of 2 runs")).to_be_visible()
        drain()

    rehearse_with("Judge each difference. Reject swapped digits.")
    expect(page.get_by_text("Fixed", exact=True)).to_be_visible()
    page.get_by_role("link", name="Review and publish").click()
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("Published as revision 2")).to_be_visible()

    rehearse_with("Judge each difference.")
    expect(page.get_by_text("The draft regresses on 1 of 1 example")).to_be_visible()
    expect(page.get_by_text("the model said accept, not reject")).to_be_visible()
    accessible(page, "rehearsal")
    page.goto("/cases/bank/publish")
    page.get_by_role("button", name="Publish").click()
    expect(page.get_by_text("needs a passing rehearsal")).to_be_visible()
    assert lab.owner.get("/cases/bank")["revision"] == 2


def test_a_newcomer_with_no_connection_plays_the_model(page_of, lab, owner, drain, accessible):
    lab.org.connections.all().delete()
    lab.findings(requires_approval=False)
    content = {"objective": "Log what is odd in @input.bank.", "tools": tools("read_document", "log_finding")}
    content["inputs"] = [{"name": "bank", "type": "document"}]
    lab.owner.post("/cases", {"slug": "odd", "name": "Odd payments", "content": content})
    document = lab.upload(BANK, "bank.csv")
    page = page_of(owner)

    def go(button, then):
        page.get_by_role("button", name=button, exact=True).click()
        expect(page.get_by_text("The next turn appears here")).to_be_visible()
        drain()
        expect(page.get_by_role("main")).to_contain_text(then)

    page.goto("/cases/odd")
    page.get_by_role("button", name="Step through").click()
    page.get_by_label("Bank", exact=True).select_option(f"doc:{document}")
    go("Start", "Log what is odd")
    page.get_by_label("Document", exact=True).select_option(f"doc:{document}")
    go("Take this action", "Freight")
    page.get_by_role("link", name="log_finding").click()
    page.get_by_label("Ref", exact=True).fill("INV-103")
    page.get_by_label("Amount").fill("lots")
    page.get_by_role("button", name="Take this action").click()
    expect(page.get_by_text("Enter a number").first).to_be_visible()
    accessible(page, "turn")
    page.get_by_label("Amount").fill("310.00")
    go("Take this action", "Not made, in a trial: Write 1 row in findings")
    page.get_by_role("link", name="Complete").click()
    page.get_by_label("Answer").fill("Freight looks high.")
    go("Take this action", "The agent gave its answer")
    assert (lab.rows(), lab.model.requests) == ([], [])
