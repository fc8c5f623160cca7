"""An admin, an owner and a reviewer take a fresh installation as far as a finished run, by the pages alone."""

import re

from playwright.sync_api import expect

from tests.model_server import call, complete
from tests.served import Served, eventually

PASSWORD = "a long enough one"
PAYMENTS = b"Invoice,Supplier,Amount\nINV-1,Northwind,120.00\nINV-2,Contoso,75.50\nINV-2,Contoso,75.50\n"
SOON = {"timeout": 60_000}


def submit(tab, button, **values):
    for label, value in values.items():
        tab.get_by_label(label.replace("_", " ")).first.fill(value)
    with tab.expect_navigation():
        tab.get_by_role("button", name=button).click()


def invite(admin, newcomer, role, email):
    admin.goto("/members/invite")
    admin.get_by_role("radio", name=role).check()
    submit(admin, "Create invitation", Email=email)
    newcomer.goto(admin.locator("#invitation-link").inner_text())
    submit(newcomer, "Create account and join", Your_name=role, Password=PASSWORD)
    return newcomer


def set_up_table_and_tool(owner):
    owner.goto("/tables/-/new")
    owner.get_by_label("Name", exact=True).fill("findings")
    for place, (name, kind) in enumerate([("Invoice", "text"), ("Amount", "decimal")]):
        owner.get_by_label("Column name").nth(place).fill(name)
        owner.get_by_label("Type").nth(place).select_option(kind)
    owner.get_by_role("button", name="Create table").click()
    owner.wait_for_url("**/tables/findings")
    owner.goto("/tools/-/new?kind=table_write&table=findings")
    owner.get_by_label("Name", exact=True).fill("log_finding")
    owner.get_by_label(re.compile("approv", re.IGNORECASE)).select_option("true")
    owner.get_by_role("button", name="Save tool").click()
    owner.wait_for_url("**/tools/log_finding")


def write_and_publish_case(owner):
    owner.goto("/cases/_new")
    owner.get_by_role("radio", name="Agent").first.check()
    submit(owner, "Create case", Name="Duplicate payments")
    owner.get_by_role("button", name="Add input").click()
    owner.get_by_label("Name", exact=True).fill("payments")
    owner.get_by_label("Kind", exact=True).select_option(label="Document")
    owner.wait_for_function("() => !document.querySelector('[data-schema-form][aria-busy]')")
    owner.get_by_label("Objective", exact=True).fill("Log each duplicate in @input.payments.")
    for tool in ("read_document", "log_finding"):
        owner.get_by_role("checkbox", name=tool).check()
    owner.get_by_label("Most this run may cost").fill("0.25")
    owner.get_by_role("button", name="Review and publish").click()
    owner.get_by_role("button", name="Publish", exact=True).click()


def test_a_case_runs_end_to_end(open_page, model_server, tmp_path):
    with Served(tmp_path) as studio:
        studio.start()
        admin = open_page(studio.url)
        admin.goto(eventually(lambda: re.search(r"http\S+/setup/\S+", studio.log.read_text()))[0])
        submit(
            admin,
            "Create organization",
            Organization="Acme",
            Your_name="Admin",
            Email="a@acme.example",
            Password=PASSWORD,
        )
        admin.goto("/connections/new")
        admin.get_by_label("Name", exact=True).fill("main")
        admin.get_by_label("Model", exact=True).fill("openai/gpt-4o-mini")
        submit(admin, "Save connection", Address=model_server.url, API_key="sk-typed-once")
        admin.get_by_role("link", name="Defaults").click()
        submit(admin, "Save defaults", in_a_month="50")
        owner = invite(admin, open_page(studio.url), "Process owner", "o@acme.example")
        reviewer = invite(admin, open_page(studio.url), "Reviewer", "r@acme.example")

        owner.goto("/documents")
        owner.set_input_files("input[type=file]", {"name": "march.csv", "mimeType": "text/csv", "buffer": PAYMENTS})
        owner.wait_for_url("**/documents/doc_*")
        document = f"doc:{owner.url.rpartition('/')[2]}"
        set_up_table_and_tool(owner)
        write_and_publish_case(owner)
        model_server.script(
            call("read_document", document=document),
            call("__pause_for_human__", question="Was INV-2 meant to be paid twice?"),
            call("log_finding", rows=[{"Invoice": "INV-2", "Amount": "75.50"}]),
            complete("INV-2 was paid twice."),
        )
        owner.get_by_role("link", name="Launch").click()
        owner.get_by_label("Payments", exact=True).select_option(document)
        owner.get_by_role("button", name="Launch").click()
        expect(owner.get_by_text("Was INV-2 meant").first).to_be_visible(**SOON)

        reviewer.goto("/inbox")
        reviewer.locator("#decision textarea").first.fill("No, once.")
        reviewer.get_by_role("button", name="Send the answer").click()
        expect(owner.get_by_text("Approve log_finding").first).to_be_visible(**SOON)
        reviewer.goto("/inbox")
        reviewer.get_by_role("button", name="Write 1 row in findings").click()

        expect(owner.get_by_text("INV-2 was paid twice.").first).to_be_visible(**SOON)
        expect(owner.get_by_role("main")).to_contain_text("$0.25")
        owner.goto("/tables/findings")
        expect(owner.get_by_role("row", name="INV-2 75.50")).to_have_count(1)
        assert "No, once." in str(model_server.requests[-1])
        assert "Bearer sk-typed-once" in str(model_server.headers[-1])
        # Before the server goes, or their polling would fail.
        for tab in (admin, owner, reviewer):
            tab.close()
