"""What a run of this content would send and could cost, worked out without calling a model."""

import math
import re
from contextlib import suppress
from decimal import Decimal

import pydantic
from django.core.exceptions import ValidationError
from pydantic import BaseModel

from runs.engine.briefing import allocation_of, briefed
from runs.engine.plan import DEFAULT_CONNECTION, Plan
from runs.engine.planning import resolve
from runs.spend.caps import Caps
from runs.spend.months import month_totals
from studio.core.cases.models import Case
from studio.core.content.agent import Agent
from studio.core.content.limits import Budget
from studio.core.content.schema import AgentContent
from studio.core.content.values import Value
from studio.core.money import to_dollars, to_nano
from studio.core.orgs.models import Org
from studio.editor import advice
from studio.editor.advice import Advice
from studio.editor.drafts import Draft, in_plain_words, input_names, object_at, objects_at, text_at
from studio.editor.worst_case import Limit, WorstCase

NAME = r"[A-Za-z][A-Za-z0-9_]{0,59}"


class AgentForecast(BaseModel):
    step: str
    model: str
    window: int
    limit: int
    trigger: int
    system: str
    opening: str
    segments: dict[str, int]
    tokens: int
    exact: bool
    compacts_at: int | None
    first_limit: Limit
    worst_cost_usd: Decimal | None


class Forecast(BaseModel):
    agents: list[AgentForecast] = []
    worst_cost_usd: Decimal | None = None
    advice: list[Advice] = []
    problems: list[str] = []
    needs_connection: bool = False


def forecast(org: Org, draft: Draft, case: Case | None = None) -> Forecast:
    """Each agent is forecast on its own, so that a fault elsewhere in a draft hides nothing."""
    result, months = Forecast(advice=advice.for_steps(org, draft)), _left_this_month(org, case)
    outer = _workflow_caps(org, draft)
    agents = [(f"steps.{i}.", step) for i, step in enumerate(objects_at(draft, "steps")) if step.get("type") == "agent"]
    agents = agents if "steps" in draft else [("", draft)]
    costs: list[float] = []
    for prefix, holder in agents:
        name = text_at(holder, "name") if prefix else ""
        plan = _plan(org, draft, holder, prefix, result)
        if plan is None:
            continue
        worst = WorstCase(plan, outer, months, repeats=bool(holder.get("over")))
        # Each item has the step's caps to itself, and only a run can tell how many items there are.
        costs.append(math.inf if holder.get("for_each") and worst.cost else worst.cost)
        result.agents.append(_described(name, plan, worst))
        result.advice += advice.for_plan(plan, worst, holder, prefix)
    if len(costs) == len(agents):
        steps = objects_at(draft, "steps")
        calls_cases = org.actions.filter(kind="case", name__in=[text_at(step, "action") for step in steps]).exists()
        # At prices of its own, the workflow's cap says nothing about the real bill. The ceiling still does.
        cap = (outer.ceiling if _states_prices(outer.budget) else outer.budget).max_cost_usd if outer else None
        caps = [*months.values(), *([] if cap is None else [to_nano(cap)])]
        result.worst_cost_usd = _dollars(min([math.inf if calls_cases else sum(costs), *caps]))
    return result


def _plan(org: Org, draft: Draft, holder: Draft, prefix: str, result: Forecast) -> Plan | None:
    """Adds to the result what stands in the way, if anything does."""
    own = {key: value for key, value in holder.items() if key in Agent.model_fields}
    try:
        content = AgentContent.model_validate(own | {"objective": text_at(holder, "objective").strip() or "…"})
        content = content.model_copy(update={"inputs": _usable_inputs(draft)})
        result.advice += advice.for_objective(content, draft, holder, prefix)
        plan = resolve(org, content, {value.name: f"[{value.name}]" for value in content.inputs})
        if (content.connection or DEFAULT_CONNECTION) in plan.connections:
            return briefed(plan)
        result.needs_connection = True
    except (ValidationError, pydantic.ValidationError) as error:
        refusal = in_plain_words(error) if isinstance(error, pydantic.ValidationError) else error
        where = f"{text_at(holder, 'name')}: " if prefix else ""
        for path, messages in refusal.update_error_dict({}).items():
            text = " ".join(ValidationError(messages).messages)
            if path == "objective" and text.startswith("doc:"):
                result.advice.append(advice.name_documents(holder, prefix, "does not fit in the prompt"))
            else:
                result.problems.append(f"{where}{text} ({path})")
    return None


def _usable_inputs(draft: Draft) -> list[Value]:
    """All as text, since there are no values yet."""
    return [Value.model_construct(name=name) for name in dict.fromkeys(input_names(draft)) if re.fullmatch(NAME, name)]


def _workflow_caps(org: Org, draft: Draft) -> Caps | None:
    if "steps" in draft:
        with suppress(pydantic.ValidationError):
            asked = Budget.model_validate(object_at(draft, "llm_budget"))
            return Caps.resolve(asked, org.default_budget(), org.ceiling())
    return None


def _states_prices(budget: Budget) -> bool:
    return budget.input_cost_per_million is not None or budget.output_cost_per_million is not None


def _left_this_month(org: Org, case: Case | None) -> dict[str, int]:
    left = {}
    if org.monthly_cap_nano is not None:
        left["the organization's monthly cap"] = max(org.monthly_cap_nano - sum(month_totals(org)), 0)
    if case and case.monthly_cap_nano is not None:
        left["this case's monthly cap"] = max(case.monthly_cap_nano - sum(month_totals(org, case)), 0)
    return left


def _described(step: str, plan: Plan, worst: WorstCase) -> AgentForecast:
    assert plan.frame
    frame = plan.frame
    return AgentForecast(
        step=step,
        model=plan.connection.model,
        window=allocation_of(plan).model_limit,
        limit=frame.limit,
        trigger=frame.trigger,
        system=frame.system,
        opening=frame.opening,
        segments={name: tokens for name, tokens in frame.head.items() if tokens},
        tokens=sum(frame.head.values()),
        exact=frame.tokenizer.exact,
        compacts_at=worst.compacts_at,
        first_limit=worst.first_limit,
        worst_cost_usd=_dollars(worst.cost),
    )


def _dollars(nano: float) -> Decimal | None:
    return None if math.isinf(nano) else to_dollars(int(nano))
