"""What each kind of review shows, asks and offers."""

from itertools import islice
from typing import Any, NamedTuple

from django import forms
from django.core.exceptions import PermissionDenied
from django.http import QueryDict

from documents.listing import find_documents
from runs.models import Match, Review
from runs.pages.evidence import shown_match
from runs.pages.trace import inputs_of, lines_of
from runs.pages.values import Layout, grid_of, lay_out, text_of, with_document_names
from runs.reviews.deadlines import consequence_of
from runs.reviews.deciding import LONGEST_TEXT, is_self_approval, may_decide, resumable, workflow_step_of
from runs.reviews.edits import Change, changes
from runs.reviews.queue import reviewers_of
from studio.core.orgs.models import Member
from studio.core.pages.formats import words
from studio.core.pages.forms import Form
from studio.core.pages.schema_forms import SchemaForm

Kind = Review.Kind
STEPS_SHOWN, MOST_CHANGES, MOST_DOCUMENTS = 3, 200, 300
OUTSIDE_KINDS = ("http", "mcp")
TEXT_LABELS: dict[str, str] = {
    Kind.QUESTION: "Your answer",
    Kind.ESCALATION: "New instructions",
    Kind.EXCEPTIONS: "If you reject the whole result, say why (optional)",
}
IF_OVERDUE = {"flag": "it is flagged, and keeps waiting", "reject": "it is rejected", "cancel": "the run is cancelled"}


class Choice(NamedTuple):
    decision: str
    label: str
    variant: str = ""
    key: str = ""


CHOICES: dict[str, list[Choice]] = {
    Kind.QUESTION: [Choice("answer", "Send the answer", "primary"), Choice("reject", "Decline to answer", key="r")],
    Kind.APPROVAL: [Choice("approve", "Approve", "primary", "a"), Choice("reject", "Reject", "danger", "r")],
    Kind.FORM: [Choice("answer", "Submit the form", "primary"), Choice("reject", "Reject", "danger", "r")],
    Kind.ESCALATION: [
        Choice("answer", "Send the instructions", "primary"),
        Choice("approve", "Let it try again"),
        Choice("reject", "Stop it", "danger", "r"),
    ],
    Kind.UNKNOWN_OUTCOME: [
        Choice("happened", "It took effect", key="a"),
        Choice("retry", "It did not: send it again"),
        Choice("skip", "Skip it", key="r"),
    ],
    Kind.EXCEPTIONS: [Choice("reject", "Reject the result", "danger", "r")],
}


class NoteForm(Form):
    text = forms.CharField(
        label="Note (optional)",
        required=False,
        max_length=LONGEST_TEXT,
        widget=forms.Textarea({"rows": 2, "data-key": "n"}),
    )

    def __init__(self, review: Review, data: QueryDict | None = None) -> None:
        super().__init__(data)
        text = self.fields["text"]
        if review.kind in TEXT_LABELS:
            text.label = "Or in your own words" if review.options else TEXT_LABELS[review.kind]
        elif review.kind == Kind.APPROVAL and review.step.kind != review.step.Kind.WORKFLOW:
            text.label = "Note or instructions for the agent (optional)"


def fields_form(review: Review, data: QueryDict | None) -> SchemaForm | None:
    if review.kind != Kind.FORM:
        return None
    # A label asks the question here, where to a model it is a description.
    properties = {
        name: {key: part for key, part in each.items() if key != "description"} | _titled(each)
        for name, each in review.schema["properties"].items()
    }
    ready = find_documents(review.org, status="ready", latest=True)[:MOST_DOCUMENTS]
    documents = [(f"doc:{document.pk}", document.name) for document in ready]
    return SchemaForm(review.schema | {"properties": properties}, data, documents=documents, prefix="field")


def review_details(member: Member, review: Review) -> dict[str, Any]:
    run, number = review.run, review.step.number
    matches = Match.objects.filter(pk=review.match_id) if review.match_id else Match.objects.filter(run__in=run.lineage)
    details = {
        "review": review,
        "run": run,
        "proposal": proposal_of(review, review.arguments or _sent(review), review.preview),
        "purpose": purpose_of(review),
        "matches": [shown_match(match) for match in matches.defer("sources", "files").reverse()[:3]],
        "lines": lines_of(run, max(number - STEPS_SHOWN, 1), number - 1),
        **inputs_of(run),
        "comments": review.comments.select_related("author"),
        "may_decide": may_decide(member, run),
    }
    if review.is_open:
        return details | _offers(member, review)
    if review.kind == Kind.FORM:
        return details | {"filled_in": lay_out(review.decided_arguments or {}, None)}
    return details | shown_changes(review.arguments, review.decided_arguments or review.arguments)


def proposal_of(review: Review, arguments: dict[str, Any], preview: list[dict[str, Any]]) -> Layout:
    """Every argument in full. Rows that a document holds are previewed, and the document is a link."""
    layout = with_document_names(lay_out(arguments, None), review.org_id)
    if preview and not layout.grids:
        layout.grids.append(grid_of("The first rows", preview))
    return layout


def purpose_of(review: Review) -> str:
    """What its owner says that an outside tool is for. An address alone tells a reviewer little."""
    spec = _tool_of(review)
    # What follows the owner's words is a hint for the model.
    return str(spec["description"]).partition(" (Any further arguments")[0] if spec.get("kind") in OUTSIDE_KINDS else ""


def approval_label(review: Review, effect: str) -> str:
    spec = _tool_of(review)
    return f"Approve: {words(spec['name'])}" if spec.get("kind") in OUTSIDE_KINDS else effect


def _tool_of(review: Review) -> dict[str, Any]:
    name = getattr(workflow_step_of(review), "action", review.step.action)
    return dict(review.run.plan["actions"].get(name, {}))


def shown_changes(before: Any, after: Any) -> dict[str, Any]:
    found = changes(before, after)
    shown = [Change(place, text_of(old, 500), text_of(new, 500)) for place, old, new in islice(found, MOST_CHANGES)]
    return {"changes": shown, "more_changes": sum(1 for _ in found)}


def self_approval_of(member: Member, review: Review) -> str:
    """`barred`, `recorded` where nobody else could approve, or empty where the question does not arise."""
    if review.kind not in (Kind.APPROVAL, Kind.EXCEPTIONS):
        return ""
    try:
        return "recorded" if is_self_approval(member, review.run) else ""
    except PermissionDenied:
        return "barred"


def _offers(member: Member, review: Review) -> dict[str, Any]:
    self_approval, step = self_approval_of(member, review), workflow_step_of(review)
    choices = list(CHOICES[review.kind])
    if review.kind == Kind.APPROVAL and review.effect:
        choices[0] = choices[0]._replace(label=approval_label(review, review.effect))
    if review.kind in (Kind.APPROVAL, Kind.QUESTION) and resumable(review.run).filter(pk=review.pk).exists():
        choices.append(Choice("resume", "Resume with these instructions", "ghost"))
    return {
        "choices": [each for each in choices if (each.decision, self_approval) != ("approve", "barred")],
        "self_approval": self_approval,
        "rejecting_ends": step and getattr(step, "on_reject", "stop") == "stop",
        "if_overdue": IF_OVERDUE.get(consequence_of(review)),
        "reviewers": reviewers_of(member.org),
    }


def _sent(review: Review) -> dict[str, Any]:
    """The arguments of a call whose outcome is unknown: as approved, if they were."""
    if review.kind != Kind.UNKNOWN_OUTCOME:
        return {}
    approval = review.step.reviews.filter(kind=Kind.APPROVAL).first()
    return dict(approval.decided_arguments if approval else review.step.action_input)


def _titled(schema: dict[str, Any]) -> dict[str, str]:
    label = schema.get("description", "doc:ID")
    return {} if label == "doc:ID" else {"title": label}
