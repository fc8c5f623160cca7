import pytest

from studio.core.orgs.models import Connection

LOCAL = {"name": "local", "model": "openai/smol", "api_base": "http://localhost:8080/v1"}


@pytest.fixture
def post(signed_in, admin):
    return lambda fields, path="/connections/new": signed_in(admin).post(path, fields)


def test_a_listed_model_needs_only_a_name(post):
    assert post({"name": "main", "model": "openai/gpt-4o-mini"}).status_code == 302
    assert Connection.objects.get().input_cost_per_million is None


def test_the_form_insists_on_what_the_registry_lacks(post):
    response = post(LOCAL | {"api_key": "sk-typed"})
    assert response.status_code == 422
    assert set(response.context["form"].errors) == {
        "context_window",
        "input_cost_per_million",
        "output_cost_per_million",
    }
    assert b"openai/smol" in response.content
    assert b"sk-typed" not in response.content


def test_free_sets_both_prices_to_nothing(post):
    free = LOCAL | {"context_window": 8192, "free": "on"}
    assert set(post(free | {"input_cost_per_million": "2"}).context["form"].errors) == {"free"}
    post(free)
    assert list(Connection.objects.values_list("input_cost_per_million", "output_cost_per_million")) == [(0, 0)]


@pytest.mark.parametrize(
    ("field", "value"), [("temperature", "9"), ("api_base", "nowhere"), ("context_window", "1e99"), ("name", "a\x00")]
)
def test_a_message_lands_beside_its_field(post, field, value):
    assert set(post({"name": "main", "model": "gpt-4o", field: value}).context["form"].errors) == {field}


def test_an_empty_key_field_keeps_the_stored_key_until_it_is_removed(post):
    fields = {"name": "main", "model": "gpt-4o", "temperature": "0"}
    post(fields | {"api_key": "sk-1"})
    path = f"/connections/{Connection.objects.get().id}"
    post(fields, path)
    assert (Connection.objects.get().api_key, Connection.objects.get().options) == ("sk-1", {"temperature": 0})
    post(fields | {"forget_key": "on"}, path)
    assert Connection.objects.get().api_key == ""


def test_testing_another_address_neither_sends_the_stored_key_nor_saves(post, model_server):
    fields = {"name": "main", "model": "gpt-4o"}
    post(fields | {"api_key": "sk-stored"})
    post(fields | {"api_base": model_server.url, "test": "1"}, f"/connections/{Connection.objects.get().id}")
    assert "sk-stored" not in str(model_server.headers[0])
    assert (Connection.objects.get().api_base, Connection.objects.get().api_key) == ("", "sk-stored")


def test_the_pages_are_for_the_organizations_admins(signed_in, org, owner, outsider):
    path = f"/connections/{org.connections.create(name='main', model='gpt-4o').id}"
    for member, status in ((owner, 403), (outsider, 404)):
        assert signed_in(member).get(path).status_code == status
        assert signed_in(member).post(f"{path}/delete").status_code == status


def test_suggestions_start_with_the_models_maker(signed_in, admin):
    response = signed_in(admin).get("/connections/listed", {"model": "Sonnet"})
    assert response.context["suggestions"][0].startswith("anthropic/claude-sonnet")
