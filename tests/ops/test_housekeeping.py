import os
import time

import pytest

from studio.ops.housekeeping import HOUR, prune_cache, prune_scratch


@pytest.fixture
def left(settings, tmp_path):
    settings.DATA_DIR = tmp_path

    def leave(name, hours, size=1):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(size))
        for each in (path, path.parent):
            os.utime(each, (time.time() - hours * HOUR,) * 2)
        return path

    return leave


def test_scratch_left_by_a_kill_goes_and_work_in_hand_stays(left):
    abandoned, in_hand = left("scratch/a/part", 3), left("scratch/b/part", 0.2)
    prune_scratch()
    assert (abandoned.parent.exists(), in_hand.exists()) == (False, True)


@pytest.mark.parametrize(("limit", "kept"), [(10, [0, 1, 3, 4]), (3, [0, 1, 3]), (1, [0, 1])])
def test_copies_go_when_unused_or_over_the_limit_but_never_while_in_use(left, settings, limit, kept):
    settings.CACHE_MB = limit
    copies = {hours: left(f"cache/documents/{hours}/rows", hours, 2**20) for hours in (0, 1, 3, 4, 30)}
    prune_cache()
    assert [hours for hours, path in copies.items() if path.exists()] == kept
