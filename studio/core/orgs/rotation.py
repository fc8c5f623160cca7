"""Moving whatever is encrypted to the newest key. It is found by its look, so no list of columns can go stale."""

import os
import secrets
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from cryptography.fernet import InvalidToken
from django.apps import apps
from django.conf import settings
from django.db import models, transaction
from django.db.models.functions import Cast

from studio.core.orgs.encryption import cipher, keys

# How every Fernet token starts: its version, and the high bytes of its time.
TOKEN_START = "gAAAAA"


def add_key() -> None:
    """The new key is on disk, beside the old ones, before anything is encrypted with it."""
    path = settings.ENCRYPTION_KEY_FILE
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write("\n".join([secrets.token_urlsafe(48), *keys(), ""]))
        draft.flush()
        os.fsync(draft.fileno())
    os.replace(draft.name, path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


@dataclass
class Rotation:
    """Counts values by `model.field`. Each row is its own transaction, so stopping at any point loses nothing."""

    moved: Counter[str] = field(default_factory=Counter)
    unreadable: Counter[str] = field(default_factory=Counter)

    def run(self) -> None:
        for model in apps.get_models():
            for column in model._meta.local_concrete_fields:
                if isinstance(column, models.TextField | models.CharField | models.JSONField):
                    self._rotate_column(model, column.name)

    def _rotate_column(self, model: type[models.Model], name: str) -> None:
        rows = model._base_manager.order_by()
        suspects = rows.alias(as_text=Cast(name, models.TextField())).filter(as_text__contains=TOKEN_START)
        for pk in list(suspects.values_list("pk", flat=True)):
            with transaction.atomic():
                for old in rows.select_for_update().filter(pk=pk).values_list(name, flat=True):
                    if (new := self._rotated(old, f"{model._meta.label}.{name}")) != old:
                        rows.filter(pk=pk).update(**{name: new})

    def _rotated(self, value: Any, place: str) -> Any:
        if isinstance(value, dict):
            return {key: self._rotated(item, place) for key, item in value.items()}
        if isinstance(value, list):
            return [self._rotated(item, place) for item in value]
        if not (isinstance(value, str) and value.startswith(TOKEN_START) and value.isascii()):
            return value
        try:
            token = cipher(keys()).rotate(value).decode()
        except InvalidToken:
            self.unreadable[place] += 1
            return value
        self.moved[place] += 1
        return token
