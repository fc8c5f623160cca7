import copy
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from runs.llm.client import framing_tokens, warm_up
from runs.llm.types import Endpoint, without_opaque
from studio.core.budgeter.prices import Usage
from tests.model_formats import SIGNATURE
from tests.model_server import call, complete, prose, reply_cap
from tests.runs.llm.calling import CLAUDE, OLLAMA, OPENAI, RESPONSES, SCHEMA, after, ask, endpoint, every_format


@every_format
def test_a_tool_call_comes_back_with_the_usage_that_was_billed(model_server, model):
    model_server.script(complete("paid").using(text="Looks fine."))
    reply = ask(endpoint(model_server, model))
    [action] = reply.tool_calls
    assert (action.name, json.loads(action.arguments)) == ("__complete__", {"answer": "paid"})
    assert (reply.text, reply.cut, reply.usage) == ("Looks fine.", False, model_server.billed)
    assert "null" not in json.dumps(reply.message)
    assert [reply_cap(body) for body in model_server.requests] == [700]


@every_format
def test_missing_usage_is_not_made_up(model_server, model):
    model_server.script(complete().using(no_usage=True), complete().using(usage=(0, 0)))
    assert [ask(endpoint(model_server, model)).usage for _ in range(2)] == [None, None]


@pytest.mark.parametrize("model", [OPENAI, RESPONSES, CLAUDE])
def test_input_tokens_include_the_cached_ones(model_server, model):
    model_server.script(complete().using(usage=(1000, 10, 600, 300)))
    assert ask(endpoint(model_server, model)).usage == Usage(1000, 10, 600, 300)


@every_format
def test_a_reply_that_the_cap_ended_is_marked_cut(model_server, model):
    model_server.script(complete("word " * 500), prose("").using(thinking="Hm.", finish_reason="length"))
    assert [ask(endpoint(model_server, model), max_tokens=50).cut for _ in range(2)] == [True, True]


@pytest.mark.parametrize("model", [OPENAI, CLAUDE, OLLAMA])
@pytest.mark.parametrize("arguments", ['{"answer": "hal', "[1]", "", '{"answer": NaN}', None])
def test_a_malformed_reply_can_be_sent_back(model_server, model, arguments):
    broken = {"id": "call_1", "type": "function", "function": {"name": "no such.tool", "arguments": arguments}}
    history = after({"role": "assistant", "content": ""} | ({} if arguments is None else {"tool_calls": [broken]}))
    untouched = copy.deepcopy(history)
    model_server.script(complete())
    assert ask(endpoint(model_server, model), messages=history, cache_points=[2]).tool_calls
    assert history == untouched


@pytest.mark.parametrize("model", [CLAUDE, RESPONSES])
def test_opaque_fields_return_after_storage_unless_stripped(model_server, model):
    model_server.script(complete().using(thinking="Let me see."), complete(), complete())
    to = endpoint(model_server, model, options={"reasoning_effort": "low"})
    stored = json.loads(json.dumps(ask(to, max_tokens=4096).message))
    ask(to, messages=after(stored), max_tokens=4096)
    ask(to, messages=after(without_opaque(stored)), max_tokens=4096)
    assert [SIGNATURE in json.dumps(body) for body in model_server.requests] == [False, True, False]


def test_geminis_signature_returns_unless_stripped(model_server):
    part = {"functionCall": {"name": "__complete__", "args": {}}, "thoughtSignature": SIGNATURE}
    counts = {"promptTokenCount": 9, "candidatesTokenCount": 2, "thoughtsTokenCount": 30, "totalTokenCount": 41}
    answer = {"candidates": [{"content": {"role": "model", "parts": [part]}}], "usageMetadata": counts}
    model_server.respond_with(lambda body: prose("").using(raw_body=json.dumps(answer)))
    to = endpoint(model_server, "gemini/gemini-2.5-pro")
    reply = ask(to)
    ask(to, messages=after(reply.message))
    ask(to, messages=after(without_opaque(reply.message)))
    assert reply.usage == Usage(9, 32)
    assert [SIGNATURE in json.dumps(body) for body in model_server.requests] == [False, True, False]


def test_bedrock_tool_names_come_back_as_declared(model_server):
    def answer(body):
        use = {"toolUseId": "t1", "name": body["toolConfig"]["tools"][0]["toolSpec"]["name"], "input": {}}
        output = {"message": {"role": "assistant", "content": [{"toolUse": use}]}}
        usage = {"inputTokens": 9, "outputTokens": 2, "totalTokens": 11}
        return prose("").using(raw_body=json.dumps({"output": output, "stopReason": "tool_use", "usage": usage}))

    model_server.respond_with(answer)
    to = endpoint(model_server, "bedrock/amazon.nova-pro-v1:0", api_key="ID:secret", options={"region": "eu-west-1"})
    reply = ask(to)
    assert (reply.tool_calls[0].name, reply.usage) == ("__complete__", Usage(9, 2))
    assert "Credential=ID/" in model_server.headers[0]["Authorization"]
    assert "/eu-west-1/" in model_server.headers[0]["Authorization"]


@pytest.mark.parametrize("options", [{"thinking_budget": 9000}, {"reasoning_effort": "high"}])
def test_thinking_gives_way_to_the_reply_cap(model_server, options):
    model_server.script(complete(), complete())
    for cap in (2000, 512):
        ask(endpoint(model_server, CLAUDE, options=options | {"temperature": 0}), max_tokens=cap)
    roomy, tight = model_server.requests
    assert (roomy["max_tokens"], roomy["thinking"]["budget_tokens"], "temperature" in roomy) == (2000, 1488, False)
    assert (tight["max_tokens"], "thinking" in tight) == (512, False)


@pytest.mark.parametrize(("model", "marks"), [(CLAUDE, 3), (OPENAI, 0), (OLLAMA, 0)])
def test_cache_points_are_marked_only_where_needed(model_server, model, marks):
    model_server.script(complete(), complete())
    to = endpoint(model_server, model)
    ask(to, messages=after(ask(to).message), cache_points=[0, 2, 3])
    assert json.dumps(model_server.requests[1]).count("cache_control") == marks


@pytest.mark.parametrize(("model", "kind"), [("openai/local", "json_schema"), ("openai/gpt-3.5-turbo", "json_object")])
def test_the_json_format_uses_what_the_model_offers(model_server, model, kind):
    model_server.script(call("look", page=2))
    reply = ask(endpoint(model_server, model), tools=[], reply_schema=SCHEMA)
    assert model_server.requests[0]["response_format"]["type"] == kind
    assert json.loads(reply.text) == {"thought": "", "action": "look", "action_input": {"page": 2}}


def test_ollama_is_told_the_window_and_the_schema(model_server):
    model_server.script(complete())
    ask(endpoint(model_server, "ollama/llama3", context_window=16_384), tools=[], reply_schema=SCHEMA)
    assert model_server.paths == ["/api/chat"]
    assert (model_server.requests[0]["options"]["num_ctx"], model_server.requests[0]["format"]) == (16_384, SCHEMA)


@pytest.mark.parametrize("model", ["Qwen/Qwen3-8B", "nscale/some-model", "fireworks_ai/some-model"])
def test_any_compatible_server_gets_the_tools(model_server, model):
    model_server.script(complete())
    assert ask(Endpoint(model, model_server.url)).tool_calls


def test_text_that_a_database_would_refuse_is_replaced(model_server):
    model_server.script(prose("a\x00b"))
    assert ask(endpoint(model_server)).message["content"] == "a\ufffdb"


@pytest.mark.parametrize(("key", "shown"), [("sk-0123456789abcdef", "[key]"), ("local", "local")])
def test_a_real_key_is_masked_when_a_reply_echoes_it(model_server, key, shown):
    model_server.script(complete(key).using(text=key))
    reply = ask(endpoint(model_server, api_key=key))
    assert (reply.text, json.loads(reply.tool_calls[0].arguments)) == (shown, {"answer": shown})


def test_calls_in_many_threads_each_get_their_own_reply(model_server):
    warm_up()
    model_server.respond_with(lambda body: prose(body["messages"][0]["content"]).using(delay=0.05))

    def echo(text):
        return ask(endpoint(model_server), messages=[{"role": "user", "content": text}]).text

    texts = [str(number) for number in range(60)]
    with ThreadPoolExecutor(30) as pool:
        assert list(pool.map(echo, texts)) == texts


def test_framing_allows_for_a_preamble_that_we_cannot_count():
    assert 0 < framing_tokens(OPENAI) < 530 < framing_tokens(CLAUDE)
