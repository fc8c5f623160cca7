"""The limit on a member's API requests in each minute."""

import threading
import time
from collections import Counter

from django.conf import settings
from django.db import transaction
from django.http import HttpRequest
from ninja.throttling import BaseThrottle

from studio.accounts.models import ApiUsage
from studio.core.orgs.models import Member


class MemberRate(BaseThrottle):
    """A process adds its count to the shared one after each hundredth of the limit.

    So polling costs almost no writes, and each further process lets at most 1% more through.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.minute = 0
        self.seen: Counter[int] = Counter()
        self.shared: Counter[int] = Counter()

    def allow_request(self, request: HttpRequest) -> bool:
        limit: int = settings.API_REQUESTS_PER_MINUTE
        minute = int(time.time() // 60)
        member = getattr(request, "auth", None)
        if not limit or not isinstance(member, Member):
            return True
        batch = max(limit // 100, 1)
        with self.lock:
            if minute != self.minute:
                self.minute, self.seen, self.shared = minute, Counter(), Counter()
            shared = self.shared
            if shared[member.pk] >= limit:
                return False
            self.seen[member.pk] += 1
            if self.seen[member.pk] % batch:
                return True
        shared[member.pk] = total = _add_to_shared_count(member, minute, batch)
        return total - batch < limit

    def wait(self) -> float:
        return 60 - time.time() % 60


@transaction.atomic
def _add_to_shared_count(member: Member, minute: int, requests: int) -> int:
    usage, _ = ApiUsage.objects.select_for_update().get_or_create(member=member)
    if minute > usage.minute:
        usage.minute, usage.requests = minute, 0
    usage.requests += requests
    usage.save()
    return usage.requests
