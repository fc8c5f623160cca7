from collections.abc import Sequence


def is_stuck(fingerprints: Sequence[str], repeats: int) -> bool:
    """The same call with the same result that many times running, or two such calls in turn."""
    for period in (1, 2):
        recent = list(fingerprints[-period * repeats :])
        if all(recent) and len(recent) == period * repeats and recent == recent[:period] * repeats:
            return True
    return False
