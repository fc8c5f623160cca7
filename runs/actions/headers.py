"""The fixed headers of a tool or an MCP server, and the secrets that they name."""

import base64
from collections.abc import Sequence
from typing import Annotated, Self

import httpx
from cryptography.fernet import InvalidToken
from django.core.exceptions import ValidationError
from pydantic import AfterValidator, Field, model_validator

from studio.core.content.base import Strict
from studio.core.content.values import require_distinct
from studio.core.masking import Mask
from studio.core.orgs.models import Org, Secret
from studio.core.outbound import Refused

HEADER_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]*$"
RESERVED = {"host", "connection", "upgrade", "content-length", "transfer-encoding", "accept-encoding", "expect"}


def checked_name(name: str) -> str:
    if name.lower() in RESERVED | {"idempotency-key"}:
        raise ValueError(f"The studio sets {name} itself.")
    return name


def checked_value(text: str) -> str:
    if not (text.isascii() and text.isprintable()):
        raise ValueError("A header can hold only one line of plain letters, digits and punctuation.")
    return text.strip()


class Header(Strict):
    name: Annotated[str, Field(pattern=HEADER_NAME, max_length=100), AfterValidator(checked_name)] = Field(title="Name")
    value: Annotated[str, Field(max_length=2000), AfterValidator(checked_value)] = Field("", title="Text")
    secret: str = Field("", max_length=60, title="Secret")

    @model_validator(mode="after")
    def _credentials_are_secret(self) -> Self:
        if self.name.lower() in ("authorization", "x-api-key", "api-key", "cookie") and not self.secret:
            raise ValueError(f"Everyone can read a header's text. Keep the key for {self.name} in a secret.")
        return self

    def holding(self, secret: str) -> str:
        if self.value == "Basic" and ":" in secret:
            secret = base64.b64encode(secret.encode()).decode()
        return f"{self.value} {secret}" if self.value and not self.value.endswith("=") else self.value + secret


def _distinct(headers: list[Header]) -> list[Header]:
    require_distinct(header.name.lower() for header in headers)
    return headers


Headers = Annotated[list[Header], Field(max_length=30), AfterValidator(_distinct)]


def check_secrets(org: Org, headers: Sequence[Header], url: httpx.URL) -> None:
    secrets = {secret.name: secret for secret in org.secrets.all()}
    for index, header in enumerate(headers):
        if objection := _objection(header, secrets, url):
            raise ValidationError({f"headers.{index}.secret": objection})


class Keyring:
    """An organization's secrets as they are now. All of them are masked: one tool may echo what another sent."""

    def __init__(self, org_id: int) -> None:
        self._secrets = {secret.name: secret for secret in Secret.objects.filter(org=org_id)}
        self._values = {}
        for name, secret in self._secrets.items():
            try:
                self._values[name] = secret.reveal()
            except InvalidToken:
                continue  # It fails only the calls that need it.
        self.mask = Mask(self._values.values())

    def require(self, headers: Sequence[Header], url: httpx.URL) -> None:
        for header in headers:
            if objection := _objection(header, self._secrets, url):
                raise Refused(objection)
            if header.secret and header.secret not in self._values:
                raise Refused(f"The key that encrypted the secret {header.secret} is gone. Enter it anew.")

    def headers_for(self, headers: Sequence[Header], url: httpx.URL) -> dict[str, str]:
        """A redirect may lead where a secret may not go. Its header is then left out."""
        self._refuse_secret_in(url)
        return {
            header.name: header.holding(self._values[header.secret]) if header.secret else header.value
            for header in headers
            if not _objection(header, self._secrets, url)
        }

    def _refuse_secret_in(self, url: httpx.URL) -> None:
        """A server may echo a secret into the address that it redirects to."""
        target = url.raw_path.decode()
        if self.mask(target) != target:
            for name, value in self._values.items():
                if Mask([value])(target) != target and (objection := self._secrets[name].objection_to(url)):
                    raise Refused(objection)


def _objection(header: Header, secrets: dict[str, Secret], url: httpx.URL) -> str:
    if not header.secret:
        return ""
    secret = secrets.get(header.secret)
    return secret.objection_to(url) if secret else f"There is no secret named “{header.secret}”."
