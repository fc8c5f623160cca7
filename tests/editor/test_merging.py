import pytest
from hypothesis import given
from hypothesis import strategies as st

from studio.editor.merging import Merge


def merged(base, mine, theirs):
    merge = Merge()
    return merge.of(base, mine, theirs), [clash.place for clash in merge.clashes]


def steps(names, **changes):
    return [{"name": name, **changes.get(name, {})} for name in names]


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "expected"),
    [
        ({}, {"caps": {"cost": 1}}, {"caps": {"calls": 2}}, {"caps": {"cost": 1, "calls": 2}}),
        ({"a": 1, "b": 1}, {"b": 1}, {"a": 1, "b": 2}, {"b": 2}),
        (steps("abc"), steps("cab"), steps("abc", a={"x": 1}), steps("cab", a={"x": 1})),
        (steps("ab"), steps("axb"), steps("aby"), steps("axby")),
        (steps("abc"), steps("ac"), steps("abc", c={"x": 1}), steps("ac", c={"x": 1})),
        ([{"x": 1}, {"x": 2}], [{"x": 3}, {"x": 2}], [{"x": 1}, {"x": 4}], [{"x": 3}, {"x": 4}]),
    ],
)
def test_changes_to_different_things_are_both_kept(base, mine, theirs, expected):
    assert merged(base, mine, theirs) == merged(base, theirs, mine) == (expected, [])


@pytest.mark.parametrize(
    ("base", "mine", "theirs", "place"),
    [
        ({"a": 1}, {"a": 2}, {"a": 3}, ("a",)),
        (steps("ab"), steps("a"), steps("ab", b={"x": 1}), ("b",)),
        ([], steps("a", a={"x": 1}), steps("a", a={"y": 1}), ("a",)),
        (steps("abc"), steps("bac"), steps("acb"), ()),
        ([{"x": 1}, {"x": 2}], [{"x": 2}, {"x": 1}], [{"x": 1, "y": 1}, {"x": 2}], ()),
    ],
)
def test_changes_to_the_same_thing_clash(base, mine, theirs, place):
    assert merged(base, mine, theirs)[1] == [place]


def test_a_choice_does_not_cover_a_later_value():
    first = Merge()
    first.of(1, 2, 3)
    again = Merge({first.clashes[0].id: "theirs"})
    assert (again.of(1, 2, 3), again.clashes) == (3, [])
    again.of(1, 2, 4)
    assert len(again.clashes) == 1


SETTINGS = st.dictionaries(st.sampled_from("abcd"), st.integers(0, 2))


@given(SETTINGS, SETTINGS, SETTINGS)
def test_every_change_is_kept_or_reported(base, mine, theirs):
    result, clashes = merged(base, mine, theirs)
    for side in (mine, theirs):
        for key in "abcd":
            assert side.get(key) in (base.get(key), result.get(key)) or (key,) in clashes
