import pytest

from tests.lab import tools


def test_with_no_connection_a_launch_says_where_to_add_one(lab):
    lab.org.connections.all().delete()
    assert "/connections/new" in str(lab.owner.post("/runs", {"objective": "Go."}, 422))


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({}, "objective"),
        ({"objective": "Go.", "max_iteration": 3}, "max_iteration"),
        ({"objective": "Go.", "llm_budget": {"max_cost_usd": -1}}, "max_cost_usd"),
        ({"objective": "Go.", "tools": tools("nothing")}, "tools"),
        ({"objective": "Go.", "skills": ["nothing"]}, "skills"),
        ({"objective": "Go.", "connection": "nothing"}, "connection"),
        ({"objective": "Read doc:doc_000000000000"}, "objective"),
        ({"objective": "Use @input.nothing"}, "objective"),
        ({"objective": "Go.", "inputs": [{"name": "day", "type": "date"}]}, "day"),
        ({"objective": "Go.", "context": {"segments": {"rules": 10**7}}}, "context"),
        ({"steps": [{"type": "approval", "name": "ok", "question": "@later.answer?"}]}, "question"),
    ],
)
def test_bad_content_is_refused_by_field(lab, body, field):
    assert field in lab.owner.post("/runs", body, 422)["detail"][0]["loc"]


def test_an_idempotency_key_launches_once(lab):
    key = {"Idempotency-Key": "march"}
    first, again = (lab.owner.post("/runs", {"objective": "Go."}, 201, key) for _ in range(2))
    assert first["id"] == again["id"]
    lab.owner.post("/runs", {"objective": "Something else."}, 422, key)
    assert lab.owner.get("/runs")["count"] == 1


def test_only_the_right_people_reach_a_run(lab, api, auditor, outsider):
    run = lab.launch()
    lab.reviewer.post("/runs", {"objective": "Go."}, 403)
    api(auditor).get(f"/runs/{run}", 200)
    api(auditor).post(f"/runs/{run}/cancel", status=403)
    api(outsider).get(f"/runs/{run}/trace", 404)
    api(outsider).post(f"/runs/{run}/cancel", status=404)
    api(outsider).post("/runs", {"objective": "Go.", "previous_run_id": run}, 404)


def test_a_draft_may_be_incomplete_but_cannot_be_published_or_launched(lab):
    lab.owner.post("/cases", {"slug": "c", "name": "C", "content": {"max_iterations": 3}}, 201)
    lab.owner.post("/cases/c/publish", status=422)
    lab.owner.post("/runs", {"case": "c"}, 422)
    lab.owner.patch("/cases/c", {"content": {"objective": "Go."}, "draft_version": 1})
    lab.owner.patch("/cases/c", {"content": {"objective": "Stale."}, "draft_version": 1}, 409)
    assert lab.owner.post("/cases/c/publish")["revision"] == 1
