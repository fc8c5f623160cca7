from django.db import transaction
from django.db.models import QuerySet

from studio.core.orgs.models import ApiKey, Member, audit


def keys_seen_by(member: Member) -> QuerySet[ApiKey]:
    keys = ApiKey.objects.filter(member__org_id=member.org_id).select_related("member__user").order_by("-id")
    return keys if member.can["administer"] else keys.filter(member=member)


@transaction.atomic
def create_key(member: Member, name: str) -> tuple[ApiKey, str]:
    key, secret = ApiKey.issue(member, name)
    audit(member, "key.created", name, prefix=key.prefix)
    return key, secret


@transaction.atomic
def revoke_key(member: Member, key: ApiKey) -> None:
    audit(member, "key.revoked", key.name, prefix=key.prefix, holder=key.member.user.email)
    key.delete()
