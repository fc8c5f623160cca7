from decimal import Decimal

import pytest
from django.core.exceptions import BadRequest, ValidationError

from studio.core.pages.forms import errors_on
from studio.core.pages.schema_forms import SchemaForm
from tests.html_forms import fields_of

ROW = {
    "type": "object",
    "properties": {
        "PO No.": {"type": "string"},
        "amount": {"type": "number"},
        "due": {"type": "string", "format": "date"},
        "paid": {"type": "boolean"},
    },
    "required": ["amount"],
}
SCHEMA = {
    "properties": {
        "rows": {
            "anyOf": [{"type": "array", "items": {"$ref": "#/$defs/Row"}}, {"type": "string", "format": "document"}]
        },
        "tags": {"type": "array", "items": {"enum": ["a", "b"]}},
        "urgent": {"type": "boolean", "default": True},
        "where": {"type": "object"},
    },
    "required": ["rows"],
    "$defs": {"Row": ROW},
}
START = {
    "where": {"a": {"gte": Decimal("1.50")}, "b": [None, "", True, "x\r\ny"]},
    "rows": [{"amount": Decimal("500.10"), "PO No.": " 007"}],
    "tags": ["b", "a"],
}


def sent(form, **typed):
    return SchemaForm(SCHEMA, fields_of(str(form)) | typed, initial=START, documents=[("doc:doc_1", "March")])


@pytest.fixture
def form():
    return SchemaForm(SCHEMA, initial=START, documents=[("doc:doc_1", "March")])


def test_an_untouched_form_gives_back_its_value(form):
    again = sent(form)
    assert again.is_valid()
    assert repr(again.value) == repr(START)


def test_values_come_out_typed(form):
    typed = {"rows.0.amount": "1,200.50", "rows.0.due": "2026-03-31", "rows.0.paid": "false"}
    again = sent(form, urgent="false", tags=["", "a"], **typed)
    assert again.is_valid()
    assert again.value["rows"] == [{"amount": Decimal("1200.50"), "PO No.": " 007", "due": "2026-03-31", "paid": False}]
    assert (again.value["urgent"], again.value["tags"]) == (False, ["a"])


@pytest.mark.parametrize("typed", ["12,50", "1,200", "1e5", "NaN", "five"])
def test_a_doubtful_number_is_refused_and_kept(form, typed):
    again = sent(sent(form, **{"rows.0.amount": typed}))
    assert list(again.errors) == ["rows.0.amount"]
    assert fields_of(str(again))["rows.0.amount"] == [typed]


def test_rows_are_added_moved_and_removed_without_submitting(form):
    added = sent(form, _change="add 0 rows")
    assert not added.is_valid()
    assert not added.errors
    moved = sent(added, _change="up 1 rows", **{"rows.1.amount": "7"})
    assert [row["amount"] for row in sent(moved).value["rows"]] == [7, Decimal("500.10")]
    assert sent(sent(moved, _change="remove 1 rows")).value["rows"] == [{"amount": 7}]


def test_a_required_value_in_a_row_is_asked_for(form):
    assert sent(form, **{"rows.0.amount": ""}).errors == {"rows.0.amount": ["Fill this in."]}


def test_a_branch_can_be_switched_to_a_document(form):
    switched = sent(form, _change="", **{"rows:as": "1"})
    assert sent(switched, rows="doc:doc_1").value["rows"] == "doc:doc_1"
    assert "rows" in sent(switched, rows="doc:doc_2").errors


def test_a_name_typed_twice_loses_neither_entry(form):
    twice = sent(sent(form, _change="add 0 where"), **{"where.2~name": "a", "where.2~": "x"})
    assert twice.errors == {"where.2~name": ["This name is used twice."]}
    assert sent(twice, **{"where.2~name": "c"}).value["where"] == START["where"] | {"c": "x"}


def test_a_refusal_lands_beside_its_field(form):
    again = sent(form)
    assert again.is_valid()
    with errors_on(again):
        raise ValidationError({"arguments.rows.0.PO No.": "Unknown.", "rows": "Too few.", "other": "No."})
    assert again.errors == {"rows.0.PO%20No%2E": ["Unknown."], "rows": ["Too few."], "__all__": ["No."]}


def test_rows_past_those_shown_are_kept():
    rows = [{"amount": number} for number in range(500)]
    form = SchemaForm(SCHEMA, {"rows.0.amount": "9"}, initial={"rows": rows})
    assert form.value["rows"] == [{"amount": 9}, *rows[1:]]


@pytest.mark.parametrize("state", ["[", "[]", '{"a":' * 99 + "1" + "}" * 99])
def test_damaged_state_is_a_bad_request(state):
    with pytest.raises(BadRequest):
        SchemaForm(SCHEMA, {"_state": state})
