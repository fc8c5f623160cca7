"""SQL over stored cells that means the same on SQLite and PostgreSQL."""

from typing import Any

from django.db import connection
from django.db.models import BigIntegerField, F, Func, Lookup, OrderBy, TextField

from tables.columns import MAX_DIGITS, Column


class Cell(Func):
    """A column's stored value."""

    output_field = TextField()

    def __init__(self, column: Column) -> None:
        if connection.vendor == "postgresql":
            template = f"((%(expressions)s ->> '{column.id}') COLLATE \"C\")"
        else:
            template = f"json_extract(%(expressions)s, '$.{column.id}')"
        super().__init__(F("data"), template=template)


class WholeNumber(Func):
    """The value of text that is all digits. Identifiers are text, but 9 comes before 10."""

    output_field = BigIntegerField()

    def __init__(self, column: Column) -> None:
        digits = "%(expressions)s ~ '^[0-9]+$'"
        if connection.vendor == "sqlite":
            digits = "%(expressions)s NOT GLOB '*[^0-9]*'"
        fits = f"{digits} AND length(%(expressions)s) <= {MAX_DIGITS}"
        super().__init__(Cell(column), template=f"(CASE WHEN {fits} THEN CAST(%(expressions)s AS bigint) END)")


class Contains(Lookup[Any]):
    """Spells out both cases of each letter, because SQLite folds only ASCII and PostgreSQL follows its locale."""

    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        cell, values = self.process_lhs(compiler, connection)
        glob = connection.vendor == "sqlite"
        pattern = "".join(_either_case(character, glob) for character in self.rhs)
        return (f"{cell} GLOB %s", [*values, f"*{pattern}*"]) if glob else (f"{cell} ~ %s", [*values, pattern])


def _either_case(character: str, glob: bool) -> str:
    cases = sorted({case for case in (character, character.lower(), character.upper()) if len(case) == 1})
    if len(cases) > 1 or (glob and character in "*?["):
        return f"[{''.join(cases)}]"
    return character if glob or character.isalnum() or not character.isascii() else f"\\{character}"


def ordered(expression: Any, descending: bool) -> OrderBy:
    return OrderBy(expression, descending=descending, nulls_last=True)
