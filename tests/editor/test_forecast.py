from decimal import Decimal

import pytest

from runs.models import Call
from studio.editor.advice import Advice
from tests.lab import tools
from tests.model_server import call, complete


def forecast(lab, **content):
    return lab.owner.post("/forecast", {"content": content})


def test_it_shows_the_real_first_prompt_without_a_call(lab):
    lab.org.rules = "Never pay twice."
    lab.org.save()
    content = {"objective": "Check the payments.", "tools": tools("read_document")}
    (agent,) = forecast(lab, **content)["agents"]
    assert lab.model.requests == []
    lab.run(complete("Done"), **content)
    assert [each["content"] for each in lab.model.requests[0]["messages"]] == [agent["system"], agent["opening"]]
    assert agent["segments"] == {name: tokens for name, tokens in Call.objects.get().segments.items() if tokens}


def test_a_mistyped_number_is_explained_in_plain_words(lab):
    found = forecast(lab, objective="Check.", max_iterations="ten")
    assert found["problems"] == ["Enter a whole number. (max_iterations)"]


@pytest.mark.parametrize("strategy", ["token_aware", "sliding_window"])
def test_a_run_of_large_results_stays_within_it(lab, strategy):
    document = lab.upload("ref,note\n" + "".join(f"R{n},{'some words ' * 20}\n" for n in range(900)))
    content = {"objective": f"Read {document}.", "tools": tools("read_document"), "max_iterations": 12}
    content |= {"context_window_strategy": strategy, "max_context_tokens": 10_000, "max_reply_tokens": 100}
    expected = forecast(lab, **content)
    run = lab.run(*(call("read_document", document=document, offset=n * 50) for n in range(12)), **content)
    compacted = next(number for number, each in enumerate(Call.objects.order_by("id"), 1) if any(each.view))
    assert expected["agents"][0]["compacts_at"] <= compacted <= expected["agents"][0]["compacts_at"] + 2
    assert (
        Decimal(run["usage"]["cost_usd"]) <= Decimal(expected["worst_cost_usd"]) < 3 * Decimal(run["usage"]["cost_usd"])
    )


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ({}, "max_iterations"),
        ({"max_iterations": 500}, "context_window"),
        ({"llm_budget": {"max_llm_calls": 3}}, "max_llm_calls"),
        ({"llm_budget": {"max_cost_usd": "0.01"}}, "max_cost_usd"),
    ],
)
def test_it_names_the_limit_that_binds_first(lab, content, name):
    assert forecast(lab, **content)["agents"][0]["first_limit"]["name"] == name


def test_a_step_that_repeats_is_bounded_by_the_workflows_cap(lab):
    step = {"type": "agent", "name": "each", "objective": "Check @item.", "for_each": "@input.rows"}
    assert Decimal(forecast(lab, steps=[step], llm_budget={"max_cost_usd": 2})["worst_cost_usd"]) == 2


def test_each_fix_settles_its_advice(lab):
    document = lab.upload("ref,note\n" + "".join(f"R{n},some words here\n" for n in range(30_000)))
    lab.org.rules = "Be careful. " * 400
    lab.org.save()
    content = {"objective": f"Check doc:{document}", "max_iterations": 300, "inputs": [{"name": "month"}]}
    fixed = []
    while advice := forecast(lab, **content)["advice"]:
        assert advice[0]["id"] not in fixed
        fixed.append(advice[0]["id"])
        content = Advice(**advice[0]).applied_to(content)
    assert sorted(fixed) == ["full", "large_document", "rules", "unused_input"]
    lab.publish("fixed", content)


def test_a_tool_should_say_what_it_returns(lab, signed_in, owner):
    lab.publish("other", {"objective": "Check."})
    lab.owner.post("/actions", {"name": "other", "kind": "case", "case": "other", "description": "Checks a vendor."})
    assert [each["tool"] for each in forecast(lab, tools=tools("other"))["advice"]] == ["other"]

    lab.publish("caller", {"objective": "Check.", "tools": tools("other")})
    client, taken = signed_in(owner), {"_describe": "other"}
    assert "word " * 500 in client.post("/cases/caller/forecast", taken | {"_returns": "word " * 500}).text
    for _ in range(2):
        assert "has to guess" not in client.post("/cases/caller/forecast", taken | {"_returns": "Yes or no."}).text
    assert lab.owner.get("/actions/other")["description"] == "Checks a vendor. Returns: Yes or no."


def test_without_a_connection_it_says_so(lab):
    lab.org.connections.all().delete()
    found = forecast(lab, objective="Check.")
    assert (found["needs_connection"], found["worst_cost_usd"]) == (True, None)
