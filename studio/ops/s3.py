"""Files in an S3-compatible bucket. Every download goes through the studio, so the bucket stays private."""

import threading
from typing import Any

from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from storages.backends.s3 import S3Storage


class Bucket(S3Storage):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        super().__init__(
            file_overwrite=False,
            default_acl=None,
            object_parameters={"ContentType": "application/octet-stream"},
            # The default holds a whole download in memory.
            max_memory_size=2**22,
            transfer_config=TransferConfig(use_threads=False),
            client_config=Config(
                connect_timeout=5,
                read_timeout=60,
                retries={"mode": "standard", "total_max_attempts": 3},
                max_pool_connections=64,
                # Many compatible stores refuse the checksums that Amazon's client adds by default.
                request_checksum_calculation="when_required",
                response_checksum_validation="when_required",
            ),
            **options,
        )
        self._shared: Any = None
        self._opening = threading.Lock()

    @property
    def connection(self) -> Any:
        """One client for all threads, which is safe. One for each would cost it a tenth of a second and 10 MB."""
        with self._opening:
            self._shared = self._shared or super().connection
        return self._shared
