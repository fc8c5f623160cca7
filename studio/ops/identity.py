"""Every process of an installation needs the same keys and the same files. This is how each finds out."""

import secrets
from collections.abc import Iterable

from cryptography.fernet import InvalidToken
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils.crypto import salted_hmac

from studio.core.orgs.encryption import cipher, encrypt, keys
from studio.ops.models import Installation, KeyProof

OTHER_SECRET_KEY = (
    "The secret key is not this installation's. Give every process the same STUDIO_SECRET_KEY: unless it was set, "
    "the key is in the file secret_key of the first data folder. If you changed it on purpose, run `adopt_keys`."
)
OTHER_ENCRYPTION_KEYS = (
    "The encryption keys do not open this installation's secrets. Give every process the same STUDIO_ENCRYPTION_KEYS: "
    "unless it was set, the keys are the lines of the file encryption_keys in the first data folder. "
    "If they are lost for good, run `adopt_keys` and enter the secrets again."
)
OTHER_FILES = (
    "The file storage is not this installation's: it lacks {marker}. Give every process the same STUDIO_S3_BUCKET, "
    "or the same STUDIO_DATA_DIR. To move the files, copy all of them, this one included."
)


def secret_key_fingerprint() -> str:
    return salted_hmac("fingerprint", "", algorithm="sha256").hexdigest()


def opens(tokens: Iterable[str], passphrases: list[str]) -> list[bool]:
    def opened(token: str) -> bool:
        try:
            return bool(cipher(passphrases).decrypt(token))
        except InvalidToken:
            return False

    return [opened(token) for token in tokens]


def proofs() -> list[str]:
    return list(KeyProof.objects.values_list("token", flat=True))


def key_problems() -> list[str]:
    strange_secret = Installation.objects.exclude(secret_key_fingerprint=secret_key_fingerprint()).exists()
    return [OTHER_SECRET_KEY] * strange_secret + [OTHER_ENCRYPTION_KEYS] * (not all(opens(proofs(), keys())))


def storage_problems() -> list[str]:
    markers = Installation.objects.values_list("marker", flat=True)
    return [OTHER_FILES.format(marker=marker) for marker in markers if not default_storage.exists(marker)]


def record() -> None:
    """Notes the keys and storage of this process, where nothing says otherwise."""
    if not Installation.objects.exists():
        marker = default_storage.save(f"installation/{secrets.token_hex(8)}", ContentFile(b"Process Studio\n"))
        Installation.objects.create(secret_key_fingerprint=secret_key_fingerprint(), marker=marker)
    if not any(opens(proofs(), keys()[:1])):
        KeyProof.objects.create(token=encrypt("proof"))


def adopt_keys() -> None:
    Installation.objects.update(secret_key_fingerprint=secret_key_fingerprint())
    tokens = proofs()
    lost = [token for token, opened in zip(tokens, opens(tokens, keys()), strict=True) if not opened]
    KeyProof.objects.filter(token__in=lost).delete()
    record()
