from typing import Any

from ninja import Query, Router, Schema, Status
from pydantic import Field

from runs.api.shapes import RunOut, run_detail
from studio.catalog.installing import CATALOG, install, run_sample
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window
from studio.core.cases.models import Case
from studio.core.content.base import Strict
from studio.editor.api import CaseOut

router = Router(tags=["catalog"])


class EntryOut(Schema):
    slug: str
    name: str
    about: str
    about_samples: str
    periods: list[str]
    needs_model: bool
    content: dict[str, Any]
    installed: bool


class SampleRun(Strict):
    period: int = Field(1, ge=1, description="For a case whose samples are several periods")


@router.get("/catalog", response=Listing[EntryOut])
def list_catalog(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    installed = set(request.auth.org.cases.filter(slug__in=CATALOG).values_list("slug", flat=True))
    items = [vars(entry) | {"installed": slug in installed} for slug, entry in CATALOG.items()]
    return {"items": items[window.offset :][: window.limit], "count": len(items)}


@router.post("/catalog/{slug}/install", response={201: CaseOut}, auth=needs("edit"))
def install_case(request: ApiRequest, slug: str) -> Status[Case]:
    """Installing it again changes nothing."""
    return Status(201, install(request.auth, slug))


@router.post("/catalog/{slug}/run", response={201: RunOut}, auth=needs("edit"))
def run_with_samples(request: ApiRequest, slug: str, body: SampleRun = SampleRun()) -> Status[Any]:  # noqa: B008
    """Installs the case if need be, and launches it on its sample files."""
    return Status(201, run_detail(run_sample(request.auth, slug, body.period)))
