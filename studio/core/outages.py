"""Telling a full disk or unreachable storage from a fault in the studio."""

import errno
import sys

from django.db import DatabaseError

DISK_FULL = "The server's disk is full, so nothing more can be saved. Try again once its operator has made room."
NO_STORAGE = "The file storage cannot be reached or refused the request. Try again, or tell the server's operator."
# polars and SQLite give the cause only in words.
FULL_IN_WORDS = ("No space left on device", "Disk quota exceeded", "database or disk is full")


def outage_behind(error: BaseException | None) -> str | None:
    """A sentence for people, if an outage caused the error."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return DISK_FULL
        if isinstance(error, OSError | RuntimeError | DatabaseError) and any(s in str(error) for s in FULL_IN_WORDS):
            return DISK_FULL
        # botocore is slow to import, and is loaded only where files are in S3.
        if (s3 := sys.modules.get("botocore.exceptions")) and isinstance(error, s3.BotoCoreError | s3.ClientError):
            return NO_STORAGE
        error = error.__cause__ or error.__context__
    return None
