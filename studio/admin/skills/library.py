from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction

from studio.core.orgs.models import Member, Skill, audit

MAX_INSTRUCTIONS = 100_000


@transaction.atomic
def add_skill(admin: Member, name: str, instructions: str) -> Skill:
    try:
        skill = Skill.objects.create(org=admin.org, name=name, instructions=instructions)
    except IntegrityError as error:
        raise ValidationError({"name": "Another skill has this name."}) from error
    audit(admin, "skill.created", name, instructions=instructions)
    return skill


@transaction.atomic
def rewrite_skill(admin: Member, skill: Skill, instructions: str) -> Skill:
    """The name stays, because published cases pick skills by name."""
    audit(admin, "skill.changed", skill.name, instructions={"before": skill.instructions, "after": instructions})
    skill.instructions = instructions
    Skill.objects.filter(pk=skill.pk).update(instructions=instructions)
    return skill


@transaction.atomic
def delete_skill(admin: Member, skill: Skill) -> None:
    audit(admin, "skill.deleted", skill.name, instructions=skill.instructions)
    skill.delete()
