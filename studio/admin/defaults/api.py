from decimal import Decimal

from ninja import Router
from pydantic import BaseModel

from runs.spend.months import month_totals
from studio.admin.defaults.changes import Defaults, by_path, change_defaults, defaults_of
from studio.core.api.auth import ApiRequest, needs
from studio.core.money import to_dollars
from studio.core.orgs.models import Org

router = Router(tags=["Organization"])


class Month(BaseModel):
    spent_usd: Decimal
    reserved_usd: Decimal


class Organization(Defaults):
    slug: str
    month: Month


def shown(org: Org) -> Organization:
    spent, reserved = month_totals(org)
    month = Month(spent_usd=to_dollars(spent), reserved_usd=to_dollars(reserved))
    return Organization(**dict(defaults_of(org)), slug=org.slug, month=month)


@router.get("/org", response=Organization)
def get_org(request: ApiRequest) -> Organization:
    return shown(request.auth.org)


@router.patch("/org", response=Organization, auth=needs("administer"))
def change_org(request: ApiRequest, body: Defaults) -> Organization:
    """What is left out stays as it is, at any depth. `null` clears a cap."""
    return shown(change_defaults(request.auth, by_path(body.model_dump(exclude_unset=True))))
