import pytest
from django.core.files.storage import InMemoryStorage

from documents import slices, storage
from documents.references import find_ids, find_references, parse_reference, ready_reading
from documents.slices import DocumentQuery, full_text, read_slice
from documents.uploads import store

LEDGER = b"id,day,vendor,amount\n9,2026-03-01,Acme,0.10\n10,2026-03-02,acme (UK),0.20\n11,2026-03-03,,5.00\n12,,Acme,\n"


@pytest.fixture
def ledger(org):
    return store(org, "ledger.csv", LEDGER).reading


def ids(reading, **query):
    return [int(row["id"]) for row in read_slice(reading, DocumentQuery(**query))["rows"]]


def test_filters_compare_exactly_in_each_column_type(ledger):
    assert ids(ledger, where={"amount": 0.1}) == [9]
    assert ids(ledger, where={"amount": {"gt": "0.195"}}) == [10, 11]
    assert ids(ledger, where={"amount": "0.104"}) == []
    assert ids(ledger, where={"day": {"gte": "2 March 2026", "lt": "2026-03-03"}}) == [10]
    assert ids(ledger, where={"id": {"gt": 9, "in": [9, 10, "11"]}}) == [10, 11]
    assert ids(ledger, where={"vendor": {"ne": "Acme"}}) == [10, 11]
    assert ids(ledger, where={"vendor": {"contains": "ACME ("}}) == [10]
    assert ids(ledger, where={"vendor": None}) == [11]
    assert ids(ledger, search="5.00") == [11]
    with pytest.raises(ValueError, match=r"filter on “day”.*two ways"):
        ids(ledger, where={"day": "03/01/2026"})


def test_a_page_of_a_search_counts_every_hit(ledger):
    assert ids(ledger, search="acme", offset=1) == [10, 12]
    assert ids(ledger, search="acme", offset=1, limit=1, sort="-id") == [10]
    assert read_slice(ledger, DocumentQuery(search="acme", offset=3)) == {"count": 3, "offset": 3, "rows": []}


def test_sorting_counts_identifiers_and_puts_empty_cells_last(ledger):
    assert ids(ledger, sort=["-id"], offset=2) == [10, 9]
    assert ids(ledger, sort=["-amount"]) == [11, 10, 9, 12]


def test_totals_are_exact_in_a_child_process_too(ledger, monkeypatch):
    monkeypatch.setattr(slices, "LIGHT_CELLS", 0)
    assert read_slice(ledger, DocumentQuery(sum=["amount"]))["rows"] == [{"count": 4, "amount": "5.30"}]
    assert read_slice(ledger, DocumentQuery(group_by=["vendor"], sum=["amount"], sort=["-count"], limit=1)) == {
        "count": 3,
        "offset": 0,
        "rows": [{"vendor": "Acme", "count": 2, "amount": "0.10"}],
    }


def test_a_text_search_gives_page_numbers(org):
    reading = store(org, "terms.md", b"Welcome\fPay within\n30 days.\fGoodbye").reading
    found = read_slice(reading, DocumentQuery(search="within 30"))
    assert found["pages"] == [{"page": 2, "text": "Pay within\n30 days."}]
    assert full_text(reading, 100).startswith("[Page 1]\nWelcome")


def test_full_text_is_whole_or_refused(ledger):
    assert full_text(ledger, 200) == LEDGER.decode().strip()
    with pytest.raises(ValueError, match="4 rows"):
        full_text(ledger, 100)


def test_a_storage_without_paths_is_copied_to_the_disk(org, settings):
    class Remote(InMemoryStorage):
        def path(self, name):
            raise NotImplementedError

        def _relative_path(self, name):
            return name

    remote = Remote()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(storage.default_storage, "_wrapped", remote)
        reading = store(org, "ledger.csv", LEDGER).reading
        assert reading.local_path().is_relative_to(settings.DATA_DIR / "cache")
        assert ids(reading) == [9, 10, 11, 12]


def test_references(ledger, org, outsider):
    one, two = "doc_0123456789ab", "doc_ba9876543210"
    assert (parse_reference(f"doc:{one}"), parse_reference(f"see doc:{one}"), parse_reference(5)) == (one, None, None)
    assert find_references(f"{two} and doc:{one}.") == [one]
    assert find_ids(f"{two} and doc:{one}, {two}") == [two, one]
    assert ready_reading(org, ledger.document_id) == ledger
    with pytest.raises(ValueError, match="There is no document"):
        ready_reading(outsider.org, ledger.document_id)
