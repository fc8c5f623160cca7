import pytest


def test_a_new_organization_starts_capped(api, auditor):
    org = api(auditor).get("/org")
    assert (org["llm_budget"]["max_cost_usd"], org["monthly_cost_usd"]) == ("5.00", "100.00")
    assert org["month"] == {"spent_usd": "0.00", "reserved_usd": "0.00"}
    api(auditor).patch("/org", {"rules": "None."}, status=403)


def test_a_change_keeps_what_it_leaves_out_and_null_clears(api, admin):
    api(admin).patch("/org", {"llm_budget": {"max_llm_calls": 3}, "context": {"segments": {"rules": 900}}})
    org = api(admin).patch("/org", {"monthly_cost_usd": 0.1, "rules": "Be exact.", "context": {"threshold": 0.7}})
    assert (org["name"], org["monthly_cost_usd"], org["rules"]) == ("Acme", "0.10", "Be exact.")
    assert (org["llm_budget"]["max_cost_usd"], org["llm_budget"]["max_llm_calls"]) == ("5.00", 3)
    assert (org["context"]["threshold"], org["context"]["segments"]["rules"]) == (0.7, 900)
    org = api(admin).patch("/org", {"monthly_cost_usd": None, "llm_budget": {"max_cost_usd": None}})
    assert org["monthly_cost_usd"] is org["llm_budget"]["max_cost_usd"] is None
    assert api(admin).get("/audit")["items"][0]["detail"]["monthly_cost_usd"] == {"before": "0.10", "after": None}


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"monthly_cost_usd": -1}, ["monthly_cost_usd"]),
        ({"llm_budget": {"max_cost": 1}}, ["llm_budget", "max_cost"]),
        ({"llm_ceiling": {"max_cost_usd": 4}}, ["llm_budget", "max_cost_usd"]),
        ({"llm_ceiling": {"input_cost_per_million": 4}}, ["llm_ceiling", "input_cost_per_million"]),
        ({"rules": None}, ["rules"]),
    ],
)
def test_a_refusal_names_the_field(api, admin, body, field):
    assert api(admin).patch("/org", body, status=422)["detail"][0]["loc"] == ["body", *field]


def test_a_form_left_open_does_not_undo_another_admins_change(api, admin, signed_in):
    form = signed_in(admin).get("/defaults").context["form"]
    shown = {name: field.value() or "" for field in form for name in (field.html_name, field.html_initial_name)}
    api(admin).patch("/org", {"monthly_cost_usd": 20})

    refused = signed_in(admin).post("/defaults", shown | {"context.threshold": "80"})
    assert list(refused.context["form"].errors) == ["context.threshold"]
    signed_in(admin).post("/defaults", shown | {"context.threshold": "0.8", "llm_budget.max_llm_calls": "40"})
    org = api(admin).get("/org")
    assert (org["monthly_cost_usd"], org["context"]["threshold"], org["llm_budget"]["max_llm_calls"]) == (
        "20.00",
        0.8,
        40,
    )
