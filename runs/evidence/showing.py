"""Evidence as a model reads it: each source's columns once, then a few lines for each exception."""

from collections.abc import Sequence
from typing import Any

from runs.context.results import as_data, csv_line, shortened
from runs.engine.plan import Plan
from runs.evidence.matches import result_of, verdict_of
from runs.models import Match
from studio.core.budgeter.tokens import Tokenizer

ROWS_SHOWN = 6
LONGEST_CELL = 200
EXCEPTIONS_IN_A_RESULT = 200
JUDGE = "Give each exception an opinion in __complete__. Use unsure where the rows do not settle it."
Item = dict[str, Any]


def evidence_text(plan: Plan, bound: int, tokenizer: Tokenizer) -> str:
    """What an agent knows of matches made before it started."""
    if plan.batch and plan.batch.ids:
        match = Match.objects.get(pk=plan.batch.match_id)
        exceptions = result_of(match).exceptions(0, len(plan.batch.ids), ids=plan.batch.ids, max_rows=ROWS_SHOWN)
        # A batch is judged whole, so its order is free: like beside like, and each rule is said once.
        rules = list(dict.fromkeys(each["rule"] for each in exceptions))
        exceptions.sort(key=lambda each: rules.index(each["rule"]))
        return f"Evidence from the matcher. {JUDGE}\n{as_data(exceptions_text(exceptions))}"
    matches = list(Match.objects.filter(pk__in=plan.evidence)) if plan.evidence else []
    texts = [shortened(match_text(match, 50), bound // len(matches), tokenizer) for match in matches]
    return "Evidence from the matcher:\n" + as_data("\n".join(texts)) if texts else ""


def match_text(match: Match, most: int = EXCEPTIONS_IN_A_RESULT) -> str:
    summary, count = match.summary, match.summary["exception_count"]
    lines = [
        f"Match {match.name}: verdict {verdict_of([match])}; matched_groups {summary['matched_groups']}; "
        f"exception_count {count}",
        *(
            f"{name}: {', '.join(f'{figure} {state}' for state, figure in source.items())}"
            for name, source in summary["sources"].items()
        ),
    ]
    if count:
        lines.append(f"The {most} largest exceptions:" if count > most else "Exceptions, largest first:")
        lines.append(exceptions_text(result_of(match).exceptions(0, most, max_rows=ROWS_SHOWN)))
    return "\n".join(lines)


def exceptions_text(exceptions: Sequence[Item]) -> str:
    columns: dict[str, dict[str, None]] = {}
    for holder in (each for exception in exceptions for each in (exception, *exception["candidates"])):
        for source, rows in holder["rows"].items():
            for row in rows:
                columns.setdefault(source, {}).update(dict.fromkeys(row))
    lines = [f"Columns of {source}: {csv_line(names)}" for source, names in columns.items()]
    for place, exception in enumerate(exceptions):
        if not place or exception["rule"] != exceptions[place - 1]["rule"]:
            lines.append(f"Why these are open: {exception['rule']}")
        lines.append(" ".join(filter(None, map(exception.get, ("id", "reason", "money", "currency")))))
        lines += _row_lines(exception, columns, "")
        for candidate in exception["candidates"]:
            lines += _row_lines(candidate, columns, "candidate in ")
    return "\n".join(lines)


def _row_lines(holder: Item, columns: dict[str, dict[str, None]], prefix: str) -> list[str]:
    lines = []
    for source, rows in holder["rows"].items():
        lines += [f" {prefix}{source}: {csv_line(_cell(row.get(name)) for name in columns[source])}" for row in rows]
        if more := holder["row_counts"][source] - len(rows):
            lines.append(f" {prefix}{source}: {more} more rows")
    return lines


def _cell(value: Any) -> Any:
    return value[:LONGEST_CELL] + "…" if isinstance(value, str) and len(value) > LONGEST_CELL else value
