import re

from playwright.sync_api import expect

from studio.accounts.first_start import new_setup_path
from tests.keyboard import tab_to

PASSWORD = "a long enough one"


def fill(tab, button, **values):
    for label, value in values.items():
        tab.get_by_label(label.replace("_", " ")).first.fill(value)
    tab.get_by_role("button", name=button).click()


def test_an_admin_sets_up_an_organization_and_a_reviewer_joins(page, open_page, live_server, accessible):
    page.goto(new_setup_path())
    accessible(page)
    fill(page, "Create organization", Organization="Acme", Your_name="Admin", Email="a@acme.example", Password=PASSWORD)
    accessible(page)

    page.get_by_role("link", name="Defaults").click()
    fill(page, "Save defaults", in_a_month="1,500", Rules_for_every_agent="Never pay twice.")
    expect(page.get_by_role("alert")).to_contain_text("no separators")
    accessible(page)
    fill(page, "Save defaults", in_a_month="1500")
    expect(page.get_by_label("Rules for every agent")).to_have_value("Never pay twice.")
    expect(page.get_by_label("in a month")).to_have_value("1500.00")

    page.goto("/members/invite")
    page.get_by_label("Reviewer").check()
    fill(page, "Create invitation", Email="r@acme.example")
    newcomer = open_page(live_server.url)
    newcomer.goto(page.locator("#invitation-link").inner_text())
    fill(newcomer, "Create account and join", Your_name="Reviewer", Password=PASSWORD)
    expect(newcomer.get_by_role("link", name="Members")).to_have_count(0)
    newcomer.get_by_role("complementary").locator("summary").click()
    newcomer.get_by_role("button", name="Sign out").click()
    newcomer.wait_for_url("**/login/")
    accessible(newcomer)
    newcomer.get_by_label("Email").focus()
    for text, key in [("r@acme.example", "Tab"), (PASSWORD, "Enter")]:
        newcomer.keyboard.type(text)
        newcomer.keyboard.press(key)
    newcomer.wait_for_url(f"{live_server.url}/")

    page.goto("/members")
    accessible(page)
    page.get_by_role("cell", name="r@acme.example").click()
    page.get_by_role("button", name="Remove member").click()
    page.get_by_role("dialog").get_by_role("button", name="Remove member").click()
    expect(page.get_by_text("Reviewer is no longer a member.")).to_be_visible()

    page.get_by_role("link", name="Audit log").click()
    fill(page, "Filter", Search="r@acme removed")
    expect(page.get_by_role("row")).to_have_count(2)
    accessible(page)


def test_a_new_key_works_in_the_api_reference_which_loads_nothing_from_outside(page_of, owner, live_server, accessible):
    tab, asked = page_of(owner), []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto("/accounts/keys")
    fill(tab, "Create key", Name_of_the_key="Reference")
    key = tab.locator("#new-key").inner_text()
    accessible(tab)

    tab.goto("/api/v1/docs")
    expect(tab.locator(".opblock").first).to_be_visible()
    accessible(tab)
    tab.get_by_role("button", name="Authorize").click()
    tab.locator(".modal-ux input").fill(key)
    tab.get_by_role("button", name="Apply credentials").click()
    tab.locator(".btn-done").click()
    tab.locator("[data-path='/api/v1/me']").click()
    tab.get_by_role("button", name=re.compile("Try it out")).click()
    tab.get_by_role("button", name="Execute").click()
    expect(tab.locator(".live-responses-table")).to_contain_text(owner.user.email)
    assert [url for url in asked if not url.startswith(live_server.url)] == []


def test_an_admin_changes_a_cap_invites_someone_and_finds_both_in_the_log_by_keyboard(page_of, admin, accessible):
    page = page_of(admin)

    def enter(target, text=""):
        tab_to(page, target)
        with page.expect_navigation():
            page.keyboard.type(f"{text}\n")

    page.goto("/")
    enter(page.get_by_role("link", name="Defaults"))
    enter(page.get_by_label("Most all runs may cost in a month"), "250")
    enter(page.get_by_role("link", name="Members"))
    enter(page.get_by_role("link", name="Invite someone"))
    tab_to(page, page.get_by_label("Email"))
    page.keyboard.type("clerk@acme.example")
    tab_to(page, page.get_by_role("radio").first)
    page.keyboard.press("Space")
    enter(page.get_by_role("button", name="Create invitation"))
    enter(page.get_by_role("link", name="Audit log"))
    expect(page.get_by_role("row", name="Invitation created clerk@acme.example")).to_be_visible()
    enter(page.get_by_label("Search"), "monthly 250")
    tab_to(page, page.get_by_text("Show", exact=True))
    page.keyboard.press("Enter")
    expect(page.get_by_role("definition").filter(has_text="250")).to_be_visible()
    accessible(page, "audit-details")
