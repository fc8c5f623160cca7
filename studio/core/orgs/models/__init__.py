from studio.core.orgs.models.audit_log import AuditEntry, AuditWord, audit
from studio.core.orgs.models.connections import Connection
from studio.core.orgs.models.members import ApiKey, Member, Permission, Role, User
from studio.core.orgs.models.orgs import Org, Skill
from studio.core.orgs.models.secrets import Secret

__all__ = [
    "ApiKey",
    "AuditEntry",
    "AuditWord",
    "Connection",
    "Member",
    "Org",
    "Permission",
    "Role",
    "Secret",
    "Skill",
    "User",
    "audit",
]
