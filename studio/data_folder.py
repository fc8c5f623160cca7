"""The keys that an installation makes for itself on first start."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path


def stored_key(path: Path) -> str:
    if not path.exists():
        # Linking a finished file into place means that two first starts agree on one whole key.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()
