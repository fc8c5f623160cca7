"""Each archive here is a data folder as a release left it. They are never made again: later releases must open them."""

import json
import tarfile

import httpx
import pytest

from tests.html_forms import fields_of
from tests.model_server import complete
from tests.released.make_folder import FILES, HERE, PASSWORD
from tests.served import Served, ServedApi

ARCHIVES = sorted(HERE.glob("*.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name)
def upgraded(request, tmp_path):
    with tarfile.open(request.param) as packed:
        packed.extractall(tmp_path / "data", filter="data")
    notes = json.loads((tmp_path / "data" / "notes.json").read_text())
    with Served(tmp_path) as studio:
        if studio.environment.get("DATABASE_URL"):
            Served(tmp_path, DATABASE_URL="").manage("backup", "studio.zip")
            keys = (tmp_path / "data" / "encryption_keys").read_text()
            studio.environment |= {"STUDIO_DATA_DIR": str(tmp_path / "new"), "STUDIO_ENCRYPTION_KEYS": keys}
            studio.manage("restore", "studio.zip")
        yield studio.start(), notes


def test_everything_opens_and_the_paused_run_finishes(upgraded, model_server):
    studio, notes = upgraded
    admin, run, document = ServedApi(studio.url, notes["key"]), f"/runs/{notes['run']}", notes["document"]
    assert admin.http.get(f"/documents/{document}/download").text == FILES["bank"]
    assert admin.get(f"/documents/{document}/rows")["items"][1] == {"ref": "A-2", "amount": "25.50"}
    assert admin.get(f"{run}/matches/rec/exceptions")["count"] == 1

    with httpx.Client(base_url=studio.url) as browser:
        form = fields_of(browser.get("/accounts/login/").text) | {"login": "admin@acme.example", "password": PASSWORD}
        browser.post("/accounts/login/", data=form)
        for page in (
            "/",
            "/inbox",
            "/audit",
            "/secrets",
            "/cases/bank",
            "/tables/findings",
            f"/documents/{document}",
            run,
        ):
            assert browser.get(page).status_code == 200, page

    [connection] = admin.get("/connections")["items"]
    admin.patch(f"/connections/{connection['id']}", {"api_base": model_server.url, "api_key": "a-new-key"})
    model_server.script(complete("Logged.", verdict="exceptions"))
    for kind in ("approval", "exceptions"):
        [review] = admin.get("/reviews", run=notes["run"])["items"]
        assert review["kind"] == kind
        admin.post(f"/reviews/{review['id']}/answer", {"decision": "approve"})
        ended = admin.settled({"id": notes["run"]})
    assert ended["status"] == "completed", ended
    assert [row["amount"] for row in admin.get("/tables/findings/rows")["items"]] == ["0.10", "25.50"]
    assert admin.post("/runs", {"case": "bank", "inputs": dict.fromkeys(FILES, f"doc:{document}")})["id"]
