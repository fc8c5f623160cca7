import json
from typing import Any

from django.db import models

from studio.core.api.encoding import ExactEncoder


def json_text(value: Any) -> str:
    return json.dumps(value, cls=ExactEncoder, ensure_ascii=False, separators=(",", ":"))


class OrderedJSONField(models.JSONField[Any, Any]):
    """JSON kept as text. PostgreSQL's jsonb reorders keys, and the order of sources and columns has meaning."""

    def get_internal_type(self) -> str:
        return "TextField"

    def get_db_prep_value(self, value: Any, connection: Any, prepared: bool = False) -> str:
        return json_text(value)
