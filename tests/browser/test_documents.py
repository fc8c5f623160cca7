from playwright.sync_api import expect

from documents import processing

BANK = (
    "Kontoauszug März\n\nDatum;Empfänger;Referenz;Betrag\n03/01/2026;Café Nord;00731;-1.200,50\n"
    "03/02/2026;<b>Miete</b>;00732;20,00\n04/02/2026;Bäckerei;00733;offen\nSumme;;;-1.180,50\n"
)


def file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def test_upload_answer_and_correct(page_of, owner, accessible):
    page = page_of(owner)
    page.goto("/documents")
    page.set_input_files("input[type=file]", file("bank.csv", BANK))
    expect(page.get_by_text("3 January 2026 or 1 March 2026")).to_be_visible(timeout=20_000)
    accessible(page)
    page.get_by_role("button", name="Day first").click()
    expect(page.locator(".page-header")).to_contain_text("Ready")
    expect(page.get_by_role("group", name="Columns")).to_contain_text("-1,180.50")
    expect(page.get_by_role("group", name="Rows")).to_contain_text("<b>Miete</b>")
    page.get_by_role("link", name="Corrections").click()
    expect(page.get_by_label("Datum")).to_have_value("dmy")
    accessible(page)
    page.get_by_label("Betrag").select_option("Text")
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_role("group", name="Rows")).to_contain_text("-1.200,50")


def test_several_files_are_dropped_and_the_list_follows_them(page_of, owner, drain, accessible, monkeypatch):
    monkeypatch.setattr(processing, "QUICK_BYTES", 5)
    page = page_of(owner)
    page.goto("/documents")
    dropped = page.evaluate_handle(
        """() => {
            const transfer = new DataTransfer();
            transfer.items.add(new File(["id,amount\\n1,2.50"], "ledger.csv"));
            transfer.items.add(new File([], "nothing.csv"));
            return transfer;
        }"""
    )
    page.dispatch_event("main", "drop", {"dataTransfer": dropped})
    expect(page.locator(".uploads")).to_contain_text("The file is empty.", timeout=20_000)
    expect(page.get_by_role("row", name="ledger.csv")).to_contain_text("Processing")
    drain()
    expect(page.get_by_role("row", name="ledger.csv")).to_contain_text("1 row")
    accessible(page)
