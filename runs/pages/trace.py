"""A run's steps as its page shows them, each with its call, its reviews and the runs that it started."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from django.db.models import Count, Sum
from django.db.models.functions import Left

from runs.actions.builtin import COMPLETE, PAUSE
from runs.models import Call, Phase, Review, Run, Step
from runs.pages.values import Layout, is_rows, lay_out, text_of, with_document_names
from studio.core.pages import formats

PREVIEW = 1200
CHILDREN_LISTED = 3
TITLES = {
    COMPLETE: "Gave its answer",
    PAUSE: "Asked a person",
    "read_document": "Read a document",
    "matcher": "Matched by rules",
    "__store_memory__": "Stored a note",
    "__retrieve_memory__": "Read its notes",
    "__read_result__": "Read more of a result",
    "__log_progress__": "Reported progress",
    "__stuck__": "Going in circles",
    "__summarize__": "Summarized earlier steps",
    "__model_call__": "The model call failed",
    "": "A reply with no action",
}


@dataclass
class Line:
    step: Step
    preview: str
    output: Layout | None = None
    by_model: bool = False
    call: Call | None = None
    reviews: list[Review] = field(default_factory=list)
    children: list[Run] = field(default_factory=list)
    child_counts: dict[str, int] = field(default_factory=dict)
    child_nano: int = 0

    @property
    def title(self) -> str:
        action = self.step.action
        return (
            formats.words(action) if self.step.kind == Step.Kind.WORKFLOW else TITLES.get(action, formats.words(action))
        )

    @property
    def look(self) -> tuple[str, str]:
        """An icon and a tone."""
        if self.step.phase != Phase.DONE:
            return ("user-round", "warning") if self.step.phase == Phase.REVIEW else ("loader", "info")
        if self.step.kind == Step.Kind.RETRY:
            return "rotate-cw", "warning"
        return ("check", "success") if self.step.success else ("x", "danger")

    @property
    def words(self) -> str:
        """What the model asked or reported, where that is the whole point of the step."""
        name = {PAUSE: "question", "__log_progress__": "message"}.get(self.step.action)
        return text_of(self.step.action_input.get(name), 600) if name else ""

    @property
    def duration(self) -> timedelta | None:
        return self.step.finished - self.step.started if self.step.finished else None

    @property
    def arguments(self) -> Layout | None:
        return lay_out(self.step.action_input, 5) if self.step.action_input else None

    @property
    def is_long(self) -> bool:
        return bool(self.step.observation_file) or len(self.preview) == PREVIEW

    @property
    def child_count(self) -> int:
        return sum(self.child_counts.values())


def inputs_of(run: Run) -> dict[str, Layout]:
    """`inputs`, and apart from them `model_item`: a repeated step's item where an earlier agent worked it out."""
    values, (origin, by_model) = run.plan["values"], _origin_of(run)
    given, item = dict(values.get("input", {})), values.get("item")
    told = _told(item) if isinstance(item, dict) else {} if item is None else {"item": item}
    if origin not in (None, item):
        given["worked_from"] = origin
    if not by_model:
        given |= {"item": told} if isinstance(item, dict) else told
    return {"inputs": with_document_names(lay_out(given), run.org_id), "model_item": lay_out(told if by_model else {})}


def _origin_of(run: Run) -> tuple[Any, bool]:
    """The input that a repeated step's item goes back to, and whether the item is an agent's output."""
    if not (run.parent and run.parent_step and (listed := run.parent.plan["content"].get("steps"))):
        return None, False
    steps = {step["name"]: step for step in listed}
    name = run.parent.steps.values_list("action", flat=True).get(number=run.parent_step)
    repeats = steps[name].get("for_each") or ""
    by_model = steps.get(repeats[1:].partition(".")[0], {}).get("type") == "agent"
    while earlier := re.fullmatch(r"@(?!input\.)(\w+)\.items", repeats):
        repeats = steps[earlier[1]].get("for_each") or ""
    items = run.parent.plan["values"].get("input", {}).get(repeats.removeprefix("@input."))
    return items[run.position] if isinstance(items, list) and run.position < len(items) else None, by_model


def lines_of(run: Run, first: int, last: int) -> list[Line]:
    """The steps numbered from `first` to `last`, in five queries."""
    span = (first, last)
    steps = run.steps.filter(number__range=span).defer("observation", "shown", "reply")
    previewed = steps.annotate(preview=Left("observation", PREVIEW), cut_preview=Left("shown", PREVIEW))
    agents = {
        each["name"] for each in run.plan["content"].get("steps", []) if "objective" in each and not each.get("over")
    }
    lines = {
        step.number: Line(step, step.preview or step.cut_preview, _output(run, step), step.action in agents)
        for step in previewed
    }
    # Steps are read first, so anything else may already be a step ahead.
    found: dict[int, Line] = defaultdict(lambda: Line(Step(), ""), lines)
    for call in run.calls.filter(step_number__range=span).defer("hold", "view", "segments"):
        found[call.step_number].call = call
    reviews = run.reviews.filter(step__number__range=span).select_related("step", "decided_by")
    told = ("run", "kind", "status", "decision", "text", "step__number", "decided_by", "arguments", "decided_arguments")
    for review in reviews.only(*told):
        found[review.step.number].reviews.append(review)
    children = run.children.filter(parent_step__range=span)
    for child in children.filter(position__lt=CHILDREN_LISTED).only("parent", "parent_step", "title", "status"):
        found[child.parent_step or 0].children.append(child)
    tallies = children.values_list("parent_step", "status").annotate(count=Count("*"), nano=Sum("charged_nano"))
    for number, status, count, nano in tallies.order_by("status"):
        found[number].child_counts[status] = count
        found[number].child_nano += nano
    return list(lines.values())


def _output(run: Run, step: Step) -> Layout | None:
    output = run.outputs.get(step.action) if step.kind == Step.Kind.WORKFLOW else None
    if output is None:
        return None
    # A match's figures are with the run's evidence.
    if all(name in output for name in ("matched_groups", "exception_count", "passes")):
        counts = {"matched_groups": output["matched_groups"], "exceptions": output["exception_count"]}
        return lay_out({name: formats.number(count) for name, count in counts.items()})
    items = {"items": [_told(item) for item in output["items"]]} if is_rows(output.get("items")) else {}
    return lay_out(_told(output) | items, 5)


def _told(output: dict[str, Any]) -> dict[str, Any]:
    """Without what is empty, or said twice: an answer's fields stand beside it too."""
    told = {name: value for name, value in output.items() if value not in (None, "")}
    if isinstance(answer := told.get("answer"), dict) and answer.keys() <= output.keys():
        del told["answer"]
    if "open_items" in told and isinstance(counts := told.get("counts"), dict):
        told = {name: value for name, value in told.items() if name != "counts"}
        told |= {f"exceptions_{state}": count for state, count in counts.items() if count}
    if told.get("partial_output") is False:
        del told["partial_output"]
    return told
