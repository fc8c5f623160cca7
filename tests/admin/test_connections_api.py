import pytest

from studio.core.orgs.models import AuditEntry, Connection
from tests.model_server import call, error, prose

KEY = "sk-very-secret-key"


@pytest.fixture
def add(api, admin):
    def post(status=201, **fields):
        return api(admin).post("/connections", {"name": "main", "model": "gpt-4o-mini"} | fields, status)

    return post


def defaults(org):
    return [connection.name for connection in org.connections.filter(default=True)]


def test_a_key_is_stored_encrypted_and_never_returned(api, admin, add):
    created = add(api_key=f" {KEY}\n", input_cost_per_million=0.15, output_cost_per_million="0")
    assert (created["has_key"], created["input_cost_per_million"], created["output_cost_per_million"]) == (
        True,
        "0.15",
        "0.00",
    )
    assert api(admin).get("/connections") == {"items": [created], "count": 1}
    assert Connection.objects.get().api_key == KEY
    assert KEY not in str([created, *Connection.objects.values(), *AuditEntry.objects.values()])


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"name": "renamed", "context_window": 9000}, KEY),
        ({"model": "openai/gpt-4o"}, KEY),
        ({"api_base": "https://one.example/v1/"}, KEY),
        ({"model": "claude-sonnet-4-5"}, ""),
        ({"api_base": "https://two.example/v1"}, ""),
        ({"api_base": None}, ""),
        ({"api_base": "https://two.example/v1", "api_key": "new"}, "new"),
    ],
)
def test_a_key_does_not_follow_a_change_of_address_or_provider(api, admin, add, changes, key):
    created = add(api_key=KEY, api_base="https://one.example/v1")
    api(admin).patch(f"/connections/{created['id']}", changes)
    assert Connection.objects.get().api_key == key


def test_a_patch_leaves_the_other_fields_alone(api, admin, add):
    created = add(context_window=9000, action_format="json", options={"temperature": 0})
    assert api(admin).patch(f"/connections/{created['id']}", {"name": "new"}) == created | {"name": "new"}


def test_there_is_always_one_default(api, admin, org, add):
    first, second = add(name="first"), add(name="second")
    assert defaults(org) == ["first"]
    third = add(name="third", default=True)
    assert defaults(org) == ["third"]
    api(admin).patch(f"/connections/{third['id']}", {"default": False})
    assert defaults(org) == ["first"]
    api(admin).delete(f"/connections/{first['id']}", 204)
    assert api(admin).get(f"/connections/{second['id']}")["default"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("name", " "),
        ("name", "taken"),
        ("name", None),
        ("model", "gpt 4"),
        ("api_base", "localhost:8000"),
        ("api_base", "http://[::1"),
        ("api_base", "http://host:99999"),
        ("api_base", "https://user:password@host.example"),
        ("api_base", "http://169.254.0.1/v1"),
        ("api_key", "two\nlines"),
        ("context_window", 0),
        ("input_cost_per_million", -1),
        ("output_cost_per_million", "1e30"),
        ("options", {"num_retries": 3}),
        ("options", {"region": "os.environ/HOME"}),
        ("colour", "blue"),
    ],
)
def test_bad_input_is_refused_by_field(add, field, value):
    add(name="taken")
    [problem] = add(422, **{field: value})["detail"]
    assert problem["loc"][1] == field


def test_only_an_admin_of_the_organization_changes_or_tests(api, owner, outsider, add):
    path = f"/connections/{add()['id']}"
    api(owner).get(path)
    api(owner).post("/connections", {"name": "b", "model": "m"}, 403)
    for member, status in ((owner, 403), (outsider, 404)):
        api(member).patch(path, {"name": "mine"}, status)
        api(member).post(f"{path}/test", status=status)
        api(member).delete(path, status)
    api(outsider).get(path, 404)
    assert api(outsider).get("/connections")["count"] == 0


def test_the_test_makes_one_call_and_says_what_would_trouble_a_run(api, admin, add, model_server):
    path = f"/connections/{add(api_base=f'{model_server.url}/chat/completions', api_key=KEY)['id']}/test"
    model_server.script(call("report", ready=True), prose("Hello.").using(no_usage=True), error(401, message=KEY))
    good, weak, refused = (api(admin).post(path) for _ in range(3))
    assert (good["ok"], good["advice"], good["usage"]) == (True, [], model_server.bills[0].model_dump())
    assert (weak["ok"], len(weak["advice"])) == (True, 2)
    assert (refused["ok"], "401" in refused["message"], KEY in refused["message"]) == (False, True, False)
    assert [headers["Authorization"] for headers in model_server.headers] == [f"Bearer {KEY}"] * 3


def test_the_test_is_charged_to_the_month_and_never_crosses_its_cap(api, admin, add, model_server):
    made = add(api_base=model_server.url, input_cost_per_million=1, output_cost_per_million=2)
    path = f"/connections/{made['id']}/test"
    model_server.script(call("report", ready=True).using(usage=(100, 10)), error(401))
    assert [api(admin).post(path)["ok"] for _ in range(2)] == [True, False]
    assert api(admin).patch("/org", {"monthly_cost_usd": "0.0005"})["month"]["spent_usd"] == "0.00012"
    assert "monthly cap" in api(admin).post(path)["message"]
    assert len(model_server.requests) == 2
