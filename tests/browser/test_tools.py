from playwright.sync_api import expect

from tests.mcp_server import HelpDesk
from tests.outside_server import Answer

KEY = "erp-key-0123456789"


def test_an_admin_stores_a_secret_builds_a_tool_and_tries_it(page_of, admin, outside, accessible):
    page = page_of(admin)
    page.goto("/secrets")
    page.get_by_role("link", name="Add a secret").click()
    page.get_by_label("Name").fill("erp")
    page.get_by_label("Value").fill(KEY)
    page.get_by_label("Hosts").fill(outside.url)
    page.get_by_role("button", name="Save secret").click()
    expect(page.get_by_role("row", name="erp")).to_contain_text(outside.host)

    page.goto("/tools")
    page.get_by_role("link", name="New tool").click()
    page.get_by_role("link", name="Call a web address").click()
    page.get_by_label("Name", exact=True).fill("hold_invoice")
    page.get_by_label("Method").select_option("POST")
    page.get_by_label("Address").fill(outside.url + "/invoices/{number}/hold")
    page.get_by_role("button", name="Add parameter").click()
    parameter = page.get_by_role("group", name="Parameter 1", exact=True)
    parameter.get_by_label("Name", exact=True).fill("amount")
    parameter.get_by_label("Kind", exact=True).select_option("number")
    page.get_by_role("button", name="Add header").click()
    header = page.get_by_role("group", name="Header 1", exact=True)
    header.get_by_label("Name", exact=True).fill("Authorization")
    header.get_by_label("Text").fill("Bearer")
    header.get_by_label("Secret").select_option("erp")
    accessible(page, "tool-form")
    page.get_by_role("button", name="Save tool").click()

    outside.script(lambda request: Answer({"held": True, "by": request.headers["Authorization"]}))
    page.get_by_label("Number").fill("A/7")
    page.get_by_label("Amount").fill("12.50")
    page.get_by_role("button", name="Try it").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing has been sent yet")
    assert outside.requests == []
    page.get_by_role("button", name="Send it").click()
    expect(page.get_by_label("The answer")).to_contain_text("by: Bearer [secret]")
    accessible(page, "tool-tried")
    [sent] = outside.requests
    assert (sent.path, sent.body) == ("/invoices/A%2F7/hold", b'{"amount":12.50}')
    assert sent.headers["Authorization"] == f"Bearer {KEY}"
    page.goto("/secrets")
    accessible(page, "secrets")


def test_an_admin_adds_an_mcp_server_and_picks_a_tool(page_of, admin, settings, accessible):
    with HelpDesk() as desk:
        settings.ALLOWED_PRIVATE_HOSTS = [desk.host]
        page = page_of(admin)
        page.goto("/tools/-/new?kind=mcp")
        page.get_by_role("link", name="Add a server").click()
        page.get_by_label("Name").fill("desk")
        page.get_by_label("Address").fill(desk.url)
        page.get_by_role("button", name="Connect and save").click()
        expect(page.locator(".list-item", has_text="refund")).to_contain_text("May change things", timeout=20_000)
        accessible(page, "server")
        page.get_by_role("link", name="Pick find_ticket").click()
        page.get_by_role("button", name="Save tool").click()
        page.get_by_label("Number").fill("7")
        page.get_by_role("button", name="Try it").click()
        expect(page.get_by_label("The answer")).to_contain_text("number: 7")
        page.goto("/tools")
        accessible(page, "tools")
