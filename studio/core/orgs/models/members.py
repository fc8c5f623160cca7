import hashlib
import secrets
from typing import Literal

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.exceptions import PermissionDenied
from django.db import models

from studio.core.orgs.models.orgs import Org

Permission = Literal["view", "edit", "review", "cancel", "audit", "administer"]


class Role(models.TextChoices):
    ADMIN = "admin", "Admin"
    OWNER = "owner", "Process owner"
    REVIEWER = "reviewer", "Reviewer"
    AUDITOR = "auditor", "Auditor"


ROLES_WITH: dict[Permission, tuple[Role, ...]] = {
    "view": tuple(Role),
    "edit": (Role.ADMIN, Role.OWNER),
    "review": (Role.ADMIN, Role.REVIEWER),
    "cancel": (Role.ADMIN, Role.OWNER, Role.REVIEWER),
    "audit": (Role.ADMIN, Role.AUDITOR),
    "administer": (Role.ADMIN,),
}


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=100, blank=True)
    is_active = models.BooleanField(default=True)

    objects = BaseUserManager["User"]()

    USERNAME_FIELD = "email"

    def __str__(self) -> str:
        return self.name or self.email


class Member(models.Model):
    org = models.ForeignKey(Org, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["org", "user"], name="one_role_in_an_org")]

    @property
    def can(self) -> dict[Permission, bool]:
        """A mapping, so that templates can ask too: `member.can.edit`."""
        return {permission: self.role in roles for permission, roles in ROLES_WITH.items()}

    def require(self, permission: Permission) -> None:
        if not self.can[permission]:
            allowed = " or ".join(role.label.lower() for role in ROLES_WITH[permission])
            yours = Role(self.role).label.lower()
            raise PermissionDenied(f"This needs the role {allowed}; yours is {yours}. An admin can change it.")


class ApiKey(models.Model):
    """Acts as its member. Only a hash is kept; the key has too much entropy to need a slow one."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="keys")
    name = models.CharField(max_length=100)
    prefix = models.CharField(max_length=12)
    digest = models.CharField(max_length=64, unique=True)
    created = models.DateTimeField(auto_now_add=True)

    @classmethod
    def issue(cls, member: Member, name: str) -> tuple["ApiKey", str]:
        secret = f"ps_{secrets.token_urlsafe(32)}"
        return cls.objects.create(member=member, name=name, prefix=secret[:8], digest=digest(secret)), secret

    @classmethod
    def member_for(cls, secret: str) -> Member | None:
        members = Member.objects.select_related("org", "user")
        return next(iter(members.filter(keys__digest=digest(secret), user__is_active=True)), None)


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
