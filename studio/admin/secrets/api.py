from datetime import datetime
from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status

from studio.admin.secrets.keeping import NewSecret, SecretChange, add_secret, change_secret, delete_secret
from studio.core.api.auth import ApiRequest, needs
from studio.core.api.paging import Listing, Window, listing
from studio.core.orgs.models import Secret

router = Router(tags=["Secrets"])


class SecretOut(Schema):
    name: str
    hosts: list[str]
    changed: datetime


@router.get("/secrets", response=Listing[SecretOut], auth=needs("edit"))
def list_secrets(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    return listing(request.auth.org.secrets.all(), window)


@router.post("/secrets", response={201: SecretOut}, auth=needs("administer"))
def create_secret(request: ApiRequest, body: NewSecret) -> Status[Secret]:
    return Status(201, add_secret(request.auth, body))


@router.patch("/secrets/{name}", response=SecretOut, auth=needs("administer"))
def update_secret(request: ApiRequest, name: str, body: SecretChange) -> Secret:
    return change_secret(request.auth, get_object_or_404(request.auth.org.secrets, name=name), body)


@router.delete("/secrets/{name}", response={204: None}, auth=needs("administer"))
def remove_secret(request: ApiRequest, name: str) -> Status[None]:
    delete_secret(request.auth, get_object_or_404(request.auth.org.secrets, name=name))
    return Status(204, None)
