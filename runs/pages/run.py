"""A run's page, its live updates, and what people can do to a run."""

import secrets
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from pydantic import ValidationError as ContentError

from runs.engine.account import writing_steps
from runs.engine.continuing import can_continue, continue_from, repeats_writes
from runs.engine.endings import cancel
from runs.engine.plan import Plan
from runs.evidence.matches import verdict_of
from runs.models import Call, Match, Phase, Review, Run, Status
from runs.pages.chart import chart_of
from runs.pages.evidence import shown_match
from runs.pages.trace import inputs_of, lines_of
from runs.pages.values import lay_out
from runs.reviews.deciding import may_decide, open_reviews, resumable, resume
from runs.trials.examples import can_keep, corrections
from runs.trials.playing import waiting_turn
from studio.core.errors import Conflict, sentence
from studio.core.money import to_dollars
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.pagination import paginate

STEPS_ON_A_PAGE = 30
LISTED = 5
COUNTERS = {"llm_calls": "Model calls", "input_tokens": "Tokens sent", "output_tokens": "Tokens received"}
REFUSALS = (Conflict, ValidationError, ContentError)


def run_of(request: PageRequest, run_id: str) -> Run:
    runs = request.member.org.runs.select_related("case", "revision", "launched_by", "parent")
    unused = ("case__draft", "revision__content", "parent__plan", "parent__outputs", "parent__answer")
    return get_object_or_404(runs.defer(*unused), pk=run_id)


def number_in(request: PageRequest, name: str) -> int:
    text = request.GET.get(name, "")
    return int(text) if text.isdecimal() and len(text) < 10 else 0


@requires("view")
def run_page(request: PageRequest, run_id: str, **extra: Any) -> HttpResponse:
    run = run_of(request, run_id)
    newest, version = _progress(run)
    latest = max(newest - STEPS_ON_A_PAGE, 0) + 1
    first = min(number_in(request, "from") or latest, max(newest, 1))
    last = first + STEPS_ON_A_PAGE - 1
    context = _overview(request, run, newest) | _steps(run, first, last, last >= newest, version)
    context |= {
        "first": first,
        "last": min(last, newest),
        "earlier": first > 1 and max(first - STEPS_ON_A_PAGE, 1),
        "later": last < newest and last + 1,
        **inputs_of(run),
        "continuations": run.continuations.only("previous", "status", "created").order_by("-created")[:LISTED],
    }
    return render(request, "runs/run.html", context | extra, status=409 if extra else 200)


@requires("view")
def run_updates(request: PageRequest, run_id: str) -> HttpResponse:
    """The steps after those that the page has, and fresh figures. While nothing changes, it sends nothing."""
    run = run_of(request, run_id)
    newest, version = _progress(run)
    if request.GET.get("version") == version:
        return HttpResponse(status=204)
    follows, first = "after" in request.GET, number_in(request, "after") + 1
    last = first + STEPS_ON_A_PAGE - 1 if follows else 0
    # A page that is still behind must be answered again, even if the run stands still.
    steps = _steps(run, first, last, follows, "" if follows and last < newest else version)
    return render(request, "runs/updates.html", _overview(request, run, newest) | steps | {"swap": True})


@requires("view")
def run_writes(request: PageRequest, run_id: str) -> HttpResponse:
    run = run_of(request, run_id)
    page = paginate(request, writing_steps(run).only("run", "number", "effect", "finished"), 100)
    return render(request, "runs/writes.html", {"run": run, "page": page})


@require_POST
@requires("cancel")
def run_cancel(request: PageRequest, run_id: str) -> HttpResponse:
    try:
        cancel(request.member, run_of(request, run_id))
    except Conflict as error:
        messages.warning(request, str(error))
    return redirect("run", run_id)


@require_POST
@requires("cancel")
def run_resume(request: PageRequest, run_id: str) -> Any:
    instructions = request.POST.get("instructions", "")
    try:
        resume(request.member, run_of(request, run_id), instructions)
    except REFUSALS as error:
        return run_page(request, run_id, refusal=sentence(error), instructions=instructions)
    return redirect("run", run_id)


@require_POST
@requires("edit")
def run_continue(request: PageRequest, run_id: str) -> Any:
    token = request.POST.get("token", "")[:40]
    try:
        continued = continue_from(
            request.member,
            run_of(request, run_id),
            repeat_writes="repeat_writes" in request.POST,
            idempotency_key=f"continue {token}" if token.isalnum() else "",
        )
    except REFUSALS as error:
        return run_page(request, run_id, refusal=sentence(error))
    return redirect("run", continued.id)


def _progress(run: Run) -> tuple[int, str]:
    """The newest step's number, and a text that changes whenever the page would."""
    newest, phase = run.steps.values_list("number", "phase").last() or (0, "")
    waiting = _waiting(run).count()
    figures = (run.status, newest, phase, waiting, run.llm_calls, run.cost_nano, run.active_ms, run.waits_for_budget)
    return newest, "-".join(map(str, figures))


def _waiting(run: Run) -> QuerySet[Review]:
    """A run's end withdraws the reviews under it."""
    return open_reviews(run) if run.is_live else Review.objects.none()


def _steps(run: Run, first: int, last: int, follows: bool, version: str) -> dict[str, Any]:
    lines = lines_of(run, first, last)
    finished = [line for line in lines if line.step.phase == Phase.DONE]
    return {
        "lines": finished,
        "unfinished": next((line for line in lines if line.step.phase != Phase.DONE), None),
        "after": finished[-1].step.number if finished else first - 1,
        "follows": follows,
        "polls": run.is_live or not version,
        "version": version,
    }


def _overview(request: PageRequest, run: Run, newest: int) -> dict[str, Any]:
    tree = run.subtree()
    matches = list(Match.objects.filter(run__in=tree).defer("sources", "files"))
    writes = writing_steps(run).only("run", "number", "effect")
    waiting = _waiting(run)
    continuable = request.member.can["edit"] and can_continue(run)
    return {
        "run": run,
        "newest": newest,
        "agent": run.plan["frame"] and Plan.model_validate(run.plan).agent,
        "cost_usd": to_dollars(run.cost_nano),
        "counters": [
            (label, getattr(run, name), run.caps["budget"].get(f"max_{name}")) for name, label in COUNTERS.items()
        ],
        "verdict": verdict_of(matches),
        "matches": [shown_match(match) for match in matches[:LISTED]],
        "more_matches": matches[LISTED:],
        "writes": writes[:LISTED],
        "write_count": writes.count(),
        "answer": lay_out(run.answer) if isinstance(run.answer, dict) else None,
        "estimated": Call.objects.filter(run__in=tree, state=Call.State.ESTIMATED).exists(),
        "chart": chart_of(run, newest),
        "reviews": waiting.only("kind", "question", "overdue")[:LISTED],
        "review_count": waiting.count(),
        "may_decide": may_decide(request.member, run),
        "resumable": run.status == Status.PAUSED and resumable(run).exists(),
        "continuable": continuable,
        "repeats_writes": continuable and repeats_writes(run),
        "token": secrets.token_hex(8),
    } | _trying(request, run)


def _trying(request: PageRequest, run: Run) -> dict[str, Any]:
    if not request.member.can["edit"]:
        return {}
    if can_keep(run):
        kept = run.examples.values_list("pk", flat=True).first()
        return {"keepable": not kept, "example": kept, "corrections": run.llm_calls and corrections([run.pk])[run.pk]}
    return {"turn": run.is_live and run.plan["mode"]["by_hand"] and waiting_turn(run)}
