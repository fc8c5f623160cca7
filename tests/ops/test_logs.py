import io
import json
import logging

import pytest

from runs.models import Run
from studio.core import logs
from studio.core.jobs import dispatch
from tests.model_server import complete


@pytest.fixture
def lines(monkeypatch, caplog):
    monkeypatch.setenv("STUDIO_ENCRYPTION_KEYS", "the-newest-key,the-older-key")
    for name in ("studio", "runs"):
        caplog.set_level("INFO", name)
    handler = logging.StreamHandler(io.StringIO())
    handler.setFormatter(logs.Formatter(as_json=True))
    logging.root.addHandler(handler)
    yield lambda: [json.loads(line) for line in handler.stream.getvalue().splitlines()]
    logging.root.removeHandler(handler)


def test_requests_and_endings_name_their_run(lab, lines, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        run = lab.run(complete("Done."))
    found = [(line["logger"], line["status"]) for line in lines() if line.get("run_id") == run["id"]]
    assert found == [("studio.requests", 200), ("runs.engine.endings", "completed")]


def test_a_crash_names_its_run_and_shows_no_secret(lab, lines, monkeypatch):
    secrets = ["the-older-key", "hunter2", "s3cr3t", "YwqhmHkAwG08ANTBJHoKwXukdzQ_n5bpR2iJBS6MbdY"]

    def crash(run, lease):
        raise RuntimeError("{} redis://:{}@broker/0 https://erp.example/?key={} /setup/{}".format(*secrets))

    monkeypatch.setattr(Run, "advance", crash)
    run_id = lab.launch()
    dispatch.advance(Run, run_id)
    [line] = [line for line in lines() if line["level"] == "ERROR"]
    assert line["run_id"] == run_id
    assert line["traceback"].endswith(
        "[secret] redis://[secret]@broker/0 https://erp.example/?[secret] /setup/[secret]"
    )


def test_text_cannot_start_a_line_of_its_own():
    record = logging.makeLogRecord({"msg": "one\ntwo", "name": "studio", "levelname": "INFO"})
    with logs.about(run_id="run_1"):
        assert logs.Formatter().format(record).endswith(" INFO studio one\\ntwo run_id=run_1")
