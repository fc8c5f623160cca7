"""Settings that are valid but unwise, each with the change that mends it."""

import re
from collections.abc import Iterator
from typing import Any

from django.shortcuts import get_object_or_404
from pydantic import BaseModel

from documents.references import find_ids, find_references
from runs.actions.defining import DEFINITIONS, define, definition_of
from runs.engine.briefing import allocation_of
from runs.engine.plan import Plan
from studio.core.content.references import references_in
from studio.core.content.schema import AgentContent
from studio.core.orgs.models import Member, Org
from studio.editor import steps
from studio.editor.drafts import Draft, changed, input_names, object_at, objects_at, text_at
from studio.editor.pickers import Pickers
from studio.editor.worst_case import WorstCase

LARGE_DOCUMENT_TOKENS = 4000
SAYS_WHAT_IT_RETURNS = re.compile(r"\b(return|give|answer|respond|yield|repl(y|ies)|result|output)", re.IGNORECASE)
USUALLY_RETURNS = {
    "http": "Returns the other system's answer, or only a status code if it sends none.",
    "mcp": "Returns the server's answer.",
    "case": "Returns that case's answer once it has finished.",
}
SEGMENTS = {"rules": "The organization's rules", "skills": "The skills", "tools_schema": "The tool descriptions"}


class Advice(BaseModel):
    id: str
    text: str
    fix: str = ""
    changes: dict[str, Any] = {}  # New values by dotted path.
    tool: str = ""  # The tool to change, where the remedy is not in the content.
    addition: str = ""  # A sentence to offer for its description.

    def applied_to(self, draft: Draft) -> Draft:
        for path, value in self.changes.items():
            draft = changed(draft, path.split("."), value)
        return draft


def _advice(prefix: str, holder: Draft, name: str, text: str, fix: str = "", **changes: Any) -> Advice:
    """A double underscore in the name of a change is a dot."""
    where = f"{text_at(holder, 'name')}: " if prefix else ""
    paths = {prefix + path.replace("__", "."): value for path, value in changes.items()}
    return Advice(id=prefix + name, text=where + text, fix=fix, changes=paths)


def _with_reader(holder: Draft) -> list[Draft]:
    tools = objects_at(holder, "tools")
    has_it = any(tool.get("name") == "read_document" for tool in tools)
    return tools if has_it else [*tools, {"type": "action", "name": "read_document"}]


def name_documents(holder: Draft, prefix: str, why: str) -> Advice:
    objective = re.sub(r"\bdoc:(?=doc_)", "", text_at(holder, "objective"))
    text = f"A document written as doc:ID goes into the objective whole, and {why}."
    fix = "Let the agent read it instead"
    return _advice(prefix, holder, "large_document", text, fix, objective=objective, tools=_with_reader(holder))


def for_objective(content: AgentContent, draft: Draft, holder: Draft, prefix: str) -> Iterator[Advice]:
    objective, used = content.objective, references_in(content.objective)
    named = set(find_ids(objective)) - set(find_references(objective))
    if not content.tools and (named or any(f"@input.{name}" in used for name in input_names(draft, "document"))):
        text = "The objective names a document, and the agent has no tool to read it with."
        yield _advice(prefix, holder, "no_reader", text, "Add read_document", tools=_with_reader(holder))
    unused = [f"@input.{value.name}" for value in content.inputs if f"@input.{value.name}" not in used]
    if unused and not prefix and text_at(holder, "objective"):
        text = f"The objective does not mention {', '.join(unused)}, so the model is never given it."
        longer = "\n".join([holder["objective"], *(f"{each.removeprefix('@input.')}: {each}" for each in unused)])
        yield _advice(prefix, holder, "unused_input", text, "Add it to the objective", objective=longer)


def for_plan(plan: Plan, worst: WorstCase, holder: Draft, prefix: str) -> Iterator[Advice]:
    head, agent, shares = worst.frame.head, plan.agent, allocation_of(plan).allocation
    if worst.overflows_at and worst.overflows_at > 1:
        step = f"step {worst.overflows_at:,} of {agent.max_iterations:,}"
        text = f"It keeps its whole history, which could fill the window at {step}."
        yield _advice(prefix, holder, "full", text, "Shorten the oldest steps", context_window_strategy="token_aware")
    if find_references(agent.objective) and head["objective"] > min(LARGE_DOCUMENT_TOKENS, worst.frame.limit // 4):
        yield name_documents(holder, prefix, f"{head['objective']:,} tokens are paid for again at every step")
    for name, what in SEGMENTS.items():
        size, allowed = head[name], getattr(shares, name)
        if size > allowed:
            text = f"{what} take {size:,} tokens, and {allowed:,} are set aside. The rest comes out of the history."
            roomier = {f"context__segments__{name}": size} if size - allowed < shares.history else {}
            yield _advice(prefix, holder, name, text, f"Set aside {size:,}" if roomier else "", **roomier)
    for spec in plan.actions.values():
        if spec.kind in USUALLY_RETURNS and not SAYS_WHAT_IT_RETURNS.search(spec.description):
            text = f"The description of {spec.name} does not say what it returns, so the model has to guess."
            remedy = {"tool": spec.name, "addition": USUALLY_RETURNS[spec.kind]}
            yield _advice(prefix, holder, f"returns.{spec.name}", text).model_copy(update=remedy)
    if worst.first_limit.steps == 0:
        yield _advice(
            prefix, holder, "first_call", f"Even its first call may not fit within {worst.first_limit.words}."
        )
    if worst.prices is None:
        text = f"No price is known for {plan.connection.model}. While a cost cap applies, it cannot be launched."
        yield _advice(prefix, holder, "no_price", text)


def say_what_it_returns(member: Member, name: str, addition: str) -> None:
    action = get_object_or_404(member.org.actions, name=name)
    spec, addition = Pickers(member.org).spec(name), addition.strip()
    told = spec.description if spec else action.description
    if not addition or addition in told:
        return
    sentence = addition if SAYS_WHAT_IT_RETURNS.search(addition) else f"Returns: {addition}"
    # A tool without a description of its own borrows one, which must not be lost.
    described = definition_of(action) | {"description": f"{action.description or told} {sentence}"}
    define(member, DEFINITIONS[action.kind].model_validate(described), action)


def for_steps(org: Org, draft: Draft) -> list[Advice]:
    found, listed, pickers = [], objects_at(draft, "steps"), Pickers(org)
    for index, step in enumerate(listed):
        prefix, exceptions = f"steps.{index}.", f"@{text_at(step, 'name')}.exceptions"
        if step.get("type") == "match" and not any(each.get("over") == exceptions for each in listed):
            resolve = steps.started(draft, "resolve_exceptions") | {"over": exceptions}
            advice = _advice(prefix, step, "unresolved", "Nobody is asked about its exceptions.", "Hand them to people")
            found.append(advice.model_copy(update={"changes": {"steps": [*draft["steps"], resolve]}}))
        spec = pickers.spec(step["action"]) if text_at(step, "action") else None
        needed = spec.parameters.get("required", ()) if spec else ()
        if lacking := [name for name in needed if name not in object_at(step, "arguments")]:
            found.append(
                _advice(prefix, step, "arguments", f"{step['action']} will fail without {', '.join(lacking)}.")
            )
    return found
