"""Pages that no day's usual work passes through."""

import errno
from datetime import timedelta
from unittest import mock

import pytest
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value, yield_hotp_counters_from_time
from django.utils import timezone
from playwright.sync_api import expect

from runs.models import Review
from tests.lab import tools
from tests.model_server import call, complete


def test_setting_up_an_authenticator_app(page_of, owner, accessible):
    owner.user.set_password("a long enough one")
    owner.user.save()
    page = page_of(owner)
    page.goto("/accounts/2fa/")
    accessible(page, "two-factor-off")
    page.get_by_role("link", name="Activate").click()
    page.get_by_label("Password").fill("a long enough one")
    accessible(page, "confirm-access")
    page.keyboard.press("Enter")
    secret = page.locator("#authenticator_secret").inner_text()
    accessible(page, "two-factor-set-up")
    code = format_hotp_value(hotp_value(secret, next(yield_hotp_counters_from_time())))
    page.locator("[name=code]").fill(code)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Recovery codes")).to_be_visible()
    accessible(page, "recovery-codes")
    page.goto("/accounts/2fa/")
    accessible(page, "two-factor-on")


@pytest.mark.parametrize(("error", "status"), [(RuntimeError(), 500), (OSError(errno.ENOSPC, "Full"), 503)])
def test_a_failure_leads_back_home(page_of, owner, accessible, console_errors, error, status):
    page = page_of(owner)
    with mock.patch("runs.pages.run_list.find_runs", side_effect=error):
        assert page.goto("/runs").status == status
    accessible(page, f"failure-{status}")
    assert [str(status) in each for each in console_errors] == [True]
    console_errors.clear()
    page.get_by_role("link", name="Go to the home page").click()
    expect(page).to_have_url("/")


def test_an_overdue_review_says_so(lab, page_of, reviewer, accessible):
    question = call("__pause_for_human__", question="Northwind billed INV-204 twice. Hold the payment?")
    run = lab.run(question, review_due={"hours": 4})
    passed = timezone.now() - timedelta(hours=3)
    Review.objects.update(created=passed - timedelta(hours=4), deadline=passed, due_at=passed)
    lab.drain()
    page = page_of(reviewer)
    for name, path in {"overdue-review": "/inbox", "overdue-run": f"/runs/{run['id']}"}.items():
        page.goto(path)
        expect(page.locator("main .badge", has_text="Overdue").first).to_be_visible()
        accessible(page, name)


def test_a_continued_run_and_its_continuation_lead_to_each_other(lab, page_of, owner, accessible):
    lab.findings()
    stopped = lab.run(call("log_finding", rows=[{"ref": "INV-204"}]), tools=tools("log_finding"), max_iterations=1)
    lab.model.script(complete("One payment was made twice."))
    continued = lab.settle(lab.owner.post(f"/runs/{stopped['id']}/continue")["id"])
    page = page_of(owner)
    page.goto(f"/runs/{stopped['id']}")
    accessible(page, "run-continued")
    page.get_by_role("button", name="Continue again").click()
    expect(page.get_by_role("dialog")).to_contain_text("may repeat its writes")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Open its continuation").click()
    expect(page).to_have_url(f"/runs/{continued['id']}")
    accessible(page, "run-continuing")
    page.get_by_role("link", name=stopped["id"]).click()
    expect(page).to_have_url(f"/runs/{stopped['id']}")
