import contextlib
import os
from pathlib import Path
from typing import Any

from django.core.files.storage import FileSystemStorage


class Disk(FileSystemStorage):
    """A saved file is whole and outlasts a power cut, as the row that names it will. Otherwise none of it is left."""

    def _save(self, name: str, content: Any) -> str:
        try:
            name = str(super()._save(name, content))  # type: ignore[misc]
            self._flush(name)
        except OSError:
            with contextlib.suppress(OSError):
                self.delete(name)
            raise
        return name

    def _flush(self, name: str) -> None:
        # Each folder on the way may be new, and holds the entry of the next.
        for part in (name, *Path(name).parents):
            descriptor = os.open(self.path(str(part)), os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
