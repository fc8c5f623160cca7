"""JSON in which decimals stay exact in both directions."""

import json
import re
from decimal import Decimal
from typing import Any, NoReturn

from django.http import HttpRequest
from ninja.parser import Parser
from ninja.renderers import JSONRenderer
from ninja.responses import NinjaJSONEncoder

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
SUSPECT_ESCAPE = re.compile(rb"\\u(0000|[dD][89a-fA-F])")


class ExactEncoder(NinjaJSONEncoder):
    def default(self, o: Any) -> Any:
        return format(o, "f") if isinstance(o, Decimal) else super().default(o)


class ExactRenderer(JSONRenderer):
    encoder_class = ExactEncoder


class ExactParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        body = exact_json(request.body.decode("utf-8-sig"))
        if SUSPECT_ESCAPE.search(request.body) and storable(body) != body:
            raise ValueError("Text must not hold NUL or half of a surrogate pair.")
        return body


def exact_json(text: str) -> Any:
    return json.loads(text, parse_float=_decimal, parse_constant=_refuse)


def storable(value: Any) -> Any:
    """The value with the characters that PostgreSQL refuses replaced."""
    if isinstance(value, str):
        return UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    return [storable(item) for item in value] if isinstance(value, list) else value


def _decimal(text: str) -> Decimal:
    number = Decimal(text)
    # Written out in full, 1e999999 would be a megabyte of zeros.
    return number if abs(number.adjusted()) <= 400 else _refuse(text)


def _refuse(text: str) -> NoReturn:
    raise ValueError(f"{text[:40]} is not a usable number.")
