"""JSON in which decimals stay exact in both directions."""

import json
import re
from decimal import Decimal, InvalidOperation
from typing import Any, NoReturn

from django.http import HttpRequest
from ninja.parser import Parser
from ninja.renderers import JSONRenderer
from ninja.responses import NinjaJSONEncoder

from studio.core.text import storable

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


def _decimal(text: str) -> Decimal:
    try:
        number = Decimal(text)
    except InvalidOperation:
        _refuse(text)
    # Written out in full, 1e999999 would be a megabyte of zeros.
    return number if abs(number.adjusted()) <= 400 else _refuse(text)


def _refuse(text: str) -> NoReturn:
    raise ValueError(f"{text[:40]} is not a usable number.")
