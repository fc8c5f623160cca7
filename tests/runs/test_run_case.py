import json

import pytest
from django.core.management import CommandError, call_command

from tests.lab import tools
from tests.model_server import call, complete, reply_cap

pytestmark = pytest.mark.django_db(transaction=True)
INPUTS = [{"name": "file", "type": "document"}, {"name": "day", "type": "date"}]


@pytest.fixture
def command(lab, tmp_path):
    lab.publish("check", {"objective": "@input.file on @input.day", "inputs": INPUTS, "tools": tools("read_document")})
    (tmp_path / "a.csv").write_text("ref,amount\nA,1.00\n")
    inputs = ["--input", f"file={tmp_path / 'a.csv'}", "--input", "day=2026-03-31"]
    return lambda *more: call_command("run_case", "check", *inputs, *more)


def test_a_case_runs_from_a_shell_with_progress(lab, command, capsys):
    lab.model.script(call("__log_progress__", message="Half."), complete("Fine."))
    command("--context-output-reserve", "700")
    printed = capsys.readouterr()
    assert json.loads(printed.out)["answer"] == "Fine."
    assert "1. __log_progress__ ok" in printed.err
    assert "on 2026-03-31" in lab.sent()
    assert reply_cap(lab.model.requests[0]) == 700


def test_the_exit_code_tells_a_pause_from_a_failure(lab, command):
    lab.model.script(call("__pause_for_human__", question="Well?"))
    with pytest.raises(SystemExit, match="3"):
        command()
    with pytest.raises(CommandError, match="could not be used"):
        command()
    with pytest.raises(CommandError, match="each input once"):
        command("--input", "other=1")


def test_an_impossible_context_setting_is_named_at_the_start(settings):
    settings.CONTEXT_THRESHOLD = 80
    with pytest.raises(CommandError, match="STUDIO_CONTEXT_THRESHOLD"):
        call_command("run_case", "any")
