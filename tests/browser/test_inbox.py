from playwright.sync_api import expect

from runs.models import Review
from tests.keyboard import tab_to
from tests.lab import tools
from tests.model_server import call, complete

ASK = call("__pause_for_human__", question="Northwind billed INV-204 twice. Hold the payment?", options=["Hold", "Pay"])
ROWS = [{"ref": "INV-204", "amount": 500}, {"ref": "INV-311", "amount": 82.4}]
FIELDS = [{"name": "amount", "type": "number", "label": "Agreed amount"}, {"name": "due", "type": "date"}]


def test_a_reviewer_empties_the_inbox_by_keyboard_alone(lab, page_of, reviewer, accessible):
    lab.findings(requires_approval=True)
    guarded = {"tools": tools("log_finding"), "objective": "Check March's payments for duplicates."}
    write = call("log_finding", rows=ROWS).using(text="Both were paid twice, four days apart.")
    note = call("__log_progress__", message="Still looking")
    runs = [
        lab.run(ASK, review_due={"hours": 4, "when_overdue": "reject"}),
        lab.run(note, write, **guarded),
        lab.run(write, **guarded),
        lab.run(steps=[{"type": "form", "name": "terms", "question": "What was agreed?", "fields": FIELDS}]),
        lab.run(note, note, note, on_stuck={"action": "escalate"}),
    ]
    page = page_of(reviewer)
    keys, question = page.keyboard, page.locator("#question")

    def settled():
        """Keys are ignored while anything loads."""
        page.wait_for_load_state()
        expect(page.locator(".htmx-request, .htmx-settling")).to_have_count(0)

    def opened(text):
        expect(question).to_contain_text(text)
        settled()

    page.goto("/inbox")
    expect(page.locator("#inbox-count")).to_have_text("5")
    keys.press("c")
    expect(page.locator("#queue .badge")).to_have_text("You")
    settled()
    keys.type("mjust asked Jo")
    keys.press("Control+Enter")
    expect(page.locator(".comment")).to_contain_text("just asked Jo")
    expect(page.locator("#comment")).to_have_value("")
    settled()
    keys.press("Escape")
    keys.press("j")
    opened("Approve log_finding")
    accessible(page, "inbox-approval")
    keys.press("k")
    opened("Northwind")
    keys.type("1\n")

    opened("Approve log_finding")
    keys.press("e")
    tab_to(page, page.get_by_label("Amount").first)
    accessible(page, "inbox-edit")
    keys.type("50\n")
    expect(page.locator("ins")).to_have_text("50")
    settled()
    keys.type("a\n")

    opened("Approve log_finding")
    keys.type("nAlready logged.")
    keys.press("Escape")
    keys.type("r\n")

    opened("What was agreed?")
    tab_to(page, page.get_by_label("Agreed amount"))
    keys.type("12.50\n")
    expect(page.locator(".error-summary")).to_be_focused()
    accessible(page, "inbox-form")
    tab_to(page, page.get_by_label("Due"))
    keys.type("03032027\n")

    opened("The agent repeated")
    keys.type("nLook in April instead.")
    keys.press("Control+Enter")
    expect(page.get_by_text("Nothing is waiting")).to_be_visible()

    lab.model.respond_with(lambda request: complete())
    assert [lab.settle(run["id"])["status"] for run in runs] == ["completed"] * 5
    assert [(row["ref"], float(row["amount"])) for row in lab.rows()] == [("INV-204", 50), ("INV-311", 82.4)]
    decided = list(Review.objects.order_by("decided").values())
    assert [each["text"] for each in decided] == ["Hold", "", "Already logged.", "", "Look in April instead."]
    assert decided[3]["decided_arguments"] == {"amount": "12.50", "due": "2027-03-03"}
    page.goto(f"/reviews/{decided[1]['id']}?view=decided")
    accessible(page, "inbox-decided")
