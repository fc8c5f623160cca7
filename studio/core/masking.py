"""Hiding secrets in what another system says. Mask first and cut afterwards: half a secret is not found."""

import base64
import re
from collections.abc import Iterable, Iterator
from html.entities import codepoint2name
from typing import Any

MASK = "[secret]"
SHORTEST_SECRET = 8
# What form encoding and URL-safe base64 put in a character's place.
STAND_INS = {" ": "+", "+": "- ", "/": "_"}


class Mask:
    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in secrets for part in _parts(secret) for form in _forms(part)}
        # Longest first, so that a secret which holds another goes whole. Each alone is found far faster than a union.
        self._patterns = [re.compile("".join(map(_spellings, form))) for form in sorted(forms, key=len, reverse=True)]

    def __call__(self, value: Any) -> Any:
        """Text, or any JSON value."""
        if isinstance(value, dict):
            return {self(key): self(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self(item) for item in value]
        text = masked = str(value)
        if len(text) >= SHORTEST_SECRET:
            for pattern in self._patterns:
                masked = pattern.sub(MASK, masked)
        return value if masked == text else masked


def _parts(secret: str) -> set[str]:
    """A server may echo only the password of `user:password`, or the token of `Bearer token`."""
    return {part for part in (secret, re.split("[: ]", secret, maxsplit=1)[-1]) if len(part) >= SHORTEST_SECRET}


def _forms(secret: str) -> Iterator[str]:
    raw = secret.encode()
    yield from (secret, raw.hex(), base64.b64encode(raw).decode().rstrip("="))
    # Inside longer text, base64 spells it in one of three ways. The characters at each end depend on its neighbours.
    for lead in range(3):
        yield base64.b64encode(bytes(lead) + raw).decode()[(lead * 4 + 2) // 3 : (lead + len(raw)) * 4 // 3]


def _spellings(character: str) -> str:
    """The character as it is, or as addresses, JSON and HTML escape it, once or several times over."""
    if character.isalnum():
        return character
    code = ord(character)
    name = codepoint2name.get(code, "apos")
    escapes = rf"%(?:25){{0,2}}{code:02x}|\\{{1,4}}u{code:04x}|&#0*{code};|&#x0*{code:x};|&{name};"
    return rf"(?:(?i:{escapes})|\\{{0,7}}[{re.escape(character + STAND_INS.get(character, ''))}])"
