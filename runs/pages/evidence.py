"""A match's figures and rules, for someone who must judge whether they were the right rules."""

from collections.abc import Iterator
from typing import Any

from runs.models import Match
from studio.core.content.match import Comparison, Derived, MatchRules, Pass


def shown_match(match: Match) -> dict[str, Any]:
    figures = list(match.summary["sources"].items())
    return vars(match) | {"source_figures": figures, "rules_in_words": list(_sentences(MatchRules(**match.rules)))}


def _sentences(rules: MatchRules) -> Iterator[str]:
    yield "; ".join(f"{name} is {', '.join(held)}" for name, held in rules.references().items()) + "."
    for name, columns in rules.fields.items():
        yield f"{name} is {', '.join(f'“{column}” in {source}' for source, column in columns.items())}."
    for derived in rules.derived:
        yield f"{derived.name} is worked out{_among(derived.sources)}: {_calculation(derived)}."
    for rule in rules.exclude:
        test = f"{rule.field} {rule.when.replace('_', ' ')} {rule.value}".strip()
        yield f"Rows are excluded{_among(rule.sources)} when {test}: {rule.reason}"
    for number, each in enumerate(rules.passes, 1):
        yield f"Pass {number}: {'; '.join(_clauses(each))}."


def _calculation(derived: Derived) -> str:
    if derived.operation != "sign":
        return f"{derived.operation} {' and '.join(derived.of)}"
    amount, marks = derived.of
    negative = " or ".join(f"“{mark}”" for mark in derived.negative) or "a usual mark for a debit"
    return f"{amount}, with its sign reversed where {marks} is {negative}"


def _clauses(each: Pass) -> Iterator[str]:
    if each.match_on:
        yield f"the same {' and '.join(each.match_on)}{', adding up rows that share it' * each.group}"
    for clean in each.clean:
        if ignored := [*(what.replace("_", " ") for what in clean.ignore), *clean.prefixes]:
            yield f"{clean.field} ignoring {', '.join(ignored)}"
        if clean.inside:
            yield f"{clean.field} found inside the text{_among(clean.inside)}"
    yield from map(_comparison, each.compare)
    if not each.compare:
        yield "nothing else is compared"
    if each.allow_conflicts:
        yield "even when references differ"
    if each.suggest_only:
        yield "only as a suggestion"


def _comparison(check: Comparison) -> str:
    allowances = {
        "within {}": check.tolerance,
        "within {}%": check.tolerance_percent,
        "within {} days": check.window_days,
        "at least {:g}% alike": check.similarity,
    }
    allowed = " and ".join(words.format(value) for words, value in allowances.items() if value is not None)
    side = {None: "", "at_most": " or lower", "at_least": " or higher"}[check.limit]
    per = f" at the same {check.per}" if check.per else ""
    return f"{check.field} {allowed or 'equal'}{side}{per}{_among(check.sources)}"


def _among(sources: list[str]) -> str:
    return f" in {' and '.join(sources)}" if sources else ""
