"""One step in full: its whole result, and the exact prompt that led to it."""

import re
from typing import Any, NamedTuple

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from runs.context.history import View
from runs.llm.types import Message
from runs.models import Call, Match
from runs.pages.chart import segments_of
from runs.pages.evidence import shown_match
from runs.pages.run import run_of
from runs.pages.trace import lines_of
from runs.pages.values import lay_out, with_document_names
from runs.past_prompts import messages_of, schemas_of
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.pagination import paginate

RESULT_PART = 100_000
MESSAGES_ON_A_PAGE = 60
# What the engine puts in a prompt in place of something longer.
STAND_IN = re.compile(
    r"(\[Cut: [\d,]+ of [\d,]+ characters remain\. More: __read_result__ iteration=\d+ offset=\d+\]"
    r"|\[(?:ok|failed); compacted: __read_result__ iteration=\d+\]"
    r"|^Earlier steps were compacted\. __read_result__.*(?:\n(?:Steps 1-|\d+\. ).*)*)",
    re.MULTILINE,
)


class ShownMessage(NamedTuple):
    role: str
    parts: list[str]  # Every second one is a stand-in.
    marks: list[str]
    rest: dict[str, Any]


@requires("view")
def step_page(request: PageRequest, run_id: str, number: int) -> HttpResponse:
    run = run_of(request, run_id)
    step = get_object_or_404(run.steps, number=number)
    whole = step.whole_observation()
    starts = paginate(request, range(0, len(whole), RESULT_PART), 1, total=-(-len(whole) // RESULT_PART))
    match_name = step.action if step.kind == step.Kind.WORKFLOW else str(step.iteration)
    match = Match.objects.filter(run=run, name=match_name).defer("sources", "files").first()
    context = {
        "run": run,
        "step": step,
        "line": lines_of(run, number, number)[0],
        "arguments": with_document_names(lay_out(step.action_input, None), run.org_id),
        "match": match and shown_match(match),
        "result": "".join(whole[start : start + RESULT_PART] for start in starts),
        "length": len(whole),
        "page": starts,
        "has_next": run.steps.filter(number=number + 1).exists(),
    }
    return render(request, "runs/step.html", context)


@requires("view")
def step_result(request: PageRequest, run_id: str, number: int) -> HttpResponse:
    step = get_object_or_404(run_of(request, run_id).steps, number=number)
    headers = {"Content-Disposition": f'attachment; filename="{step.run_id}-step-{number}.txt"'}
    return HttpResponse(step.whole_observation(), "text/plain; charset=utf-8", headers=headers)


@requires("view")
def prompt_page(request: PageRequest, run_id: str, number: int) -> HttpResponse:
    run = run_of(request, run_id)
    call = get_object_or_404(run.calls.filter(step_number=number)[:1])
    return render(request, "runs/prompt.html", {"run": run} | prompt_context(request, call))


def prompt_context(request: PageRequest, call: Call, *, whole: bool = False) -> dict[str, Any]:
    # One beyond the page shows that there is another.
    needed = None if whole else paginate(request, (), MESSAGES_ON_A_PAGE).first + MESSAGES_ON_A_PAGE
    sent = messages_of(call, needed)
    total = None if len(sent) == needed else len(sent)
    page = paginate(request, sent, len(sent) if whole else MESSAGES_ON_A_PAGE, total=total)
    view = View(*call.view)
    return {
        "call": call,
        "page": page,
        "shown": [_shown(message) for message in page],
        "segments": segments_of(call.segments),
        "tokens": sum(call.segments.values()),
        "collapsed": view.collapsed,
        "elided": view.elided - view.collapsed,
        "frame": schemas_of(call),
    }


def _shown(message: Message) -> ShownMessage:
    parts = STAND_IN.split(message["content"])
    marks = sorted({"Cut" if part.startswith("[Cut") else "Compacted" for part in parts[1::2]})
    rest = {name: value for name, value in message.items() if name not in ("role", "content")}
    return ShownMessage(message["role"], parts if message["content"] else [], marks, rest)
