"""How a model's window would be shared out, for the API and the command."""

from typing import Any

from runs.connections import limits_of
from studio.core.budgeter.allocation import allocate
from studio.core.budgeter.limits import ModelLimits, model_limits
from studio.core.content.limits import ContextSettings
from studio.core.orgs.models import Org
from studio.core.orgs.models.orgs import environment_context_settings


def context_budget(
    org: Org | None, model: str, tokens: int, chosen: ContextSettings, max_context_tokens: int | None = None
) -> dict[str, Any]:
    """`chosen` stands where content would: above the organization, the environment and the model."""
    context = chosen.over(org.context_settings() if org else environment_context_settings())
    allocation = allocate(
        _limits(org, model),
        output_reserve=context.output_reserve,
        threshold=context.threshold,
        segments=context.segment_sizes(),
        max_context_tokens=max_context_tokens,
    )
    return allocation.report(tokens)


def _limits(org: Org | None, model: str) -> ModelLimits:
    """`model` is a connection's name, the id of a model that a connection uses, or any other id."""
    connections = list(org.connections.all()) if org else []
    named = [connection for connection in connections if connection.name == model]
    using = [connection for connection in connections if connection.model.lower() == model.lower()]
    return limits_of((named or using)[0]) if named or using else model_limits(model)
