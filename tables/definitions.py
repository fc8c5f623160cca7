"""Creating and deleting tables."""

import functools
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.db import IntegrityError, transaction
from django.db.models import F, ProtectedError
from django.shortcuts import get_object_or_404

from studio.core.content.references import texts_in
from studio.core.errors import Conflict
from studio.core.orgs.models import Member, audit
from studio.core.text import storable
from tables import storage
from tables.columns import ColumnSpec, Definition
from tables.models import Change, PastRow, Row, Table
from tables.upkeep import discard
from tables.writes import SMALL


def table_of(member: Member, name: str) -> Table:
    return get_object_or_404(member.org.tables, name=storable(name))


def create_table(member: Member, definition: Definition) -> Table:
    table = Table(org=member.org, name=definition.name, description=definition.description, key=definition.key)
    table.columns = [new_column(table, column) for column in definition.columns]
    with transaction.atomic():
        save_named(table)
        audit(member, "table.created", table, columns=[column.name for column in definition.columns], key=table.key)
    return table


def new_column(table: Table, column: ColumnSpec) -> dict[str, Any]:
    """An id is never used twice, so a new column cannot inherit the cells of a removed one."""
    table.last_column += 1
    return column.model_dump() | {"id": f"c{table.last_column}"}


def save_named(table: Table) -> None:
    try:
        with transaction.atomic():
            table.save()
    except IntegrityError:
        raise ValidationError({"name": f"There is a table named “{table.name}” already."}) from None


def refuse_if_a_case_names(table: Table) -> None:
    cases = table.org.cases.filter(archived=False).values_list("name", "published__content")
    if names := [f"“{name}”" for name, content in cases if table.name in _tables_in(content)]:
        raise Conflict(f"“{table.name}” is used by the case {', '.join(names)}. Change or archive that first.")


def _tables_in(content: dict[str, Any] | None) -> list[str]:
    carried = [step["carry_forward"]["table"] for step in (content or {}).get("steps", []) if step.get("carry_forward")]
    return carried + [text.removeprefix("table:") for text in texts_in(content) if text.startswith("table:")]


def delete_table(member: Member, table: Table) -> None:
    """Raises Conflict while something uses the table. The rows of large changes are swept away afterwards."""
    with storage.locked(table) as table:
        refuse_if_a_case_names(table)
        changes = Change.objects.filter(table_id=table.pk)
        small = changes.alias(size=F("inserted") + F("updated") + F("deleted")).filter(
            size__lte=SMALL, state=Change.State.DONE
        )
        for report in table.imports.exclude(report="").values_list("report", flat=True):
            transaction.on_commit(functools.partial(default_storage.delete, report))
        audit(member, "table.deleted", table, rows=table.row_count)
        try:
            table.delete()
        except ProtectedError as error:
            users = sorted({f"{user._meta.verbose_name} “{user}”" for user in error.protected_objects})
            raise Conflict(f"“{table.name}” is used by the {', '.join(users)}. Remove that first.") from None
        for model in (Row, PastRow):
            model.objects.filter(change__in=small).delete()
        small.delete()
        discard(changes)
