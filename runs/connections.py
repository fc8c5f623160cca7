"""A stored connection in the terms of the budgeter and of the model client."""

from django.conf import settings

from runs.llm.types import Endpoint
from studio.core.budgeter.limits import ModelLimits, model_limits
from studio.core.budgeter.prices import Prices, model_prices
from studio.core.orgs.models import Connection


def limits_of(connection: Connection) -> ModelLimits:
    return model_limits(
        connection.model, context_window=connection.context_window, output_reserve=connection.output_reserve
    )


def prices_of(connection: Connection) -> Prices | None:
    return model_prices(connection.model, connection.input_cost_per_million, connection.output_cost_per_million)


def uses_native_tools(connection: Connection) -> bool:
    chosen = connection.action_format
    return limits_of(connection).native_tools if chosen == "auto" else chosen == "tools"


def endpoint_of(connection: Connection) -> Endpoint:
    return Endpoint(
        model=connection.model,
        api_base=connection.api_base,
        api_key=connection.api_key,
        context_window=connection.context_window,
        options=connection.options,
        ambient_credentials=settings.AMBIENT_CREDENTIALS,
    )
