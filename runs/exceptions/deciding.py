"""People's decisions on exceptions. Each is checked under the run's lock, so a row is never used twice."""

import contextlib
import re
from collections.abc import Iterator, Sequence

import polars as pl
from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from documents.readers.cells import jsonable
from runs.exceptions.items import with_people
from runs.exceptions.standing import Standing, totals_of
from runs.exceptions.suggestions import clear_suggestions
from runs.models import Decision, Match
from runs.reviews.deciding import checked_text, require_decider
from studio.core.content.match import MatchRules
from studio.core.errors import Conflict, blamed_on
from studio.core.jobs.pool import run_heavy
from studio.core.orgs.models import Member, audit
from tables.matching.figures import figures_of

Kind = Decision.Kind
NOTE_NEEDED: dict[str, str] = {
    Kind.ACCEPT: "Say why this is accepted.",
    Kind.CARRY_FORWARD: "Write a note for whoever sees this in the next period.",
}


def settle(member: Member, match: Match, kind: str, ids: Sequence[str], note: str = "") -> list[Decision]:
    """Accepts, rejects or carries forward what is still open of each exception: all of them, or none."""
    with _deciding(member, match) as standing:
        note = checked_text(note, "note")
        if kind in NOTE_NEEDED and not note:
            raise ValidationError({"note": NOTE_NEEDED[kind]})
        rows = _open_rows_of(standing, ids).group_by("id").agg("row_id")
        chosen = standing.exceptions.join(rows, on="id", maintain_order="left")
        lines = chosen.select("id", "row_id", pl.col("money").cast(pl.String).fill_null(""), "currency")
        shared = {"match": match, "kind": kind, "note": note, "by": member.user}
        made = Decision.objects.bulk_create(
            Decision(exception_id=id, rows=row_ids, money=money, currency=currency, **shared)
            for id, row_ids, money, currency in lines.iter_rows()
        )
        _record(member, "exception.decided", made[0], count=len(made), totals=totals_of(chosen))
    return made


def match_rows(
    member: Member,
    match: Match,
    *,
    exceptions: Sequence[str] = (),
    rows: Sequence[str] = (),
    candidate: int | None = None,
    note: str = "",
) -> Decision:
    """Makes one match of these rows and the open rows of these exceptions, or of an exception and its candidate."""
    with _deciding(member, match) as standing:
        note = checked_text(note, "note")
        if candidate is not None:
            whole = _with_candidate(standing, exceptions, candidate)
        else:
            whole = _open_rows_of(standing, exceptions)["row_id"].to_list() if exceptions else []
        chosen = _open_rows(standing, [*whole, *rows])
        if chosen.height < 2:
            raise ValidationError({"rows": "Choose at least two rows to match."})
        currencies = sorted(set(chosen["currency"]) - {""})
        if len(currencies) > 1:
            raise ValidationError({"rows": f"Rows in {' and '.join(currencies)} cannot be matched with each other."})
        difference = chosen.select(standing.gap().cast(pl.String)).item() if len(standing.priced) > 1 else None
        if not note and (doubt := _doubt(standing, chosen, difference)):
            raise ValidationError({"note": f"{doubt} Say why they match all the same."})
        decision = match.decisions.create(
            exception_id=exceptions[0] if exceptions else chosen["id"][0],
            kind=Kind.MATCH,
            rows=chosen.sort("row")["row_id"].to_list(),
            money=difference or "",
            currency="".join(currencies),
            note=note,
            by=member.user,
        )
        _record(member, "exception.decided", decision, count=1)
    return decision


def confirm(member: Member, match: Match, ids: Sequence[str], note: str = "") -> list[Decision]:
    """Makes a match of each clear suggestion among these exceptions. The others stay open."""
    with _deciding(member, match) as standing:
        note = checked_text(note, "note")
        _open_rows_of(standing, ids)
        gap = standing.gap() if len(standing.priced) > 1 else pl.lit(None, pl.Decimal(38, 0))
        pairs = clear_suggestions(standing, ids).group_by("pair", maintain_order=True)
        lines = pairs.agg("row_id", gap.alias("gap"), pl.max("currency"))
        if not lines.height:
            raise ValidationError({"exceptions": "None of these is a suggestion with one clear partner."})
        if not note and (lines["gap"] != 0).any():
            raise ValidationError({"note": "Some of these differ in amount. Say why they match all the same."})
        shared = {"match": match, "kind": Kind.MATCH, "note": note, "by": member.user}
        made = Decision.objects.bulk_create(
            Decision(exception_id=id, rows=row_ids, money=jsonable(money) or "", currency=currency, **shared)
            for id, row_ids, money, currency in lines.iter_rows()
        )
        _record(member, "exception.decided", made[0], count=len(made))
    return made


def reopen(member: Member, match: Match, group: str, note: str = "") -> Decision:
    """Makes an exception of a group that the rules matched. It keeps the group's id."""
    require_decider(member, match.run)
    result = Standing(match).result
    number = re.fullmatch(r"group_(0|[1-9]\d{0,8})", group, re.ASCII)
    if not number or not (members := result.group_rows(int(number[1]))).height:
        raise ValidationError({"group": f"This match has no group {group[:40]}."})
    with blamed_on("group"):
        rows = run_heavy(figures_of, MatchRules.model_validate(match.rules), result.files, members)
    worth = rows.drop_nulls("money").group_by("source", maintain_order=True).agg(pl.sum("money").abs())
    with _deciding(member, match) as standing:
        if group in standing.reopened:
            raise Conflict(f"This group was already reopened by {standing.reopened[group].by.email}.")
        decision = match.decisions.create(
            exception_id=group,
            kind=Kind.REOPEN,
            rows=[f"{source}:{row}" for source, row in members.iter_rows()],
            figures=rows.cast(pl.String).rows(),
            money=next(iter(worth["money"].cast(pl.String)), ""),
            currency=max(rows["currency"]),
            note=checked_text(note, "note"),
            by=member.user,
        )
        _record(member, "exception.decided", decision, count=1)
    return decision


def undo(member: Member, decision: Decision) -> None:
    """Its rows are open again or, if it reopened a group, matched again."""
    with _deciding(member, decision.match) as standing:
        decision.refresh_from_db(fields=["undone_by", "undone_at"])
        if decision.undone_by:
            raise Conflict(f"This was already undone by {decision.undone_by.email}.")
        if decision.kind == Kind.REOPEN:
            _open_rows(standing, decision.rows)
        decision.undone_by, decision.undone_at = member.user, timezone.now()
        decision.save(update_fields=["undone_by", "undone_at"])
        _record(member, "exception.undone", decision)


@contextlib.contextmanager
def _deciding(member: Member, match: Match) -> Iterator[Standing]:
    require_decider(member, match.run)
    standing = Standing(match)
    with transaction.atomic():
        match.run.lock_tree()
        if standing.sign_off:
            raise Conflict(f"This was signed off by {standing.sign_off.decided_by}, and can no longer change.")
        if standing.is_frozen:
            raise Conflict("Nothing can be decided here, because the run is not waiting for these exceptions.")
        yield standing


def _open_rows_of(standing: Standing, ids: Sequence[str]) -> pl.DataFrame:
    if not ids:
        raise ValidationError({"exceptions": "Choose at least one exception."})
    rows = standing.rows.filter(pl.col("id").is_in(list(ids)))
    if unknown := set(ids) - set(rows["id"]):
        raise ValidationError({"exceptions": f"This match has no exception {min(unknown)[:40]}."})
    _refuse_decided(standing, rows.filter((pl.col("state") != "open").all().over("id")))
    return rows.filter(state="open")


def _open_rows(standing: Standing, row_ids: Sequence[str]) -> pl.DataFrame:
    rows = standing.rows.filter(pl.col("row_id").is_in(list(row_ids)))
    if unknown := set(row_ids) - set(rows["row_id"]):
        raise ValidationError({"rows": f"{min(unknown)[:80]} is not a row of any exception."})
    _refuse_decided(standing, rows.filter(pl.col("state") != "open"))
    return rows


def _refuse_decided(standing: Standing, decided: pl.DataFrame) -> None:
    if decided.height:
        decision = with_people(standing.match).get(pk=decided["decision"][0])
        raise Conflict(f"This was already {decision.get_kind_display().lower()} by {decision.by.email}.")


def _with_candidate(standing: Standing, exceptions: Sequence[str], number: int) -> list[str]:
    if len(exceptions) != 1:
        raise ValidationError({"exceptions": "Name the one exception whose candidate this is."})
    own = _open_rows_of(standing, exceptions)
    candidates = [c for each in standing.result.exceptions(0, 1, ids=exceptions) for c in each["candidates"]]
    if not 1 <= number <= len(candidates):
        raise ValidationError({"candidate": f"This exception has no candidate {number}."})
    offered = candidates[number - 1]
    if offered["id"] == exceptions[0]:
        # In a tie the candidate is one of the exception's own rows, and its rivals stay open.
        own = own.filter(~pl.col("source").is_in(list(offered["row_ids"])))
    return [*own["row_id"], *(each for ids in offered["row_ids"].values() for each in ids)]


def _doubt(standing: Standing, chosen: pl.DataFrame, difference: str | None) -> str:
    """Why these rows do not plainly agree, if they do not."""
    if difference and float(difference):
        return f"These rows differ by {difference}."
    if absent := [source for source in standing.sources if source not in chosen["source"]]:
        return f"No row of {' or '.join(absent)} is among these."
    failed = standing.exceptions.filter(reason="mismatch").join(chosen, on="id", how="semi")
    # Leaving a row out can mend a sum of money, as with a second payment. Other checks cannot be tried again here.
    mended = len(standing.priced) == len(standing.sources)
    mended &= bool(standing.rows.join(failed, on="id", how="semi").join(chosen, on="row_id", how="anti").height)
    return str(failed["rule"][0]) if failed.height and not mended else ""


def _record(member: Member, action: str, decision: Decision, **detail: object) -> None:
    match = decision.match
    Match.count_again(match.pk)
    detail |= {"match": match.name, "exception": decision.exception_id, "decision": decision.kind}
    audit(member, action, match.run_id, note=decision.note, **detail)
