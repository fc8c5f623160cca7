from decimal import Decimal
from urllib.parse import parse_qsl, unquote

import httpx
import pydantic
import pytest
from django.core.exceptions import ValidationError
from hypothesis import given
from hypothesis import strategies as st

from runs.actions.http_request import HttpCall

BASE = "https://erp.example"
HOSTILE = st.lists(st.sampled_from([*"/\\.?#@&=%:; {}\r\né", "..", "%2e", "{id}", "a"]), min_size=1).map("".join)


@given(HOSTILE, HOSTILE)
def test_a_value_stays_in_its_place(segment, text):
    call = HttpCall(url=BASE + "/orders/{id}/lines?q={q}&fixed=1")
    try:
        url = httpx.URL(call.request({"id": segment, "q": text, "more": text}).url)
    except ValueError:
        assert "." in unquote(segment)
        return
    path, _, query = url.raw_path.decode().partition("?")
    assert (url.host, [unquote(part) for part in path.split("/")]) == ("erp.example", ["", "orders", segment, "lines"])
    assert parse_qsl(query) == [("q", text), ("fixed", "1"), ("more", text)]


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"id": ""},
        {"id": ".."},
        {"id": "../admin"},
        {"id": "%2e%2e"},
        {"id": "1", "tenant": "other"},
        {"id": "1", "Tenant[]": "other"},
        {"id": "1", "_method": "DELETE"},
        {"id": "1", "trace": "a\r\nX-Admin: 1"},
        {"id": "1" * 9000},
    ],
)
def test_arguments_that_would_reach_further_are_refused(arguments):
    trace = {"name": "trace", "place": "header", "required": False}
    call = HttpCall(url=BASE + "/orders/{id}?tenant=ours", parameters=[trace], other_arguments=True)
    with pytest.raises((ValueError, ValidationError)):
        call.request(arguments)


PARAMETERS = [
    {"name": "id", "type": "integer"},
    {"name": "amount", "type": "number", "sent_as": "payment.amount"},
    {"name": "on", "type": "date", "sent_as": "payment.on"},
    {"name": "notify", "type": "boolean", "place": "query"},
    {"name": "tags", "multiple": True, "required": False},
    {"name": "company", "type": "choice", "choices": ["de", "fr"], "place": "header", "sent_as": "X-Company"},
]
GIVEN = {"id": "7", "amount": "12345678901234567.10", "on": "2026-03-31", "notify": False, "company": "de"}


def test_listed_parameters_are_typed_and_go_to_their_places():
    call = HttpCall(method="put", url=BASE + "/orders/{id}", parameters=PARAMETERS)
    request = call.request(GIVEN)
    assert request.url == BASE + "/orders/7?notify=false"
    assert request.body == b'{"payment":{"amount":12345678901234567.10,"on":"2026-03-31"}}'
    assert request.headers == {"X-Company": "de", "Content-Type": "application/json"}
    for wrong in ({"amount": "lots"}, {"company": "us"}, {"unlisted": 1}):
        with pytest.raises(ValidationError, match=next(iter(wrong))):
            call.request(GIVEN | wrong)


def test_a_body_may_be_a_form():
    call = HttpCall(method="POST", url=BASE, body_format="form")
    assert call.request({"a": "x&y", "b": [1, Decimal("2.50")]}).body == b"a=x%26y&b=1&b=2.50"


@pytest.mark.parametrize(
    ("definition", "said"),
    [
        ({"url": "https://{host}/orders"}, "host must be fixed"),
        ({"url": BASE + "{rest}"}, "host must be fixed"),
        ({"url": BASE + "/?{name}=1"}, "only be a value"),
        ({"url": BASE + "/{order id}"}, "Write each parameter"),
        ({"url": "erp.example/orders"}, "starts with https"),
        ({"url": "https://erp.example:99999"}, "starts with https"),
        ({"url": "https://me:pass@erp.example"}, "password"),
        ({"parameters": [{"name": "a", "place": "path"}]}, "appear there"),
        ({"parameters": [{"name": "a", "place": "body"}]}, "has no body"),
        ({"parameters": [{"name": "Host", "place": "header"}]}, "sets Host itself"),
        ({"parameters": [{"name": "a"}, {"name": "b", "sent_as": "a"}]}, "already sent"),
        ({"headers": [{"name": "X-A", "value": "1\r\nX-B: 2"}]}, "one line"),
        ({"headers": [{"name": "Authorization", "value": "Bearer abc"}]}, "in a secret"),
    ],
)
def test_a_definition_that_cannot_be_safe_is_explained(definition, said):
    with pytest.raises(pydantic.ValidationError, match=said):
        HttpCall(**{"url": BASE} | definition)
