"""Look-ups that go through the member's organization."""

from django.shortcuts import get_object_or_404

from runs.models import Example, Rehearsal
from studio.core.orgs.models import Member
from studio.editor.lifecycle import case_of


def example_of(member: Member, slug: str, number: int) -> Example:
    return get_object_or_404(case_of(member, slug).examples, pk=number)


def rehearsal_of(member: Member, slug: str, number: int) -> Rehearsal:
    return get_object_or_404(case_of(member, slug).rehearsals.select_related("revision"), pk=number)
