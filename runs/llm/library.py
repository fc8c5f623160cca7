"""Loading litellm: late, because it takes seconds, and set up so that it calls nobody of its own accord."""

import logging
import os
import threading
from functools import cache
from typing import Any

from runs.llm.wire import http_client

ENVIRONMENT = {
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # Otherwise it loads any .env file that it finds.
    "LITELLM_RUST": "false",  # Its native client would go around our transport.
}

_loading = threading.Lock()


def load_litellm() -> Any:
    with _loading:
        return _configured()


def completion(arguments: dict[str, Any]) -> Any:
    litellm = load_litellm()
    # Marked as internal, a call skips litellm's own logging and billing, a fifth of its work.
    with litellm._internal_context.internal_sub_call():
        return litellm.completion(**arguments)


@cache
def _configured() -> Any:
    os.environ.update(ENVIRONMENT)
    import litellm
    from litellm._service_logger import ServiceLogging
    from litellm.llms.custom_httpx.http_handler import HTTPHandler

    litellm.disable_hf_tokenizer_download = True
    litellm.suppress_debug_info = True
    litellm.telemetry = False
    # Its log lines quote prompts and providers' answers, which may echo a key.
    logging.getLogger("LiteLLM").disabled = True
    # It would price each reply again, and start an event loop to report the call to nobody: a fifth of what is left.
    litellm.utils.update_response_metadata = ServiceLogging.service_success_hook = lambda *_, **__: None
    # Providers behind OpenAI's SDK take the first; there is no setting for the client that all the others make.
    litellm.client_session = client = http_client()
    HTTPHandler.create_client = lambda handler: client
    return litellm
