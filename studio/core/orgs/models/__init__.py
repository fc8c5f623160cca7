from studio.core.orgs.models.audit_log import AuditEntry, audit
from studio.core.orgs.models.connections import Connection
from studio.core.orgs.models.members import ApiKey, Member, Permission, Role, User
from studio.core.orgs.models.orgs import Org, Skill

__all__ = ["ApiKey", "AuditEntry", "Connection", "Member", "Org", "Permission", "Role", "Skill", "User", "audit"]
