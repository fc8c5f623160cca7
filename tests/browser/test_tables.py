from playwright.sync_api import expect

from documents.uploads import store
from tables.writes import write_rows

VENDORS = """Vendor No;Name;Balance;Since
00731;Müller GmbH;1.200,50;25.02.2024
00732;Acme Ltd;-80,00;03.01.2025
00733;Café du Nord;19,99;14.07.2025
"""


def test_an_owner_defines_a_table_and_edits_it_in_the_grid(page_of, owner, admin, accessible):
    page = page_of(owner)
    page.goto("/tables/-/new")
    page.get_by_label("Name", exact=True).fill("findings")
    page.get_by_role("button", name="Add column").click()
    columns = page.locator("#columns .column")
    for index, name, kind in [(0, "Invoice", "text"), (1, "State", "choice"), (3, "Amount", "decimal")]:
        columns.nth(index).get_by_label("Column name").fill(name)
        columns.nth(index).get_by_label("Type").select_option(kind)
    columns.nth(0).get_by_label("Key").check()
    columns.nth(1).get_by_label("Choices").fill("open\nrecovered")
    for index in (3, 2):
        columns.nth(index).get_by_role("button", name="Move up").click()
    accessible(page, "table-new")
    page.get_by_role("button", name="Create table").click()
    expect(page.get_by_text("Its columns are Invoice, Amount, State.")).to_be_visible()

    table = owner.org.tables.get()
    write_rows(
        owner, table, [{"Invoice": f"INV-{n}", "Amount": f"{n}050.25", "State": "open"} for n in (1, 2)], "insert"
    )
    page.reload()
    page.get_by_role("cell", name="1,050.25").dblclick()
    expect(page.get_by_label("Amount")).to_be_focused()
    page.get_by_label("Amount").fill("much")
    page.keyboard.press("Enter")
    expect(page.get_by_text("“much” is not a number")).to_be_visible()
    write_rows(admin, table, [{"Invoice": "INV-1", "State": "recovered"}], "update")
    page.get_by_label("Amount").fill("99.95")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("State is now “recovered”")
    accessible(page, "table-grid")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("row", name="INV-1 99.95 recovered")).to_be_visible()
    page.get_by_role("link", name="1", exact=True).click()
    expect(page.locator("del").first).to_have_text("1050.25")
    accessible(page, "table-row")


def test_an_owner_makes_a_table_from_a_document_and_changes_it(page_of, owner, org, drain, accessible):
    store(org, "vendors.csv", VENDORS.encode())
    store(org, "more.csv", (VENDORS + "00733;Twice;1,00;15.07.2025\n").encode())
    page = page_of(owner)
    page.goto("/tables/-/new")
    page.get_by_label("From a document").select_option(label="vendors.csv")
    expect(page.get_by_label("Name", exact=True)).to_have_value("vendors")
    page.get_by_label("Key").first.check()
    page.get_by_role("button", name="Create table").click()
    expect(page.get_by_text("The rows appear in the table")).to_be_visible()
    drain()
    page.get_by_role("link", name="See the rows").click()
    expect(page.get_by_role("row", name="00731 Müller GmbH 1,200.50 2024-02-25")).to_be_visible()

    page.get_by_role("link", name="Import", exact=True).click()
    page.get_by_label("From a document").select_option(label="more.csv")
    expect(page.get_by_label("Balance")).to_have_value("Balance")
    accessible(page, "table-import")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("The rows appear in the table")).to_be_visible()
    drain()
    expect(page.get_by_role("cell", name="is also in line 4")).to_be_visible()

    page.get_by_role("link", name="Columns").click()
    page.get_by_label("Remove").last.check()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Removing “Since” loses 3 values.")
    page.get_by_role("button", name="Save and lose these values").click()
    expect(page.get_by_text("“Since” is removed.")).to_be_visible()
    assert list(org.tables.get().fields) == ["Vendor No", "Name", "Balance"]
