import contextlib
from typing import Any

from django.core.files.storage import FileSystemStorage


class Disk(FileSystemStorage):
    """Leaves no part of a file that it could not finish."""

    def _save(self, name: str, content: Any) -> str:
        try:
            return str(super()._save(name, content))  # type: ignore[misc]
        except OSError:
            with contextlib.suppress(OSError):
                self.delete(name)
            raise
