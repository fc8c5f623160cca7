"""The workbook of a match. Sign-off stores it once, and from then on that file is the report."""

import hashlib
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

import polars as pl
from django.core.files.storage import default_storage
from django.http import FileResponse
from django.utils import timezone

from documents.models import Document
from documents.storage import local_copy, move_to_storage, scratch_folder
from runs.exceptions.items import EARLIER_NOTES, row_items, with_people
from runs.exceptions.proof import PARTS, Proof
from runs.exceptions.standing import LEFT_OPEN, Standing
from runs.models import Match
from studio.core.ids import new_id
from studio.core.jobs.lease import release_connection
from studio.core.jobs.pool import run_heavy
from studio.core.pages.formats import words
from tables.matching.workbook import MOST_LISTED, write_workbook
from tables.spreadsheets import XLSX_TYPE


def store_report(standing: Standing) -> str:
    with scratch_folder() as folder:
        path = _written(standing, folder)
        return move_to_storage(path, f"runs/{standing.match.run_id}/{new_id('report')}.xlsx")


def download_report(match: Match) -> FileResponse:
    """Before sign-off, a draft that says so."""
    name = f"{match.name}-{match.period or match.run_id}{'' if match.report else '-draft'}.xlsx"
    file: IO[bytes]
    if match.report:
        file = default_storage.open(match.report)
    else:
        with scratch_folder() as folder:
            file = _written(Standing(match), folder).open("rb")
    return FileResponse(file, as_attachment=True, filename=name, content_type=XLSX_TYPE)


def signature(standing: Standing) -> list[tuple[str, str]]:
    review = standing.sign_off
    if review is None:
        clean = not standing.reviews and not standing.match.summary["exception_count"]
        return [("Status", "There were no exceptions, so nobody was asked" if clean else "Draft: not signed off")]
    return [
        ("Status", "Signed off"),
        ("Signed by", review.decided_by.email if review.decided_by else "Its due time passing"),
        ("Signed at", _moment(review.decided)),
        ("Self-approval", "Yes: nobody else in the organization could approve" if review.self_approved else "No"),
        ("Comment", review.text),
    ]


def inputs_of(match: Match) -> list[dict[str, Any]]:
    """Each file that was matched. A table's hash is that of its rows as they were read."""
    held = [(source, origin, stored) for source, each in match.sources.items() for origin, stored in each]
    ids = [origin.removeprefix("doc:") for _, origin, _ in held]
    documents = {f"doc:{d.pk}": d for d in Document.objects.filter(org=match.run.org_id, pk__in=ids)}
    return [
        {"source": source, "origin": origin}
        | (
            {"name": documents[origin].name, "sha256": documents[origin].sha256}
            if origin in documents
            else {"name": origin.partition(":")[2], "sha256": _digest(local_copy(stored))}
        )
        for source, origin, stored in held
    ]


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _written(standing: Standing, folder: Path) -> Path:
    proof, rows = Proof(standing), standing.rows.sort("date", "source", "row", nulls_last=True)
    sheets = {
        "Sign-off": _frame(["Item", "Value"], _cover(standing, proof)),
        **({"Balances": _balances(standing, proof)} if proof.bridges else {}),
        "Totals": _totals(proof),
        "Open items": _items(standing, rows.filter(LEFT_OPEN)),
        "Settled by people": _items(standing, rows.filter(~LEFT_OPEN).sort("decision", maintain_order=True)),
        "Decisions": _decisions(standing),
        "Inputs": _frame(["Source", "Origin", "Name", "SHA-256"], [[*e.values()] for e in inputs_of(standing.match)]),
    }
    result, reopened, path = standing.result, list(standing.reopened), folder / "report.xlsx"
    release_connection()
    run_heavy(write_workbook, sheets, result.folder, result.files, reopened, path)
    return path


def _cover(standing: Standing, proof: Proof) -> list[tuple[str, str]]:
    match, run = standing.match, standing.match.run
    lines = [
        ("Case", run.title + (" (a trial: nothing was written)" if run.trial else "")),
        ("Run", run.pk),
        ("Match", match.name),
        ("Account", match.account),
        ("Period ending", str(match.period or "")),
        ("Launched by", run.launched_by.email if run.launched_by else "A trigger or command"),
        *signature(standing),
        ("Totals tie", "Yes" if proof.holds else "No: see the balances"),
        ("Groups matched by rules", f"{match.summary['matched_groups'] - len(standing.reopened):,}"),
        *((f"Exceptions {PARTS[state].lower()}", f"{count:,}") for state, count in standing.counts().items()),
        ("Ages are counted to", str(standing.as_of)),
    ]
    if any(max(line["matched"], line["excluded"]) > MOST_LISTED for line in match.summary["sources"].values()):
        lines.append(("Long lists", f"Each shows its first {MOST_LISTED:,} rows. The workbench exports all as CSV."))
    return [(label, value) for label, value in lines if value]


def _balances(standing: Standing, proof: Proof) -> pl.DataFrame:
    lines = []
    for bridge in proof.bridges:
        lines += [[line.label, *line.figures, bridge.currency] for line in bridge.lines]
        lines.append(["Difference", None, bridge.difference, bridge.currency])
    return _frame(["Line of the proof", *standing.sources, "In currency"], lines)


def _totals(proof: Proof) -> pl.DataFrame:
    tallies = [(t, "Rows") for t in proof.counts] + [(t, f"Money {t.unit}".strip()) for t in proof.money]
    lines = [[t.source, unit, t.total, *t.parts.values(), t.unexplained] for t, unit in tallies]
    return _frame(["Source", "Measure", "Total", *PARTS.values(), "Unexplained"], lines)


def _items(standing: Standing, rows: pl.DataFrame) -> pl.DataFrame:
    causes = dict(standing.exceptions.select("id", "reason").rows())
    lines = [
        [
            *(item[name] for name in ("source", "age_days", "currency")),
            PARTS[item["state"]],
            words(causes[item["exception"]]),
            "\n".join(filter(None, [item["earlier_notes"], item["note"]])),
            "; ".join(f"{k}: {v}" for k, v in item["row"].items() if v is not None and k != EARLIER_NOTES),
            *(item[name] for name in ("origin", "line", "exception")),
        ]
        for item in row_items(standing, rows)
    ]
    names = ["Source", "Age in days", "Currency", "State", "Cause", "Notes", "Row", "Origin", "Line", "Exception"]
    frame = _frame(names, lines).insert_column(1, rows["date"].alias("Date"))
    return frame.insert_column(3, rows["money"].alias("Amount")).with_columns(Decision=rows["decision"])


def _decisions(standing: Standing) -> pl.DataFrame:
    lines = [
        [
            *(each.pk, each.exception_id, each.get_kind_display(), len(each.rows)),
            *(Decimal(each.money) if each.money else None, each.currency, each.note, each.by.email, _moment(each.at)),
            *(each.undone_by and each.undone_by.email, _moment(each.undone_at)),
        ]
        for each in with_people(standing.match)
    ]
    names = ["Decision", "Exception", "What", "Rows", "Money or difference", "Currency", "Note", "By", "At"]
    return _frame([*names, "Undone by", "Undone at"], lines)


def _frame(names: list[str], lines: list[Any]) -> pl.DataFrame:
    frame = pl.DataFrame(lines, names, orient="row", infer_schema_length=None)
    return frame.with_columns(pl.selectors.by_dtype(pl.Null).cast(pl.String))


def _moment(moment: Any) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}" if moment else ""
