from django.shortcuts import get_object_or_404
from ninja import Router

from studio.admin.spend.report import Period, SpendReport, Split, spend_report
from studio.core.api.auth import ApiRequest, needs
from studio.core.content.base import Strict
from studio.core.content.limits import Dollars
from studio.editor.publishing import set_case_cap

router = Router(tags=["Spend"])


class CaseCap(Strict):
    monthly_cost_usd: Dollars | None


@router.get("/spend", response=SpendReport, auth=needs("audit"))
def get_spend(request: ApiRequest, period: Period = "30d", by: Split = "case") -> SpendReport:
    return spend_report(request.auth.org, period, by)


@router.put("/spend/caps/{slug}", response=CaseCap, auth=needs("administer"))
def set_cap(request: ApiRequest, slug: str, body: CaseCap) -> CaseCap:
    """Null removes the cap."""
    case = get_object_or_404(request.auth.org.cases, slug=slug.replace("\0", "?"))
    set_case_cap(request.auth, case, body.monthly_cost_usd)
    return body
