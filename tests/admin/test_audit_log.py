import csv
import io

import pytest
from django.utils import timezone

from studio.core.orgs.models import AuditEntry, audit


@pytest.fixture
def entries(admin, owner, outsider):
    audit(owner, "case.published", "Month end", revision=3, note="New tolerance\nfor Öresund")
    audit(admin, "skill.created", '=SUM(A1:A9), "März"\nsecond line')
    audit(outsider, "case.published", "Theirs")


def test_every_word_and_both_dates_narrow_the_log(entries, api, auditor):
    def found(**query):
        return [entry["action"] for entry in api(auditor).get("/audit", **query)["items"]]

    today = timezone.localdate()
    assert (
        found() == found(since=today, until=today) == found(until="9999-12-31") == ["skill.created", "case.published"]
    )
    assert found(q="OWNER@ published") == found(q="toler for öresund") == ["case.published"]
    assert found(q="owner@ skill") == found(q="%") == found(until="0001-01-01") == []
    api(auditor).get("/audit", q="a\x00", status=422)


def test_the_export_keeps_text_as_text(entries, auditor, signed_in, api):
    download = signed_in(auditor).get("/audit/export").getvalue()
    rows = list(csv.DictReader(io.StringIO(download.decode("utf-8-sig"))))
    assert [row["subject"] for row in rows] == ['\'=SUM(A1:A9), "März"\nsecond line', "Month end"]
    assert api(auditor).client.get("/api/v1/audit/export").getvalue() == download
    assert signed_in(auditor).get("/audit/export?q=nothing").getvalue().count(b"\n") == 1
    assert "Enter a valid date" in signed_in(auditor).get("/audit/export?since=soon").text


def test_an_entry_links_to_its_subject_while_that_exists(admin, signed_in):
    audit(admin, "review.decided", "rev_0123456789ab", decision="approve", text="Seen the invoice")
    audit(admin, "document.uploaded", "doc_0123456789ab", name="March.csv")
    audit(admin, "table.deleted", "holds", rows=3)
    page = signed_in(admin).get("/audit").text
    shown = ("Review decided: approve", '"/reviews/rev_0123456789ab"', "Seen the invoice", ">March.csv</a>")
    assert all(text in page for text in shown)
    assert "/tables/holds" not in page


def test_only_admins_and_auditors_read_it(api, owner, signed_in):
    for path in ("/audit", "/audit/export"):
        api(owner).get(path, status=403)
        assert signed_in(owner).get(path).status_code == 403


def test_entries_cannot_be_changed(entries, org):
    entry, log = AuditEntry.objects.first(), org.audit_entries.all()
    for change in (entry.save, entry.delete, log.delete, lambda: log.update(actor="")):
        with pytest.raises(TypeError, match="append-only"):
            change()
