"""Files live in Django's storage, which may be S3. Child processes and polars need them on the local disk."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage


class _Movable(File[bytes]):
    def temporary_file_path(self) -> str:
        """Tells a storage on the same disk to move the file instead of copying it."""
        return str(self.name)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    parent = settings.DATA_DIR / "scratch"
    parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


def move_to_storage(path: Path, name: str) -> str:
    with path.open("rb") as file:
        return default_storage.save(name, _Movable(file))


def local_copy(name: str) -> Path:
    """Stored files never change, so a copy is good for as long as it is there."""
    with contextlib.suppress(NotImplementedError):
        return Path(default_storage.path(name))
    copy: Path = settings.DATA_DIR / "cache" / name
    try:
        # Pruning goes by the time of last use.
        os.utime(copy)
    except FileNotFoundError:
        copy.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder() as folder:
            with default_storage.open(name) as source, (folder / "part").open("wb") as target:
                shutil.copyfileobj(source, target)
            (folder / "part").replace(copy)
    return copy
