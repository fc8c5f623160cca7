"""Signing and checking messages as Standard Webhooks (https://www.standardwebhooks.com) describes."""

import base64
import hmac
import re
import secrets
import time
from collections.abc import Mapping

PREFIX = "whsec_"
TOLERANCE_SECONDS = 300


def new_secret() -> str:
    return PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def signed_headers(secret: str, message_id: str, body: bytes) -> dict[str, str]:
    timestamp = str(int(time.time()))
    signature = _signature(secret, message_id, timestamp, body)
    return {"webhook-id": message_id, "webhook-timestamp": timestamp, "webhook-signature": signature}


def verified_id(secret: str, headers: Mapping[str, str], body: bytes) -> str:
    """The id of a message that is fresh and signed with this secret."""
    message_id, timestamp = headers.get("webhook-id", ""), headers.get("webhook-timestamp", "")
    if not re.fullmatch(r"[!-~]{1,200}", message_id) or not re.fullmatch(r"[0-9]{1,15}", timestamp):
        raise ValueError("Send the headers webhook-id, webhook-timestamp (in seconds) and webhook-signature.")
    expected = _signature(secret, message_id, timestamp, body).encode()
    if not any(hmac.compare_digest(expected, each.encode()) for each in headers.get("webhook-signature", "").split()):
        raise ValueError("The signature does not match.")
    if abs(time.time() - int(timestamp)) > TOLERANCE_SECONDS:
        raise ValueError(f"The timestamp is more than {TOLERANCE_SECONDS} seconds from now. Sign the message again.")
    return message_id


def _signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix(PREFIX))
    return "v1," + base64.b64encode(hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")).decode()
