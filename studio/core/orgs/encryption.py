import base64
import hashlib

from cryptography.fernet import Fernet, MultiFernet
from django.conf import settings


def encrypt(text: str) -> str:
    return cipher(keys()).encrypt(text.encode()).decode() if text else ""


def decrypt(token: str) -> str:
    return cipher(keys()).decrypt(token).decode() if token else ""


def keys() -> list[str]:
    """The first encrypts; all of them decrypt. The file is read each time, so that a rotation needs no restart."""
    return settings.ENCRYPTION_KEYS or settings.ENCRYPTION_KEY_FILE.read_text().split()


def cipher(passphrases: list[str]) -> MultiFernet:
    digests = (hashlib.sha256(key.encode()).digest() for key in passphrases)
    return MultiFernet([Fernet(base64.urlsafe_b64encode(digest)) for digest in digests])
