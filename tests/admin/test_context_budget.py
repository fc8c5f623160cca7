import json

import pytest
from django.core.management import CommandError, call_command


def test_the_api_reports_the_allocation(api, auditor):
    report = api(auditor).get("/context-budget", model="gpt-4o-mini", tokens=100_000)
    assert (report["source"], report["usable"], report["allocation"]["history"]) == ("registry", 111_616, 84_616)
    assert (report["remaining"], report["overflow"], report["needs_compaction"]) == (11_616, False, True)


def test_only_the_organizations_own_connections_count(api, org, owner, outsider):
    org.connections.create(name="local", model="openai/smol", context_window=8192)
    for model in ("local", "openai/smol"):
        report = api(owner).get("/context-budget", model=model)
        assert (report["source"], report["usable"]) == ("connection", 4096)
        assert api(outsider).get("/context-budget", model=model)["source"] == "default"


def test_content_beats_the_organization_which_beats_the_environment_and_the_model(api, org, owner, settings):
    def reserve(**query):
        return api(owner).get("/context-budget", model="gpt-4o-mini", **query)["output_reserve"]

    assert reserve() == 16_384
    settings.CONTEXT_OUTPUT_RESERVE = 3_000
    assert reserve() == 3_000
    org.context = {"output_reserve": 2_000}
    org.save()
    assert (reserve(), reserve(output_reserve=1_000)) == (2_000, 1_000)


def test_impossible_questions_are_refused(api, org, owner):
    api(owner).get("/context-budget", 422, model="gpt-4", tokens=-1)
    org.context = {"segments": {"rules": 9_000}}
    org.save()
    assert "no room for history" in str(api(owner).get("/context-budget", 422, model="gpt-4"))


def test_the_command_needs_no_database(capsys):
    call_command(
        "context_budget", "gpt-4o", "--tokens=60000", "--context-output-reserve=8000", "--context-threshold=.5"
    )
    report = json.loads(capsys.readouterr().out)
    assert (report["usable"], report["utilization"], report["needs_compaction"]) == (120_000, 0.5, True)
    with pytest.raises(CommandError, match="threshold"):
        call_command("context_budget", "gpt-4o", "--context-threshold=2")
