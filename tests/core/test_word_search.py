import pytest

from studio.core.orgs.models import AuditWord, audit
from studio.core.word_search import fill_shared, words_in

TEXTS = ["inv invoice invoices inventory", "invoice bank", "banks bank-2 März", "märchen mars Bank", "ledger"]
ASKED = ["i", "inv", "invo", "invoices", "bank", "mä", "m", "bank inv", "banks bank", "ledger bank", "nothing"]


def expected(asked):
    beginnings = words_in(asked)
    return sum(all(any(word.startswith(each) for word in words_in(text)) for each in beginnings) for text in TEXTS)


@pytest.fixture
def entries(auditor, outsider):
    for member in (auditor, outsider):
        for text in TEXTS:
            audit(member, "x.y", text)


@pytest.mark.parametrize("few", [0, 300])
def test_a_run_is_counted_once_however_many_of_its_words_fit(lab, api, outsider, monkeypatch, few):
    monkeypatch.setattr("studio.core.word_search.FEW", few)
    ids = [lab.launch(objective=text) for text in TEXTS]
    lab.owner.post(f"/runs/{ids[0]}/cancel")
    for asked in ASKED:
        counts = [lab.owner.get("/runs", q=asked, limit=limit)["count"] for limit in (0, 1, 100)]
        assert counts == [expected(asked)] * 3, asked
    assert lab.owner.get("/runs?q=inv&status=cancelled&limit=0")["count"] == 1
    assert lab.owner.get("/runs", q=ids[1], limit=0)["count"] == 1
    assert api(outsider).get("/runs", q="inv", limit=0)["count"] == 0


def test_an_audit_entry_is_counted_once_too(entries, api, auditor):
    client = api(auditor)
    assert [client.get("/audit", q=asked, limit=0)["count"] for asked in ASKED] == list(map(expected, ASKED))
    assert client.get("/audit", q="inv", until="2001-01-01", limit=0)["count"] == 0


@pytest.mark.parametrize(("offset", "limit"), [(0, 2), (0, 5), (0, 9), (3, 9), (5, 9), (8, 9), (2, 0)])
def test_the_count_is_the_same_through_every_window(entries, api, auditor, offset, limit):
    assert api(auditor).get("/audit", q="x y", offset=offset, limit=limit)["count"] == len(TEXTS)


def test_an_upgrade_gives_old_words_the_figures_that_new_ones_get(entries):
    figures = AuditWord.objects.order_by("pk").values_list("word", "shared")
    written = [(bytes(word), shared) for word, shared in figures]
    AuditWord.objects.update(shared=0)
    fill_shared(AuditWord.objects.all(), "entry")
    assert [(bytes(word), shared) for word, shared in figures.all()] == written
