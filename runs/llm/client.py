"""One call to a model: one request, and a reply or a ProviderError."""

from contextlib import suppress
from functools import cache

from runs.llm.arguments import call_arguments
from runs.llm.credentials import withheld_secrets
from runs.llm.failures import explain
from runs.llm.library import completion, load_litellm
from runs.llm.replies import read_reply
from runs.llm.types import Endpoint, ProviderError, Reply, Request
from runs.llm.wire import one_exchange
from studio.core.budgeter.registry import fact
from studio.core.budgeter.tokens import tokenizer_for

OPENAI_FRAMING = 100
# Above Claude's tool-use preamble and the chat templates of open models, which run to some hundreds of tokens.
OTHER_FRAMING = 1_000


def complete(endpoint: Endpoint, request: Request) -> Reply:
    load_litellm()  # Before the clock starts.
    with one_exchange(request.timeout_seconds, withheld_secrets(endpoint)) as exchange:
        try:
            response = completion(call_arguments(endpoint, request))
            answer = exchange.response.json() if exchange.response else {}
            return read_reply(response, answer, request, endpoint.api_key)
        except ProviderError:
            raise
        except Exception as error:
            # The cause is left off because its text may hold the key.
            raise explain(error, exchange, endpoint.api_key) from None


@cache
def warm_up() -> None:
    """Pays for litellm's imports before the first call needs them, including those it leaves until a call."""
    request = Request([{"role": "user", "content": "Hello."}], None, None, max_tokens=1, timeout_seconds=1)
    # Outside an exchange the wire sends nothing and answers 404.
    with suppress(load_litellm().NotFoundError):
        completion(call_arguments(Endpoint("openai/warm-up", "http://localhost"), request))


def framing_tokens(model: str) -> int:
    """At least as many tokens as the provider adds of its own to a request with tools."""
    measured = max(fact(model, "token_count_framing") or 0, fact(model, "token_count_tool_framing") or 0)
    return max(int(measured) + OPENAI_FRAMING, 0 if tokenizer_for(model).exact else OTHER_FRAMING)
