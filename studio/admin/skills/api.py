from typing import Annotated, Any

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema
from pydantic import StringConstraints

from studio.admin.skills.library import MAX_INSTRUCTIONS, add_skill, delete_skill, rewrite_skill
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.content.base import Strict
from studio.core.orgs.models import Skill

router = Router(tags=["Skills"])


class SkillChange(Strict):
    instructions: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_INSTRUCTIONS)]


class NewSkill(SkillChange):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]


class SkillOut(Schema):
    id: int
    name: str
    instructions: str


@router.get("/skills", response=Listing[SkillOut])
def list_skills(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    return listing(request.auth.org.skills.all(), window)


@router.post("/skills", response={201: SkillOut}, auth=needs("administer"))
def create_skill(request: ApiRequest, body: NewSkill) -> Skill:
    return add_skill(request.auth, body.name, body.instructions)


@router.get("/skills/{int:skill_id}", response=SkillOut)
def get_skill(request: ApiRequest, skill_id: int) -> Skill:
    return get_object_or_404(request.auth.org.skills, pk=skill_id)


@router.patch("/skills/{int:skill_id}", response=SkillOut, auth=needs("administer"))
def change_skill(request: ApiRequest, skill_id: int, body: SkillChange) -> Skill:
    return rewrite_skill(request.auth, get_object_or_404(request.auth.org.skills, pk=skill_id), body.instructions)


@router.delete("/skills/{int:skill_id}", response={204: None}, auth=needs("administer"))
def remove_skill(request: ApiRequest, skill_id: int) -> None:
    delete_skill(request.auth, get_object_or_404(request.auth.org.skills, pk=skill_id))
