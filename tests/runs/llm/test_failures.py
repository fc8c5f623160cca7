import socket
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from runs.llm.credentials import credential_arguments
from runs.llm.types import Endpoint
from tests.model_server import complete, error, hang_up, prose
from tests.runs.llm.calling import CLAUDE, OPENAI, OPENING, ask, endpoint, every_format, failure

SERVER_KEY = "the-operators-own-key-0123456789"


@every_format
@pytest.mark.parametrize(
    ("reply", "kind", "maybe_billed"),
    [
        (error(429), "retry", False),
        (error(529), "retry", False),
        (error(504), "retry", True),
        (error(401), "fatal", False),
        (error(422), "fatal", False),
        (error(429, message="insufficient_quota"), "fatal", False),
        (error(400, message="Conversation roles must alternate user/assistant"), "fatal", False),
        (error(400, message="Invalid `signature` in `thinking` block"), "fatal", False),
        (error(400, message="prompt is too long: 210000 tokens > 200000 maximum"), "overflow", False),
        (error(400, message="the request exceeds the available context size"), "overflow", False),
        (error(307).using(headers={"Location": "/v1/chat/completions"}), "fatal", False),
        (hang_up(), "retry", True),
        (prose("").using(raw_body="<html>Sign in</html>"), "retry", True),
        (prose("").using(raw_body="{}"), "retry", True),
        (prose("").using(raw_body="[" * 5000), "retry", True),
    ],
)
def test_a_failed_call_is_one_request_and_says_what_to_do(model_server, model, reply, kind, maybe_billed):
    model_server.script(reply, complete())
    problem = failure(endpoint(model_server, model))
    assert (problem.kind, problem.maybe_billed, len(model_server.requests)) == (kind, maybe_billed, 1)
    assert str(problem).endswith(".")


def test_a_time_out_may_have_been_billed(model_server):
    release = threading.Event()
    model_server.script(complete(), complete().using(wait_for=release))
    ask(endpoint(model_server))
    problem = failure(endpoint(model_server), timeout_seconds=0.3)
    release.set()
    assert (problem.kind, problem.maybe_billed) == ("retry", True)


def test_a_refused_connection_cost_nothing():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        problem = failure(Endpoint(OPENAI, f"http://127.0.0.1:{closed.getsockname()[1]}/v1"))
    assert (problem.kind, problem.maybe_billed) == ("retry", False)


def test_retry_after_is_read_as_seconds_or_a_date(model_server):
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1), usegmt=True)
    model_server.script(*(error(429, retry_after=value) for value in (7, later, "soon", "nan")))
    waits = [failure(endpoint(model_server)).retry_after for _ in range(4)]
    assert waits == [7, pytest.approx(3600, abs=100), None, None]


def test_the_scripted_server_refuses_what_providers_refuse(model_server):
    model_server.script(complete())
    unanswered = [*OPENING, ask(endpoint(model_server)).message, {"role": "user", "content": "Go on."}]
    assert "not followed by their results" in str(failure(endpoint(model_server), messages=unanswered))
    model_server.window = 710
    assert failure(endpoint(model_server)).kind == "overflow"


def test_an_echoed_key_is_masked(model_server, caplog):
    model_server.script(error(401, message="Incorrect key sk-secret-123"))
    problem = failure(endpoint(model_server, api_key="sk-secret-123"))
    assert str(problem).endswith("answered 401: Incorrect key [key]. Check the key.")
    assert "sk-secret" not in caplog.text


@pytest.mark.parametrize("ambient", [False, True])
@pytest.mark.parametrize("model", [OPENAI, CLAUDE, "groq/some-model", "azure/deployment"])
def test_the_servers_own_key_never_goes_to_a_connections_address(model_server, monkeypatch, model, ambient):
    for provider in ("OPENAI", "ANTHROPIC", "GROQ", "AZURE"):
        monkeypatch.setenv(f"{provider}_API_KEY", SERVER_KEY)
    model_server.script(complete())
    ask(endpoint(model_server, model, ambient_credentials=ambient))
    assert SERVER_KEY not in str(model_server.headers[0])


def test_a_token_that_a_provider_prefers_to_the_key_stops_the_call(model_server, monkeypatch):
    monkeypatch.setenv("GIGACHAT_ACCESS_TOKEN", SERVER_KEY)
    problem = failure(Endpoint("gigachat/GigaChat-2", model_server.url))
    assert (problem.kind, model_server.requests) == ("fatal", [])
    assert "GIGACHAT_ACCESS_TOKEN" in str(problem)


def test_the_servers_own_key_needs_the_operators_leave():
    assert credential_arguments(Endpoint(OPENAI), "openai") == {"api_key": "no-key"}
    assert credential_arguments(Endpoint(OPENAI, ambient_credentials=True), "openai") == {}


@pytest.mark.parametrize(
    ("model", "key", "words"),
    [
        (OPENAI, "os.environ/OPENAI_API_KEY", "the key itself"),
        ("bedrock/amazon.nova-pro-v1:0", "", "AWS needs a key"),
        ("vertex_ai/gemini-2.5-pro", "key.json", "service account"),
        ("langgraph/agent", "", "cannot be held to a run's limits"),
    ],
)
def test_a_connection_that_would_escape_its_limits_sends_nothing(model_server, model, key, words):
    problem = failure(endpoint(model_server, model, api_key=key))
    assert words in str(problem)
    assert (problem.kind, model_server.requests) == ("fatal", [])
