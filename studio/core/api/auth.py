from django.http import HttpRequest
from ninja.security import HttpBearer

from studio.core.orgs.models import ApiKey, Member, Permission


class ApiRequest(HttpRequest):
    auth: Member


class BearerKey(HttpBearer):
    """Checks the role before the body is read, so a wrong role is 403 whatever it sent."""

    def __init__(self, permission: Permission) -> None:
        super().__init__()
        self.permission = permission

    def authenticate(self, request: HttpRequest, token: str) -> Member | None:
        member = ApiKey.member_for(token)
        if member:
            member.require(self.permission)
        return member


def needs(permission: Permission) -> BearerKey:
    return BearerKey(permission)
