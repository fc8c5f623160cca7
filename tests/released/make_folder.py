"""Makes a small data folder with this release, for every later one to open. Its keys protect nothing.

python -m tests.released.make_folder
"""

import json
import sqlite3
import tarfile
import tempfile
import tomllib
from contextlib import closing
from pathlib import Path

from tests.model_server import ModelServer, call
from tests.served import Served

HERE = Path(__file__).parent
PASSWORD = "a password to throw away"
KEPT = ("studio.sqlite3", "files", "secret_key", "encryption_keys", "notes.json")
FILES = {"bank": "ref,amount\nA-1,10.00\nA-2,25.50\n", "ledger": "ref,amount\nA-1,10.00\n"}
LOG_FINDING = {"name": "log_finding", "kind": "table_write", "table": "findings", "requires_approval": True}
STEPS = [
    {
        "type": "match",
        "name": "rec",
        "sources": {name: f"@input.{name}" for name in FILES},
        "passes": [{"match_on": ["ref"], "compare": [{"field": "amount"}]}],
    },
    {"type": "agent", "name": "log", "objective": "Log A-2.", "tools": [{"type": "action", "name": "log_finding"}]},
    {"type": "resolve_exceptions", "name": "resolve", "over": "@rec.exceptions"},
]


def furnish(admin, model):
    """Leaves a workflow paused in the middle of its agent, at the approval of a write."""
    connection = {"name": "main", "model": "openai/gpt-4o-mini", "api_base": model.url, "api_key": "a-stored-key"}
    admin.post("/connections", connection)
    admin.post("/secrets", {"name": "erp", "value": "a-stored-secret", "hosts": ["erp.example"]})
    columns = [{"name": "ref", "type": "text"}, {"name": "amount", "type": "decimal"}]
    admin.post("/tables", {"name": "findings", "columns": columns, "key": ["ref"]})
    admin.post("/tables/findings/rows", {"rows": [{"ref": "Z-9", "amount": "0.10"}]})
    admin.post("/actions", LOG_FINDING)
    ids = {name: admin.post("/documents", files={"file": (f"{name}.csv", text)})["id"] for name, text in FILES.items()}
    content = {"inputs": [{"name": name, "type": "document"} for name in FILES], "steps": STEPS}
    admin.post("/cases", {"slug": "bank", "name": "Bank", "content": content})
    admin.post("/cases/bank/publish")
    model.script(call("log_finding", rows=[{"ref": "A-2", "amount": "25.50"}]))
    run = admin.settled(admin.post("/runs", {"case": "bank", "inputs": {name: f"doc:{ids[name]}" for name in ids}}))
    assert run["status"] == "paused", run
    return {"key": admin.http.headers["Authorization"].split()[-1], "document": ids["bank"], "run": run["id"]}


def unowned(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def make(archive):
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        own = dict.fromkeys(("DATABASE_URL", "CELERY_BROKER_URL", "STUDIO_S3_BUCKET"), "")
        with Served(folder, **own, STUDIO_SECRET_KEY="", STUDIO_ENCRYPTION_KEYS="") as studio:
            notes = furnish(studio.start().client(), model)
            studio.manage("shell", "-c", f"user = User.objects.get(); user.set_password({PASSWORD!r}); user.save()")
            studio.process.terminate()
            studio.process.wait()
        data = Path(folder) / "data"
        (data / "notes.json").write_text(json.dumps(notes))
        with closing(sqlite3.connect(data / "studio.sqlite3")) as database:
            database.execute("VACUUM")
        with tarfile.open(archive, "w:xz") as packed:
            for name in KEPT:
                packed.add(data / name, name, filter=unowned)


if __name__ == "__main__":
    version = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["project"]["version"]
    make(archive := HERE / f"{version}.tar.xz")
    print(f"Wrote {archive} ({archive.stat().st_size:,} bytes).")
