"""Opening and saving content without touching it gives the same content."""

import json

from django.utils.datastructures import MultiValueDict
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from studio.core.cases.models import Case
from studio.core.content.agent import Agent
from studio.core.content.schema import parse_content
from studio.editor.drafts import as_stored
from studio.editor.forecast import forecast
from studio.editor.forms import ContentForm, content_schema
from studio.editor.outline import outline
from studio.editor.steps import MODELS
from studio.editor.wording import differences
from tests.html_forms import fields_of

TEXT = st.text(' \t\r\n"<&.é0a', max_size=8)
PROSE = TEXT.map("Do {}".format)
MONEY = st.sampled_from([0, 5, 0.5, 1e-07, "0.50", "12.00000001"])
ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | MONEY | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT.map("k{}".format), inner, max_size=2),
    max_leaves=5,
)


def some(required=None, /, **optional):
    fixed = {name: st.just(part) if isinstance(part, str) else part for name, part in (required or {}).items()}
    return st.fixed_dictionaries(fixed, optional=optional)


def one(*values):
    return st.sampled_from(values)


CHOICE = some({"name": "pick", "type": "choice", "choices": st.lists(TEXT.map("c{}".format), min_size=1, max_size=2)})
VALUE = some({"name": "file"}, type=one("text", "document"), required=st.booleans(), label=TEXT, multiple=st.booleans())
VALUES = st.tuples(CHOICE, VALUE).map(list)
BUDGET = some(max_cost_usd=st.none() | MONEY, max_llm_calls=one(None, 0, 20))
AGENT = {
    "connection": one(None, "main", "gone"),
    "tools": st.permutations([{"name": "matcher"}, {"type": "action", "name": "read_document"}, {"name": "gone"}]),
    "skills": one([], ["b", "a", "b"]),
    "answer_fields": VALUES,
    "context_window_strategy": one("full", "summarize"),
    "context": some(threshold=one(0.8, 1, "0.5"), segments=some(rules=one(0, None))),
    "max_iterations": one(10, 40),
    "on_stuck": some(action=one("fail", "escalate")),
    "llm_budget": BUDGET,
}
WHEN = st.none() | some({"value": "@input.file"}, operator=one("eq", "gt"), to=TEXT | one(5, True))
CHECK = some({"field": "amount"}, tolerance=MONEY, limit=one(None, "at_most"), sources=one([], ["b", "a"]))
CLEAN = some({"field": "ref"}, ignore=one([], ["letters", "case"]), prefixes=one(["INV "]), inside=one(["a"]))
PASS = some(
    {"match_on": one(["ref"])},
    compare=st.lists(CHECK, max_size=2),
    group=st.booleans(),
    clean=st.lists(CLEAN, max_size=1),
)
STEPS = {
    "match": some(
        {
            "sources": one({"b": "@input.file", "a": ["table:x", "doc:doc_1"]}),
            "passes": st.lists(PASS, min_size=1, max_size=2),
        },
        fields=st.dictionaries(TEXT.map("f{}".format), some(b=PROSE, a=PROSE), max_size=2),
        exclude=st.lists(some({"field": "ref", "when": "blank", "reason": PROSE}, value=TEXT), max_size=1),
    ),
    "agent": some({"objective": PROSE}, **AGENT),
    "action": some(
        {"action": one("log_finding", "read_document", "gone")},
        arguments=some(rows=ANY | st.lists(some(ref=ANY, amount=ANY), max_size=2), where=ANY, document=TEXT),
    ),
    "approval": some(
        {"question": PROSE}, when=WHEN, on_reject=one("stop", "continue"), for_each=one(None, "@input.file")
    ),
    "form": some({"question": PROSE, "fields": VALUES}),
    "resolve_exceptions": some(
        {"over": "@match.exceptions"},
        opening_balances=some(b=one(10, "-1.50"), a=one("@input.file")),
        carry_forward=st.none() | some({"table": "open items", "period": "2026-03"}, account=one("", "HSBC")),
    ),
}
STEP = st.one_of(
    *(part.map(lambda step, kind=kind: step | {"type": kind, "name": kind}) for kind, part in STEPS.items())
)
CONTENT = some({"objective": PROSE}, inputs=VALUES, **AGENT) | some(
    {"steps": st.lists(STEP, min_size=1, max_size=2, unique_by=lambda step: step["name"])},
    inputs=VALUES,
    llm_budget=BUDGET,
)
QUICK = {"deadline": None, "phases": [Phase.generate], "suppress_health_check": list(HealthCheck)}


def reopened(case):
    form = ContentForm(case, open_step="0")
    posted = fields_of(form.base_field + str(form))
    return ContentForm(case, MultiValueDict(posted))


def test_untouched_content_comes_back_the_same(lab):
    lab.findings()
    assert STEPS.keys() == MODELS.keys()

    @settings(max_examples=30, **QUICK)
    @given(CONTENT)
    def check(content):
        parse_content(content)
        form = reopened(Case(org=lab.org, draft=content))
        assert json.dumps(as_stored(form.value)) == json.dumps(content)
        assert form.is_valid(), form.errors

    check()


def test_no_draft_is_too_wrong_to_open(lab):
    fields = sorted({*Agent.model_fields, *(name for model in MODELS.values() for name in model.model_fields)})
    wrong = st.dictionaries(st.sampled_from([*fields, "inputs"]), ANY, max_size=6)
    steps = st.lists(st.builds(lambda step, kind: {"type": kind} | step, wrong, one(*MODELS)) | ANY, max_size=2)
    lab.findings()

    @settings(max_examples=20, **QUICK)
    @given(wrong | some({"steps": steps | ANY}, inputs=ANY, llm_budget=ANY))
    def check(draft):
        assert reopened(Case(org=lab.org, draft=draft)).value.keys() == draft.keys()
        forecast(lab.org, draft)
        outline(draft, 0)
        assert differences(lab.org, draft, draft) == []

    check()


def test_every_field_of_the_schema_is_on_the_page(lab):
    for kind, model in MODELS.items():
        case = Case(org=lab.org, draft={"steps": [{"type": kind, "name": "one"}]})
        page = str(ContentForm(case, open_step="0"))
        assert [name for name in model.model_fields if f'id="id_steps.0.{name}' not in page] == ["type"]


def test_a_field_added_to_the_schema_appears_by_itself(lab, monkeypatch):
    monkeypatch.setitem(content_schema(False)["properties"], "patience", {"type": "integer", "title": "Patience"})
    case = Case(org=lab.org, draft={})
    assert "Patience" in str(ContentForm(case))
    assert ContentForm(case, {"patience": "3"}).value == {"patience": 3}
