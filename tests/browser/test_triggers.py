from django.utils import timezone
from playwright.sync_api import expect

from documents.uploads import store
from runs.models import Tally, Trigger
from tests.desk import reconcile
from tests.model_server import complete


def test_an_owner_schedules_a_case_without_writing_cron(lab, owner, page_of, accessible):
    inputs = [{"name": "statement", "type": "document"}, {"name": "entity"}]
    lab.publish("bank", {"objective": "Check.", "inputs": inputs})
    store(lab.org, "march.csv", b"ref,amount\nA,1\n", tags=["bank"])
    page = page_of(owner)
    page.goto("/triggers")
    page.get_by_role("button", name="Add a trigger").click()
    page.get_by_role("link", name="bank").click()
    accessible(page)
    page.get_by_role("link", name="On a schedule").click()
    expect(page.get_by_label("Cron expression")).to_be_hidden()
    page.get_by_label("Repeat").select_option("monthly")
    page.get_by_label("On day").select_option("The last day")
    page.get_by_label("Time zone").select_option("Europe/London")
    page.get_by_label("Statement").select_option("The newest document tagged “bank”")
    page.get_by_role("button", name="Save trigger").click()
    expect(page.get_by_text("This is required.").first).to_be_visible()
    accessible(page)
    page.get_by_label("Entity").fill("UK")
    page.get_by_role("button", name="Save trigger").click()
    expect(page.get_by_text("At 07:00, on the last day of the month (Europe/London)")).to_be_visible()
    assert Trigger.objects.get().inputs == {"statement": "newest:bank", "entity": "UK"}
    page.get_by_role("button", name="Run now").click()
    expect(page.get_by_text("ran it by hand")).to_be_visible()
    lab.model.script(complete("Done"))
    lab.drain()
    expect(page.get_by_role("link", name="Open the run")).to_be_visible()
    accessible(page)
    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_label("On day")).to_have_value("L")
    page.goto("/cases/bank/triggers/new?kind=webhook")
    page.get_by_role("button", name="Save trigger").click()
    expect(page.locator("#secret")).to_contain_text("whsec_")
    page.goto("/triggers")
    accessible(page)


def test_an_admin_adds_a_webhook_and_caps_a_case(lab, admin, outside, page_of, accessible):
    page = page_of(admin)
    page.goto("/notifications")
    page.get_by_role("link", name="Add a webhook").click()
    page.get_by_label("Name").fill("Finance room")
    page.get_by_label("Address").fill(f"{outside.url}/room")
    page.get_by_role("button", name="Save webhook").click()
    page.get_by_role("button", name="Send a test").click()
    expect(page.get_by_text("A test message")).to_be_visible()
    lab.drain()
    expect(page.get_by_text("It answered 200.")).to_be_visible()
    accessible(page)
    lab.publish("bank", {"objective": "Check."})
    lab.run(complete("Done").using(usage=(6_000_000, 1)), case="bank")
    reconcile(lab, "ref,amount / A,1 / B,2", "ref,amount / A,1")
    Tally.objects.update(due_at=timezone.now())
    lab.drain()
    page.goto("/spend")
    page.get_by_role("link", name="Set a cap").click()
    page.get_by_label("Most this case may cost").fill("1")
    page.get_by_role("button", name="Save cap").click()
    expect(page.get_by_text("Near its cap")).to_be_visible()
    accessible(page)
