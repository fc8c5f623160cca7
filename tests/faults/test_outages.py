import errno
import os
import socket
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape

from documents.models import Document
from runs.models import Match, Review, Run
from studio.core.jobs.dispatch import advance
from studio.core.outages import DISK_FULL, NO_STORAGE
from tests.model_server import call

PASSES = [{"match_on": ["ref"]}]


def stored_files(settings):
    return {path for path in Path(settings.MEDIA_ROOT).rglob("*") if path.is_file()}


@pytest.fixture(params=[DISK_FULL, NO_STORAGE], ids=["disk", "bucket"])
def outage(request, settings, monkeypatch):
    """`outage()` starts it and gives its sentence; `outage.end()` ends it."""
    usual, save = settings.STORAGES, FileSystemStorage._save

    def half_then_full(storage, name, content):
        save(storage, name, ContentFile(b"half"))
        raise OSError(errno.ENOSPC, "No space left on device")

    def start():
        if request.param == DISK_FULL:
            monkeypatch.setattr(FileSystemStorage, "_save", half_then_full)
        else:
            monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)
            address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
            bucket = {"bucket_name": "files", "endpoint_url": address, "access_key": "a", "secret_key": "b"}
            options = bucket | {"region_name": "us-east-1"}
            settings.STORAGES = usual | {"default": {"BACKEND": "studio.ops.s3.Bucket", "OPTIONS": options}}
        return request.param

    def end():
        monkeypatch.undo()
        settings.STORAGES = usual

    start.end = end
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield start


def test_an_upload_is_refused_in_words_and_leaves_nothing(lab, owner, signed_in, settings, outage):
    before, browser = stored_files(settings), signed_in(owner)
    browser.raise_request_exception = lab.owner.client.raise_request_exception = False
    sentence = outage()
    assert lab.owner.form("/documents", {"file": SimpleUploadedFile("a.csv", b"a\n1\n")}, 503) == {"detail": sentence}
    page = browser.post(
        reverse("document_upload"), {"file": SimpleUploadedFile("a.csv", b"a\n1\n")}, HTTP_ACCEPT="text/html"
    )
    assert (page.status_code, escape(sentence) in page.text) == (503, True)
    assert (Document.objects.count(), stored_files(settings)) == (0, before)


@pytest.mark.parametrize(("tries", "status", "matches"), [(4, "completed", 1), (5, "failed", 0)])
def test_a_run_outlasts_a_short_outage_and_names_a_long_one(lab, settings, outage, tries, status, matches):
    sources = {name: f"doc:{lab.upload('ref' + chr(10) + 'A', f'{name}.csv')}" for name in ("bank", "ledger")}
    run_id = lab.launch(steps=[{"type": "match", "name": "rec", "sources": sources, "passes": PASSES}])
    before, sentence = stored_files(settings), outage()
    for _ in range(tries):
        Run.objects.update(due_at=timezone.now())
        advance(Run, run_id)
    assert stored_files(settings) == before
    outage.end()
    run = lab.settle(run_id)
    assert (run["status"], Match.objects.count(), run["stop_reason"] == sentence) == (status, matches, not matches)


@pytest.mark.django_db(transaction=True)
def test_a_full_database_refuses_a_write_whole(lab):
    if connection.vendor != "sqlite":
        pytest.skip("Only SQLite can be given a size.")
    lab.findings()
    lab.owner.client.raise_request_exception = False
    body = {"rows": [{"ref": f"{number}" * 100} for number in range(1500)]}
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA max_page_count = 1")
        try:
            assert lab.owner.post("/tables/findings/rows", body, 503) == {"detail": DISK_FULL}
        finally:
            cursor.execute("PRAGMA max_page_count = 1000000000")
    assert lab.rows() == []
    assert lab.owner.post("/tables/findings/rows", body)["inserted"] == 1500


def test_a_stored_file_and_its_folders_are_flushed(lab, settings, monkeypatch):
    flushed = set()
    monkeypatch.setattr(os, "fsync", lambda descriptor: flushed.add(os.fstat(descriptor).st_ino))
    before = stored_files(settings)
    lab.upload("ref\nA\n")
    added = stored_files(settings) - before
    assert len(added) == 3
    assert {path.stat().st_ino for file in added for path in (file, *file.parents[:2])} <= flushed


def test_losing_the_database_while_answering_is_not_blamed_on_the_client(lab, monkeypatch):
    def lost(_):
        raise OperationalError("server closed the connection")

    [review] = lab.reviews(lab.run(call("__pause_for_human__", question="Pay it?")))
    monkeypatch.setattr(Review, "assignee", property(lost))
    lab.reviewer.client.raise_request_exception = False
    answer = lab.reviewer.client.get(f"/api/v1/reviews/{review['id']}")
    assert (answer.status_code, "server closed" in answer.text) == (500, False)
