"""Resolving everything that content names, or saying which field names something that is not there."""

from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.urls import reverse

from documents.references import find_ids, ready_reading
from runs.actions.kinds import action_spec
from runs.connections import limits_of, prices_of, uses_native_tools
from runs.engine.briefing import briefed
from runs.engine.checks import check_references
from runs.engine.lookup import DOCUMENT_REFERENCES
from runs.engine.plan import DEFAULT_CONNECTION, PLAIN, Account, ActionSpec, ConnectionPlan, Plan, TrialMode
from runs.engine.values import checked_values, documents_among
from runs.spend.caps import Caps, check_ceiling
from studio.core.cases.models import Case
from studio.core.content.agent import Agent
from studio.core.content.references import texts_in
from studio.core.content.schema import AgentContent, Content, Workflow, dump_content
from studio.core.content.steps import ActionStep, AgentStep, MatchStep
from studio.core.errors import blamed_on
from studio.core.orgs.models import Connection, Org

NO_CONNECTION = "No model is connected yet. An admin can add a connection at {}."


def plan_run(
    org: Org,
    content: Content,
    inputs: Mapping[str, Any],
    *,
    case: Case | None = None,
    account: Account | None = None,
    mode: TrialMode = PLAIN,
) -> Plan:
    plan = resolve(org, content, checked_values(content.inputs, inputs, "inputs"), account, mode)
    for prefix, agent in agents_of(content):
        connection = plan.connections.get(agent.connection or DEFAULT_CONNECTION)
        if mode.by_hand:
            continue
        if connection:
            _check_prices(org, case, plan, [agent, content], connection, prefix)
        elif not (isinstance(agent, AgentStep) and agent.over):
            raise ValidationError(
                {
                    f"{prefix}connection": ValidationError(
                        NO_CONNECTION.format(reverse("connection_new")), code="no_connection"
                    )
                }
            )
    return briefed(plan) if plan.kind == "agent" else plan


def check_content(org: Org, content: Content) -> None:
    """What publishing checks. A case may be published before its model is connected."""
    check_caps(org, content)
    resolve(org, content, dict.fromkeys(value.name for value in content.inputs))


def check_caps(org: Org, content: Content) -> None:
    for prefix, holder in [("", content), *agents_of(content)]:
        check_ceiling(holder.llm_budget, org.ceiling(), f"{prefix}llm_budget")


def agents_of(content: Content) -> list[tuple[str, Agent]]:
    """Each agent, with the prefix of its fields' paths."""
    if isinstance(content, AgentContent):
        return [("", content)]
    return [(f"steps.{index}.", step) for index, step in enumerate(content.steps) if isinstance(step, AgentStep)]


def resolve(
    org: Org, content: Content, inputs: dict[str, Any], account: Account | None = None, mode: TrialMode = PLAIN
) -> Plan:
    check_references(content)
    given = documents_among(content.inputs, inputs)
    plan = Plan(
        kind="workflow" if isinstance(content, Workflow) else "agent",
        content=dump_content(content),
        values={"input": inputs, DOCUMENT_REFERENCES: [f"@input.{name}" for name in given]},
        documents=_documents(org, content, given),
        actions=_actions(org, content),
        connections=_connections(org, content, mode),
        skills=_skills(org, content),
        rules=org.rules,
        default_budget=org.default_budget(),
        ceiling=org.ceiling(),
        context=org.context_settings(),
        review_due=content.review_due,
        account=account,
        mode=mode,
    )
    _check_tables(org, content)
    for prefix, agent in agents_of(content):
        if (agent.connection or DEFAULT_CONNECTION) in plan.connections:
            _check_fit(agent_plan(plan, agent), prefix)
    return plan


def agent_plan(plan: Plan, agent: Agent, **changes: Any) -> Plan:
    """The part of a plan that one of its agents needs."""
    return plan.but(
        kind="agent",
        content=agent.model_dump(mode="json", include=set(Agent.model_fields), exclude_unset=True),
        actions={tool.name: plan.actions[tool.name] for tool in agent.tools},
        **changes,
    )


def freeze_connection(connection: Connection) -> ConnectionPlan:
    return ConnectionPlan(
        id=connection.pk,
        name=connection.name,
        model=connection.model,
        limits=limits_of(connection),
        prices=prices_of(connection),
        native_tools=uses_native_tools(connection),
        has_own_server=bool(connection.api_base),
        options=connection.options,
    )


def _check_fit(plan: Plan, prefix: str) -> None:
    if "doc:" in plan.agent.objective or prefix:
        try:
            briefed(plan)
        except ValidationError as error:
            raise ValidationError({prefix + name: texts for name, texts in error.message_dict.items()}) from error


def _documents(org: Org, content: Content, given: dict[str, list[str]]) -> dict[str, str]:
    named = {f"inputs.{name}": ids for name, ids in given.items()}
    parts = (
        [("", content)]
        if isinstance(content, AgentContent)
        else [(f"steps.{i}.", s) for i, s in enumerate(content.steps)]
    )
    for prefix, part in parts:
        for name, value in part.model_dump(include={"objective", "sources", "arguments", "question"}).items():
            named[prefix + name] = [found for text in texts_in(value) for found in find_ids(text)]
    readings: dict[str, str] = {}
    for field, ids in named.items():
        with blamed_on(field):
            readings |= {each: ready_reading(org, each).pk for each in ids if each not in readings}
    return readings


def tool_names(content: Content) -> dict[str, str]:
    """Each tool that the content uses, with a field that names it."""
    named = {tool.name: f"{prefix}tools" for prefix, agent in agents_of(content) for tool in agent.tools}
    if isinstance(content, Workflow):
        named |= {s.action: f"steps.{i}.action" for i, s in enumerate(content.steps) if isinstance(s, ActionStep)}
    return named


def _actions(org: Org, content: Content) -> dict[str, ActionSpec]:
    actions = {}
    for name, field in tool_names(content).items():
        with blamed_on(field):
            if name == "matcher" and field.endswith(".action"):
                raise ValueError("In a workflow, use a match step.")
            actions[name] = action_spec(org, name)
    return actions


def _connections(org: Org, content: Content, mode: TrialMode) -> dict[str, ConnectionPlan]:
    connections = {}
    for prefix, agent in agents_of(content):
        if (agent.connection or DEFAULT_CONNECTION) in connections:
            continue
        name = mode.connection or agent.connection
        found = Connection.named(org.pk, name)
        if mode.by_hand:
            # Never saved or called: it only lends its window and prices.
            found = (
                Connection(pk=0, name="By hand", model=mode.model or "no-model") if mode.model or not found else found
            )
            found.context_window = mode.context_window or found.context_window
        if found:
            connections[agent.connection or DEFAULT_CONNECTION] = freeze_connection(found)
        elif name:
            raise ValidationError({f"{prefix}connection": f"There is no connection named “{name}”."})
    return connections


def _skills(org: Org, content: Content) -> dict[str, str]:
    named = {name: f"{prefix}skills" for prefix, agent in agents_of(content) for name in agent.skills}
    skills = dict(org.skills.filter(name__in=named).values_list("name", "instructions")) if named else {}
    for name, field in named.items():
        if name not in skills:
            raise ValidationError({field: f"There is no skill named “{name}”."})
    return skills


def _check_tables(org: Org, content: Content) -> None:
    for index, step in enumerate(content.steps if isinstance(content, Workflow) else []):
        for held in texts_in(step.sources) if isinstance(step, MatchStep) else []:
            if held.startswith("table:") and not org.tables.filter(name=held.removeprefix("table:")).exists():
                raise ValidationError({f"steps.{index}.sources": f"There is no table for “{held}”."})


def _check_prices(
    org: Org, case: Case | None, plan: Plan, holders: list[Agent | Content], connection: ConnectionPlan, prefix: str
) -> None:
    own, outer = (Caps.resolve(holder.llm_budget, plan.default_budget, plan.ceiling) for holder in holders)
    limits = [own.budget.max_cost_usd, outer.budget.max_cost_usd, org.monthly_cap_nano, case and case.monthly_cap_nano]
    if any(limit is not None for limit in limits) and not (own.own_prices(connection.prices) or outer.own_prices(None)):
        advice = "Set input_cost_per_million and output_cost_per_million on the connection (0 if it is free)."
        problem = f"A cost cap applies, but no price is known for {connection.model}. {advice}"
        raise ValidationError({f"{prefix}llm_budget": problem})
