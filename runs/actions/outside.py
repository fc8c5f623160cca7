"""What calls to other systems share: when one is sent again, and how its answer is read."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

from runs.actions.base import Effect, OutcomeUnknown, Scope
from runs.actions.headers import Keyring
from runs.models import Phase
from studio.core.api.encoding import exact_json
from studio.core.jobs.lease import release_connection
from studio.core.masking import Mask
from studio.core.outbound import AnswerLost, NotSent, Refused, TooLarge
from studio.core.text import storable

PAUSES = (0, 0.2, 1)
LONGEST_COMPLAINT = 2000
DEEPEST_JSON = 60
RISKY_ESCAPE = re.compile(r"\\u(00[0-7]|[dD][89a-fA-F])")
# Makes one attempt, given the idempotency key, the secrets and the seconds that it may take.
Attempt = Callable[[str, Keyring, float], Any]


class Declined(Exception):
    """The server said no."""


class Busy(Declined):
    """The server said no in a way that tells nothing of an earlier attempt."""


@dataclass(frozen=True)
class Caller:
    org_id: int
    seconds_left: float = float("inf")
    may_have_sent: bool = False

    @classmethod
    def of(cls, scope: Scope) -> Self:
        left = (scope.plan.agent.timeout_ms - scope.run.active_ms) / 1000 if scope.plan.kind == "agent" else None
        return cls(scope.run.org_id, cls.seconds_left if left is None else left, scope.step.phase == Phase.STARTED)


def outside_effect(
    summary: str, attempt: Attempt, caller: Caller, seconds: float, *, changes: bool, repeatable: bool
) -> Effect:
    def perform(key: str) -> Any:
        keyring = Keyring(caller.org_id)
        release_connection()
        if changes:
            return _change(lambda: attempt(key, keyring, seconds), keyring.mask, repeatable, caller.may_have_sent)
        # A change is never cut short for the run's sake, since that would leave its outcome unknown.
        return _read(lambda left: attempt(key, keyring, left), keyring.mask, min(seconds, max(caller.seconds_left, 1)))

    return Effect(summary, perform, changes=changes, outside=True, repeatable=repeatable or not changes)


def _read(attempt: Callable[[float], Any], mask: Mask, seconds: float) -> Any:
    """A broken connection gets one more try, within the same time."""
    deadline = time.monotonic() + seconds
    try:
        try:
            return attempt(seconds)
        except AnswerLost as error:
            left = int(deadline - time.monotonic())
            if isinstance(error, TooLarge) or left < 1:
                raise
            return attempt(left)
    except (NotSent, AnswerLost, Declined) as error:
        raise ValueError(_complaint(error, mask)) from None


def _change(attempt: Callable[[], Any], mask: Mask, repeatable: bool, in_doubt: bool) -> Any:
    """Once an attempt may have landed, only a clear answer ends the doubt: told of a failure, a model calls anew."""
    for pause in PAUSES if repeatable else PAUSES[:1]:
        time.sleep(pause)
        try:
            return attempt()
        except (NotSent, AnswerLost, Declined) as error:
            cause = _complaint(error, mask)
            in_doubt = in_doubt or isinstance(error, AnswerLost)
            if not in_doubt or type(error) is Declined:
                raise ValueError(f"Not sent. {cause}" if isinstance(error, NotSent) else cause) from None
            if isinstance(error, Refused):
                break
    raise OutcomeUnknown(cause)


def _complaint(error: Exception, mask: Mask) -> str:
    text: str = storable(mask(str(error)))
    return text[:LONGEST_COMPLAINT] + "…" * (len(text) > LONGEST_COMPLAINT)


def read_text(text: str, mask: Mask) -> Any:
    """What the text holds if it is a JSON object or list, and otherwise the text. Masked either way."""
    text = storable(mask(text.removeprefix("\ufeff")))
    try:
        value = exact_json(text)
        if isinstance(value, dict | list) and _depth(value) <= DEEPEST_JSON:
            # JSON may escape any letter, or NUL, and only parsing shows what that spells.
            return storable(mask(value)) if RISKY_ESCAPE.search(text) else value
    except (ValueError, ArithmeticError, RecursionError):
        pass
    return text


def _depth(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value
    return 1 + max((_depth(item) for item in items if isinstance(item, dict | list)), default=0)
