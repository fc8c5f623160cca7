"""Making, changing and removing triggers."""

from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max
from django.shortcuts import get_object_or_404
from django.utils import timezone
from pydantic import Field

from documents.models import Tag
from documents.tags import clean_tags
from runs.engine.values import as_list, checked_values, documents_among
from runs.models import Trigger, TriggerKind
from runs.triggers.schedules import time_zones
from studio.core.cases.models import Case
from studio.core.content.base import Strict
from studio.core.content.schema import parse_content
from studio.core.content.values import Value
from studio.core.errors import blamed_on
from studio.core.ids import new_id
from studio.core.orgs.encryption import encrypt
from studio.core.orgs.models import Member, audit
from studio.core.signatures import new_secret

NEWEST = "newest:"
OWN_FIELDS = {
    TriggerKind.SCHEDULE: {"cron", "time_zone", "allow_overlap"},
    TriggerKind.DOCUMENT: {"tag", "document_input"},
    TriggerKind.WEBHOOK: set(),
}


class TriggerChange(Strict):
    """What is left out stays as it is."""

    name: str | None = Field(None, min_length=1, max_length=120)
    enabled: bool | None = None
    inputs: dict[str, Any] | None = Field(None, description="Fixed values. A document is doc:ID or newest:TAG")
    cron: str | None = Field(None, max_length=200)
    time_zone: str | None = Field(None, max_length=64)
    allow_overlap: bool | None = None
    tag: str | None = Field(None, max_length=50)
    document_input: str | None = Field(None, max_length=60, description="The input that takes the new document")


def trigger_of(member: Member, trigger_id: str) -> Trigger:
    return get_object_or_404(member.org.triggers.select_related("case", "owner"), pk=trigger_id.replace("\0", "?"))


def declared_inputs(case: Case) -> list[Value]:
    return parse_content(case.published.content).inputs if case.published else []


def create_trigger(member: Member, case: Case, kind: TriggerKind, change: TriggerChange) -> tuple[Trigger, str]:
    """Also gives a webhook's secret, which cannot be read again."""
    if case.published is None or case.archived:
        raise ValidationError({"case": "Only a case that is published, and not archived, can have a new trigger."})
    secret = new_secret() if kind == TriggerKind.WEBHOOK else ""
    trigger = Trigger(id=new_id("trg"), org=member.org, case=case, kind=kind, name=case.name, secret=encrypt(secret))
    trigger.time_zone = settings.TIME_ZONE if kind == TriggerKind.SCHEDULE else ""
    with transaction.atomic():
        _apply(member, trigger, change)
        _check(trigger)
        _start(trigger)
        trigger.save(force_insert=True)
        audit(member, "trigger.created", trigger.pk, name=trigger.name, case=case.slug, when=trigger.in_words)
    return trigger, secret


def change_trigger(member: Member, trigger: Trigger, change: TriggerChange) -> None:
    with transaction.atomic():
        Trigger.lock(trigger.pk)
        trigger.refresh_from_db()
        before = trigger.enabled, trigger.schedule, trigger.tag
        changed = _apply(member, trigger, change)
        # A trigger that its case has outgrown can still be paused.
        if trigger.enabled or changed != ["enabled"]:
            _check(trigger)
        if before != (trigger.enabled, trigger.schedule, trigger.tag):
            _start(trigger)
        trigger.save(update_fields={*changed, "owner", "document_input", "next_slot", "due_at", "last_old_tag"})
        audit(member, "trigger.changed", trigger.pk, name=trigger.name, fields=changed, enabled=trigger.enabled)


def replace_secret(member: Member, trigger: Trigger) -> str:
    if trigger.kind != TriggerKind.WEBHOOK:
        raise ValidationError("Only a webhook has a secret.")
    secret = new_secret()
    with transaction.atomic():
        trigger.row().update(secret=encrypt(secret))
        audit(member, "trigger.secret_replaced", trigger.pk, name=trigger.name)
    return secret


def delete_trigger(member: Member, trigger: Trigger) -> None:
    with transaction.atomic():
        audit(member, "trigger.deleted", trigger.pk, name=trigger.name)
        trigger.row().delete()


def _apply(member: Member, trigger: Trigger, change: TriggerChange) -> list[str]:
    fields = change.model_dump(exclude_none=True)
    if foreign := fields.keys() - {"name", "enabled", "inputs"} - OWN_FIELDS[TriggerKind(trigger.kind)]:
        raise ValidationError(dict.fromkeys(foreign, f"A {trigger.kind} trigger does not take this."))
    for name, value in fields.items():
        setattr(trigger, name, value)
    trigger.owner = member.user
    trigger.inputs = {name: value for name, value in trigger.inputs.items() if value not in (None, "", [])}
    return list(fields)


def _start(trigger: Trigger) -> None:
    """It listens from now on: nothing earlier is made up for."""
    scheduled = trigger.enabled and trigger.kind == TriggerKind.SCHEDULE
    trigger.next_slot = trigger.due_at = trigger.schedule.after(timezone.now()) if scheduled else None
    trigger.last_old_tag = Tag.objects.aggregate(last=Max("pk"))["last"] or 0


def _check(trigger: Trigger) -> None:
    declared = declared_inputs(trigger.case)
    if trigger.kind == TriggerKind.SCHEDULE:
        if trigger.time_zone not in time_zones():
            raise ValidationError({"time_zone": "Give a time zone such as Europe/London or UTC."})
        with blamed_on("cron"):
            trigger.schedule.check()
    if trigger.kind == TriggerKind.DOCUMENT:
        trigger.tag = _one_tag(trigger.tag, "tag")
        takers = [value.name for value in declared if value.type == "document"]
        trigger.document_input = trigger.document_input or (takers[0] if len(takers) == 1 else "")
        if trigger.document_input not in takers:
            advice = f"Choose one of: {', '.join(takers)}." if takers else "Give the case a document input first."
            raise ValidationError({"document_input": advice})
    _check_inputs(trigger, declared)


def _check_inputs(trigger: Trigger, declared: list[Value]) -> None:
    given, expected = dict(trigger.inputs), []
    for value in declared:
        optional = trigger.kind == TriggerKind.WEBHOOK or value.name == trigger.document_input
        if value.type == "document" and value.name in given:
            held = as_list(given[value.name])
            newest = [each for each in held if str(each).startswith(NEWEST)]
            for each in newest:
                if _one_tag(each.removeprefix(NEWEST), f"inputs.{value.name}") != each.removeprefix(NEWEST).lower():
                    raise ValidationError({f"inputs.{value.name}": "Write newest:TAG, with no spaces around the tag."})
            if newest:
                optional, given[value.name] = True, [each for each in held if each not in newest]
        expected.append(value.model_copy(update={"required": False}) if optional else value)
    for name, ids in documents_among(expected, checked_values(expected, given, "inputs")).items():
        if trigger.org.documents.filter(pk__in=ids).count() < len(set(ids)):
            raise ValidationError({f"inputs.{name}": "There is no such document."})


def _one_tag(text: str, field: str) -> str:
    tags = clean_tags([text])
    if len(tags) != 1:
        raise ValidationError({field: "Give one tag."})
    return tags[0]
