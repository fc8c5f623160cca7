"""The exceptions beside the one in hand, and deciding one or many."""

from urllib.parse import urlencode

import polars as pl
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from runs.actions.base import count_of
from runs.exceptions import deciding
from runs.exceptions.items import Item, exception_items, with_people
from runs.exceptions.pages.bench import render_bench, standing_of, url_of
from runs.exceptions.pages.forms import DecisionForm, Filters
from runs.exceptions.pages.layout import Layout
from runs.exceptions.standing import Standing, totals_of
from runs.exceptions.suggestions import clear_suggestions
from runs.models import Decision
from studio.core.errors import Conflict
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import errors_on, posted
from studio.core.pages.pagination import Page, paginate

Kind = Decision.Kind
PAGE = 25
CONFIRM = "confirm"
ROWS_SHOWN = 100
VERBS: dict[str, str] = {
    Kind.MATCH: "Match",
    Kind.ACCEPT: "Accept",
    Kind.REJECT: "Reject",
    Kind.CARRY_FORWARD: "Carry forward",
    CONFIRM: "Confirm",
}


@requires("view")
def workbench(request: PageRequest, run_id: str, name: str) -> HttpResponse:
    standing, form = standing_of(request, run_id, name), DecisionForm(posted(request))
    filters = _filters(request, standing)
    found = filters.found(standing)
    ids = found["id"].to_list()
    if form.is_valid():
        with errors_on(form):
            return _decide_one(request, standing, form, ids)
        standing = standing_of(request, run_id, name)
    chosen = standing.exceptions.filter(id=request.GET.get("id", ""))
    page = _page_holding(request, ids, request.GET.get("id"))
    if chosen.is_empty():
        chosen = found.slice(page.first - 1, 1)
    layout, listed = Layout(standing.match), found.slice(page.first - 1, len(page))
    items = exception_items(standing, listed, 1)
    return render_bench(
        request,
        standing,
        "exceptions",
        filters=filters,
        form=form,
        ticked=request.POST.getlist("rows"),
        page=page,
        items=[item | {"title": layout.title(item)} for item in items],
        found_totals=totals_of(found),
        suggests=not found.filter(reason="suggested", state="open").is_empty(),
        chosen=next(
            (_detail(standing, layout, item, ids) for item in exception_items(standing, chosen, ROWS_SHOWN)), None
        ),
    )


@requires("view")
def bulk(request: PageRequest, run_id: str, name: str) -> HttpResponse:
    """Shows the count and total of the ticked exceptions, or of all that the filters find, before deciding them."""
    standing, form = standing_of(request, run_id, name), DecisionForm(posted(request))
    ticked, kind = request.GET.getlist("ticked"), request.GET.get("decision", "")
    found = _filters(request, standing).found(standing) if "all" in request.GET else standing.exceptions
    found = found.filter(pl.col("id").is_in(ticked) | ("all" in request.GET), state="open")
    kept = request.GET.copy()
    for each in ("ticked", "decision", "all"):
        kept.pop(each, None)
    back = f"{url_of(standing)}?{kept.urlencode()}"
    if kind == CONFIRM and found.height:
        clear = clear_suggestions(standing, found["id"].to_list())
        found = standing.exceptions.filter(pl.col("id").is_in(clear["pair"].implode()))
        if found.is_empty():
            messages.warning(request, "None of these is a suggestion with one clear partner. Decide them one by one.")
            return redirect(back)
    if kind not in VERBS or found.is_empty() or (kind == Kind.MATCH and "all" in request.GET):
        messages.warning(request, "Tick one or more undecided exceptions first.")
        return redirect(back)
    # Of the rows, since one exception can lose some of them to another person's match.
    seen = str(standing.rows.filter(state="open").join(found, on="id", how="semi")["row_id"].hash().sum())
    noun = "suggestion" if kind == CONFIRM else "exception"
    if form.is_valid():
        with errors_on(form):
            if request.POST.get("seen") != seen:
                raise Conflict("Someone has decided some of these. Check the count and total again.")
            ids, note = found["id"].to_list(), form.cleaned_data["note"]
            if kind == Kind.MATCH:
                deciding.match_rows(request.member, standing.match, exceptions=ids, note=note)
            elif kind == CONFIRM:
                deciding.confirm(request.member, standing.match, ids, note)
            else:
                deciding.settle(request.member, standing.match, kind, ids, note)
            done = "Confirmed" if kind == CONFIRM else Kind(kind).label
            messages.success(request, f"{done}: {count_of(len(ids), noun)}.")
            return redirect(back)
    layout = Layout(standing.match)
    shown = exception_items(standing, found.head(PAGE), 1)
    items: list[Item] = [item | {"title": layout.title(item)} for item in shown]
    for item in items if kind == CONFIRM else ():
        item["partner"] = layout.title(item | item["candidates"][0])
    action = f"{VERBS[kind]} {count_of(found.height, noun)}{' with each other' * (kind == Kind.MATCH)}"
    context = {"count": found.height, "more": found.height - len(items), "totals": totals_of(found), "seen": seen}
    return render_bench(request, standing, "bulk", form=form, items=items, action=action, back=back, **context)


def _filters(request: PageRequest, standing: Standing) -> Filters:
    return Filters({"state": "any" if standing.is_frozen else "open", **request.GET.dict()})


def _page_holding(request: PageRequest, ids: list[str], chosen: str | None) -> Page[str]:
    """The list follows the exception in hand, and its links to other pages let go of it."""
    query = {name: value for name, value in request.GET.dict().items() if name != "id"}
    if chosen in ids:
        query["page"] = str(ids.index(chosen) // PAGE + 1)
    listing = HttpRequest()
    listing.GET = QueryDict(urlencode(query))
    return paginate(listing, ids, PAGE, total=len(ids))


def _decide_one(request: PageRequest, standing: Standing, form: DecisionForm, ids: list[str]) -> HttpResponse:
    member, match, id = request.member, standing.match, request.GET.get("id", "")
    kind, candidate, note = (form.cleaned_data[name] for name in ("decision", "candidate", "note"))
    if candidate:
        made = deciding.match_rows(member, match, exceptions=[id], candidate=candidate, note=note)
    elif kind in ("", Kind.MATCH):
        made = deciding.match_rows(member, match, rows=request.POST.getlist("rows"), note=note)
    else:
        (made,) = deciding.settle(member, match, kind, [id], note)
    messages.success(request, f"{made.get_kind_display()}: {count_of(len(made.rows), 'row')}.")
    still_open = set(Standing(match).where(state="open")["id"])
    start = ids.index(id) if id in ids else 0
    query = request.GET.copy()
    query.pop("page", None)
    query["id"] = next((each for each in ids[start:] + ids[:start] if each in still_open), "")
    return redirect(f"{url_of(standing)}?{query.urlencode()}")


def _detail(standing: Standing, layout: Layout, item: Item, ids: list[str]) -> Item:
    place = ids.index(item["id"]) if item["id"] in ids else None
    offered = [each for candidate in item["candidates"] for held in candidate["row_ids"].values() for each in held]
    free = set(standing.rows.filter(pl.col("row_id").is_in(offered), state="open")["row_id"])
    candidates = []
    for candidate in item["candidates"]:
        others = {"rows": {source: rows for source, rows in item["rows"].items() if source not in candidate["rows"]}}
        sheet = layout.sheet(candidate, others)
        candidates.append({"score": candidate["score"], "sheet": sheet, "free": all(r.id in free for r in sheet.rows)})
    sheet, made = layout.sheet(item), [each["id"] for each in item["decisions"]]
    made += [standing.reopened[item["id"]].pk] if item["id"] in standing.reopened else []
    return item | {
        "title": layout.title(item),
        "sheet": sheet,
        "candidates": candidates,
        "absent": [source for source, count in item["row_counts"].items() if not count],
        "open_rows": set(item["open_rows"]),
        "can_match": len(item["open_rows"]) > 1,
        "tick_all": item["reason"] in ("mismatch", "suggested") and not sheet.hidden,
        "history": with_people(standing.match).filter(pk__in=made),
        "previous": ids[place - 1] if place else None,
        "next": next(iter(ids[0 if place is None else place + 1 :]), None),
    }
