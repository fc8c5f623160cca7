import json

import pytest

from documents.query import Query

TYPES = {"vendor": "text", "amount": "decimal"}


def test_shorthands_become_conditions():
    query = Query(where={"a": 1, "b": [1, 2], "c": None, "d": {"gte": 1, "lt": 5}})
    assert query.conditions() == [
        ("a", "eq", 1),
        ("b", "in", [1, 2]),
        ("c", "empty", True),
        ("d", "gte", 1),
        ("d", "lt", 5),
    ]


@pytest.mark.parametrize("test", [{"like": "x"}, {"in": "x"}, {"gt": None}, {"empty": "yes"}, {"eq": {"a": 1}}])
def test_malformed_conditions_are_refused(test):
    with pytest.raises(ValueError, match="where"):
        Query(where={"vendor": test})


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"sort": ["-total"]}, "The columns are: vendor, amount"),
        ({"sum": ["vendor"]}, "cannot be summed"),
        ({"group_by": ["vendor"], "sort": ["amount"]}, "only by: vendor, count"),
    ],
)
def test_mistakes_say_how_to_fix_them(query, message):
    with pytest.raises(ValueError, match=message):
        Query(**query).check(TYPES)


def test_schema_stays_small():
    assert len(json.dumps(Query.model_json_schema())) < 600
