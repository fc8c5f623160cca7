import re

import pytest
from playwright.sync_api import expect

from tests.keyboard import tab_to

BANK = "Reference,Amount,Date\nR1,100.00,2026-03-02\nR2,50.04,2026-03-03\nR3,20.00,2026-03-09\nR9,15.00,2026-03-31\n"
LEDGER = "ref,Amount,Date\nR1,100.00,2026-03-01\nR2,50.00,2026-03-03\nR3,20.00,2026-03-08\n"


@pytest.fixture
def page(transactional_db, page_of, owner):
    return page_of(owner)


def settled(page):
    page.wait_for_function("() => !document.querySelector('[data-schema-form][aria-busy]')")
    return page


def press(page, name):
    with page.expect_response(lambda response: "_change" in (response.request.post_data or "")):
        page.get_by_role("button", name=name).last.click()
    settled(page)


def choose(page, field, **option):
    page.get_by_label(field, exact=True).last.select_option(**option)
    page.wait_for_timeout(30)
    settled(page)


def add_step(page, kind):
    page.get_by_text("Add a step").click()
    press(page, re.compile(f"^{kind} "))


def test_an_accountant_builds_publishes_and_launches_a_reconciliation(page, lab, accessible):
    bank, ledger = lab.upload(BANK, "bank.csv"), lab.upload(LEDGER, "ledger.csv")
    lab.findings()
    page.goto("/cases")
    page.get_by_role("link", name="New case").click()
    page.get_by_label("Name").fill("Bank reconciliation")
    page.get_by_role("button", name="Create case").click()
    for name in ("statement", "ledger"):
        press(page, "Add input")
        choose(page, "Kind", label="Document")
        page.get_by_label("Name", exact=True).last.fill(name)
    add_step(page, "Match")
    expect(page.locator("#match-rate")).to_contain_text("Passes")
    choose(page, "Sample for statement", value=f"doc:{bank}")
    choose(page, "Sample for ledger", value=f"doc:{ledger}")
    press(page, "Add field")
    page.keyboard.type("ref")
    page.keyboard.press("Tab")
    choose(page, "statement", label="Reference")
    press(page, "Add key")
    choose(page, "Key 1", label="ref")
    press(page, "Add check")
    choose(page, "Field", label="Amount")
    expect(page.locator("#match-rate")).to_contain_text("57.1%")
    page.get_by_label("May differ by", exact=True).fill("0.05")
    expect(page.locator("#match-rate")).to_contain_text("85.7%")
    accessible(page, "match-step")

    add_step(page, "Agent")
    choose(page, "Judge the exceptions of", label="match")
    page.get_by_role("button", name="Review and publish").click()
    page.get_by_role("link", name="Objective: Fill this in.").click()
    page.keyboard.type("Accept bank fees under 20.00.")
    add_step(page, "Resolve")
    add_step(page, "Tool")
    choose(page, "Tool", label="log_finding")
    page.get_by_label("Amount").fill("@match.exception_count")
    expect(page.locator(".outline")).to_contain_text("action")
    page.get_by_role("button", name="Review and publish").click()
    page.get_by_role("button", name="Publish", exact=True).click()
    steps = lab.owner.get("/cases/bank-reconciliation/revisions/1")["content"]["steps"]
    assert steps[0]["passes"] == [{"match_on": ["ref"], "compare": [{"field": "Amount", "tolerance": "0.05"}]}]
    assert steps[3]["arguments"] == {"rows": [{"amount": "@match.exception_count"}]}

    page.get_by_role("link", name="Launch").click()
    accessible(page, "launch")
    page.get_by_label("Or upload Statement").set_input_files(
        {"name": "april.csv", "mimeType": "text/csv", "buffer": BANK.encode()}
    )
    page.get_by_label("Ledger", exact=True).select_option(f"doc:{ledger}")
    page.get_by_role("button", name="Launch").dblclick()
    page.wait_for_url("**/runs/*")
    assert lab.org.runs.count() == 1


def test_an_agent_is_written_and_published_by_keyboard_alone(page, lab, accessible):
    lab.findings()
    lab.owner.post("/cases", {"slug": "duplicates", "name": "Duplicate payments"})
    page.goto("/cases/duplicates")
    tab_to(page, page.get_by_label("Objective", exact=True))
    page.keyboard.type("Find duplicate payments in @input.file.")
    tab_to(page, page.get_by_role("button", name="Add input"))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    page.keyboard.type("file")
    page.keyboard.press("Tab")
    page.keyboard.type("Doc")
    tab_to(page, page.get_by_label("Most steps"))
    page.keyboard.type("200")
    expect(page.locator("#forecast")).to_contain_text("could fill the window")
    accessible(page, "agent")
    for fix in ("Add read_document", "Shorten the oldest steps"):
        tab_to(page, page.get_by_role("button", name=fix))
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name=fix)).to_have_count(0)
    tab_to(page, page.get_by_role("button", name="Review and publish"))
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_role("button", name="Publish", exact=True))
    page.keyboard.press("Enter")
    expect(page.get_by_text("Published as revision 1")).to_be_visible()
    assert lab.owner.get("/cases/duplicates")["content"] == {
        "objective": "Find duplicate payments in @input.file.",
        "inputs": [{"name": "file", "type": "document"}],
        "tools": [{"type": "action", "name": "read_document"}],
        "max_iterations": 200,
        "context_window_strategy": "token_aware",
    }
