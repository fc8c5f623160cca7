"""Handing litellm a connection's key so that it never reaches for the server's own."""

import json
import os
from typing import Any

from runs.llm.types import Endpoint, ProviderError

# Given no key, litellm sends the one in the environment to whatever address the connection names.
PLACEHOLDER_KEY = "no-key"
AWS_PROVIDERS = ("bedrock", "sagemaker")
# These sign in with accounts or files on the server, whatever key they are given.
SERVER_ACCOUNT_PROVIDERS = ("chatgpt", "github_copilot", "oci", "sap")
SECRET_ENDINGS = ("_KEY", "_TOKEN", "_SECRET", "_KEY_ID")
# Anything shorter is a stand-in, and could turn up in a request by chance.
SHORTEST_SECRET = 16


def uses_ambient(endpoint: Endpoint) -> bool:
    """The server's credentials go only to a provider's own address, and only with the operator's leave."""
    return endpoint.ambient_credentials and not endpoint.api_key and not endpoint.api_base


def withheld_secrets(endpoint: Endpoint) -> dict[str, str]:
    """The server's own secrets, by variable, which a call to this endpoint must not carry."""
    if uses_ambient(endpoint):
        return {}
    secrets = {name: os.environ[name] for name in os.environ if name.endswith(SECRET_ENDINGS)}
    return {name: key for name, key in secrets.items() if len(key) >= SHORTEST_SECRET and key not in endpoint.api_key}


def masked(text: str, api_key: str, shortest: int = 4) -> str:
    """The text without the key, or either half of an AWS pair."""
    for secret in sorted({api_key, *api_key.split(":")}, key=len, reverse=True):
        if len(secret) >= shortest:
            text = text.replace(secret, "[key]")
    return text


def check_credentials(endpoint: Endpoint) -> None:
    """Runs before litellm sees the model's id, at the mere sight of which some providers start to sign in."""
    prefix = endpoint.model.partition("/")[0].lower()
    if prefix in SERVER_ACCOUNT_PROVIDERS and not uses_ambient(endpoint):
        raise ProviderError(f"{prefix} signs in with the server's own account, which the operator has not allowed.")
    if any(marker in endpoint.api_key for marker in ("os.environ/", "oidc/")):
        raise ProviderError("Enter the key itself, not the name of a variable that holds it.")


def credential_arguments(endpoint: Endpoint, provider: str) -> dict[str, Any]:
    if uses_ambient(endpoint):
        return {}
    key = endpoint.api_key
    if provider.startswith("vertex_ai"):
        return {"vertex_credentials": _service_account(key)}
    if provider.startswith(AWS_PROVIDERS):
        key_id, _, secret = key.partition(":")
        if secret:
            return {"aws_access_key_id": key_id, "aws_secret_access_key": secret}
        if not key or provider.startswith("sagemaker"):
            raise ProviderError("AWS needs a key: a Bedrock API key, or ACCESS_KEY_ID:SECRET_ACCESS_KEY.")
    return {"api_key": key or PLACEHOLDER_KEY}


def _service_account(key: str) -> str:
    """Google's other kinds of credential file can name a program to run or a file to read."""
    try:
        account = json.loads(key)
        kept = {name: account[name] for name in ("project_id", "private_key", "client_email")}
    except (ValueError, KeyError, TypeError):
        raise ProviderError("Vertex AI needs the JSON of a service account's key file as its key.") from None
    return json.dumps(kept | {"type": "service_account", "token_uri": "https://oauth2.googleapis.com/token"})
