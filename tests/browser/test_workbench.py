import re

from playwright.sync_api import expect

from runs.models import Match, Opinion
from studio.catalog.installing import run_sample

TRAP = "<img src=x onerror=alert(1)> looks like a second booking."


def test_a_newcomer_goes_from_the_catalog_to_a_signed_month_by_keyboard(page_of, admin, drain, accessible):
    page = page_of(admin)
    page.goto("/")
    page.get_by_role("link", name="Open the catalog").click()
    accessible(page)
    page.get_by_role("button", name="Run the March sample").click()
    page.wait_for_url(re.compile("/runs/"))
    drain()
    page.reload()
    page.get_by_role("link", name="Open the workbench").first.click()

    def press(key, then):
        page.wait_for_load_state()
        with page.expect_navigation():
            page.keyboard.press(key)
        expect(page.get_by_role("main")).to_contain_text(then)

    press("c", "Write a note")
    page.keyboard.press("n")
    page.keyboard.type("Cheque not presented, as at 31 March")
    page.keyboard.press("Escape")
    press("c", "5 exceptions are undecided")
    page.get_by_role("link", name="CARD PAYMENT").click()
    accessible(page, "tie")
    press("1", "3 exceptions are undecided")
    press("s", "If you sign off now, their rows stay open items")
    expect(page.get_by_text("They agree")).to_be_visible()
    accessible(page, "proof")
    page.get_by_role("button", name="Sign off with 4 open items").press("Enter")
    expect(page.get_by_text("This was a self-approval")).to_be_visible()
    drain()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the workbook").click()
    assert download.value.suggested_filename == "bank_reconciliation-2026-03-31.xlsx"
    page.get_by_role("link", name="Exceptions").click()
    expect(page.get_by_role("button", name="Reject")).to_have_count(0)


def test_a_reviewer_decides_in_bulk_and_unmatches_a_group(page_of, owner, reviewer, drain, accessible):
    run = run_sample(owner, "three-way-match")
    drain()
    page, match = page_of(reviewer), Match.objects.get()
    page.goto(f"/runs/{run.pk}/matches/three_way?reason=mismatch")
    first = page.locator("[name=ticked]").first.get_attribute("value")
    Opinion.objects.create(match=match, run=run, exception_id=first, decision="reject", reason=TRAP, confidence=0.9)
    page.reload()
    expect(page.get_by_label("The model’s opinion")).to_contain_text(TRAP)
    expect(page.get_by_label("Source rows side by side").locator("mark").first).to_be_visible()
    accessible(page, "mismatch")

    page.get_by_label("invoices line 897").uncheck()
    page.get_by_label("Reason or note").fill("The first invoice is right")
    page.get_by_role("button", name="Match ticked rows").click()
    expect(page.get_by_role("button", name="Unmatch")).to_be_visible()
    page.wait_for_load_state()

    page.keyboard.press("x")
    with page.expect_navigation():
        page.keyboard.press("j")
    page.keyboard.press("x")
    expect(page.get_by_text("2 ticked")).to_be_visible()
    page.keyboard.press("Shift+R")
    expect(page.get_by_role("heading", name="Reject 2 exceptions")).to_be_visible()
    accessible(page, "bulk")
    page.get_by_role("button", name="Reject 2 exceptions").click()
    expect(page.get_by_role("heading", name="56 exceptions")).to_be_visible()

    page.get_by_role("link", name="Matched by rules").click()
    accessible(page, "groups")
    page.get_by_role("button", name="Unmatch").first.click()
    expect(page.get_by_text("a person reopened them")).to_be_visible()
    page.get_by_role("button", name="Match ticked rows").click()
    page.get_by_role("link", name="Decisions").click()
    expect(page.get_by_role("row")).to_have_count(6)
    accessible(page, "decisions")
