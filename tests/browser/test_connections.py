from playwright.sync_api import expect

from tests.model_server import call, error


def test_an_admin_tests_saves_and_deletes_a_local_connection(page_of, admin, org, model_server, accessible):
    model_server.script(error(401), call("report", ready=True))
    page = page_of(admin)
    page.goto("/connections")
    page.get_by_role("link", name="Add a connection").click()
    page.get_by_label("Name", exact=True).fill("local")
    page.get_by_label("Model", exact=True).fill("openai/gpt-4o-mini")
    expect(page.get_by_text("Listed with a window of 128,000 tokens")).to_be_visible()
    page.get_by_label("Model", exact=True).fill("openai/smol")
    page.get_by_label("Address").fill(model_server.url)
    page.get_by_label("API key").fill("sk-typed-once")

    page.get_by_role("button", name="Test connection").click()
    expect(page.get_by_role("alert")).to_contain_text("Check the key", timeout=30_000)
    page.get_by_role("button", name="Test connection").click()
    expect(page.get_by_text("The connection works")).to_be_in_viewport()
    accessible(page, "connection-tested")

    page.get_by_role("button", name="Save connection").click()
    expect(page.get_by_role("alert")).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("window is not listed")
    page.get_by_label("Context window").fill("8192")
    page.get_by_label("Free").check()
    page.get_by_role("button", name="Save connection").click()
    expect(page.get_by_role("row", name="local")).to_contain_text("Free")
    assert org.connections.get().api_key == "sk-typed-once"
    accessible(page)

    page.get_by_role("link", name="local").click()
    expect(page.get_by_label("Free")).to_be_checked()
    assert "sk-typed-once" not in page.content()
    page.get_by_role("button", name="Delete connection").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete connection").click()
    expect(page.get_by_text("No model is connected yet")).to_be_visible()
