"""Storing, replacing and deleting secrets. No message or record here holds a value."""

from typing import Annotated

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from pydantic import AfterValidator, Field

from studio.core.content.agent import ActionName
from studio.core.content.base import Strict
from studio.core.masking import SHORTEST_SECRET
from studio.core.orgs.encryption import encrypt
from studio.core.orgs.models import Member, Org, Secret, audit
from studio.core.outbound import checked_url

LONGEST_SECRET = 8000


def _checked_value(value: str) -> str:
    value = value.strip()
    if not (value.isascii() and value.isprintable()):
        raise ValueError("A secret goes in a header, so it must be one line of plain letters, digits and punctuation.")
    if len(value) < SHORTEST_SECRET:
        raise ValueError(f"Use at least {SHORTEST_SECRET} characters: masking a shorter one would hide real data too.")
    return value


def _host_of(text: str) -> str:
    """People paste whole addresses, so those are taken too."""
    text = text.strip()
    try:
        url = checked_url(text if "://" in text else f"http://{text}")
    except ValueError:
        url = None
    if url is None or "*" in text:
        raise ValueError("Name each host in full, such as api.example.com or erp.example.com:8443.")
    # httpx drops a port that is its scheme's default.
    return url.netloc.decode() + (":80" if text.endswith(":80") else "")


SecretValue = Annotated[str, Field(max_length=LONGEST_SECRET), AfterValidator(_checked_value)]
Hosts = Annotated[
    list[Annotated[str, Field(max_length=500), AfterValidator(_host_of)]], Field(min_length=1, max_length=20)
]


class NewSecret(Strict):
    name: ActionName
    value: SecretValue = Field(repr=False)
    hosts: Hosts


class SecretChange(Strict):
    value: SecretValue | None = Field(None, repr=False)
    hosts: Hosts | None = None


@transaction.atomic
def add_secret(admin: Member, new: NewSecret) -> Secret:
    hosts = list(dict.fromkeys(new.hosts))
    try:
        secret = Secret.objects.create(org=admin.org, name=new.name, encrypted_value=encrypt(new.value), hosts=hosts)
    except IntegrityError as error:
        raise ValidationError({"name": "Another secret has this name."}) from error
    audit(admin, "secret.created", secret, hosts=hosts)
    return secret


@transaction.atomic
def change_secret(admin: Member, secret: Secret, change: SecretChange) -> Secret:
    secret = Secret.objects.select_for_update().get(pk=secret.pk)
    hosts = list(dict.fromkeys(change.hosts or secret.hosts))
    # Otherwise an admin could read any secret by having it sent to a server of their own.
    if not change.value and set(hosts) - set(secret.hosts):
        raise ValidationError({"value": "Enter the value again to allow a new host."})
    secret.hosts, secret.encrypted_value = hosts, encrypt(change.value or "") or secret.encrypted_value
    secret.save()
    audit(admin, "secret.changed", secret, hosts=hosts, value_replaced=bool(change.value))
    return secret


@transaction.atomic
def delete_secret(admin: Member, secret: Secret) -> None:
    """Never refused for being in use: a secret that has leaked must go at once."""
    audit(admin, "secret.deleted", secret)
    secret.delete()


def users_of_secrets(org: Org) -> dict[str, list[str]]:
    """The tools and MCP servers that name each secret."""
    holders = [(action.name, action.config["headers"]) for action in org.actions.filter(kind="http")]
    holders += org.mcp_servers.values_list("name", "headers")
    users: dict[str, list[str]] = {}
    for name, headers in holders:
        for secret in {header["secret"] for header in headers}:
            users.setdefault(secret, []).append(name)
    return users
