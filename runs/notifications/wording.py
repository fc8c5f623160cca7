"""A delivery as mail, as a chat message and as JSON."""

import html
import re
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.urls import reverse

from runs.models import Delivery, WebhookFormat

MOST_LISTED = 10
# Where a reader's program would find a mention or a link: @all, #room, https://, example.com and [text](address).
LIVE_SPOTS = re.compile(r"(?<=[@#])(?=\w)|(?<=:)(?=//)|(?<=\w\.)(?=[^\W\d]{2})|(?<=\])(?=\()")


def inert(text: str) -> str:
    """One line that reads the same, with a zero-width space in whatever would become a link or a mention."""
    return LIVE_SPOTS.sub("\u200b", " ".join(text.split()))


def mail(delivery: Delivery) -> EmailMessage:
    entries = ["\n".join(filter(None, entry)) for entry in _entries(delivery)]
    footer = f"Choose which mail you get: {_link(reverse('notifications')) or 'open Notifications in Process Studio.'}"
    body = "\n\n".join([*entries, f"-- \n{footer}"])
    headers = {"Auto-Submitted": "auto-generated", "Message-ID": f"<{delivery.pk}.{delivery.epoch}@process-studio>"}
    return EmailMessage(f"Process Studio: {_headline(delivery)}", body, to=[delivery.recipient], headers=headers)


def payload(delivery: Delivery, format: str) -> dict[str, Any]:
    if format == WebhookFormat.SLACK:
        lines = [
            "\n".join(filter(None, [html.escape(f"{title}\n{text}".strip(), quote=False), link]))
            for title, text, link in _entries(delivery)
        ]
        return {"text": "\n\n".join(lines), "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
    about = {"title": delivery.title, "text": delivery.text, "url": _link(delivery.path) or None}
    return {"type": delivery.event, "timestamp": delivery.created.isoformat(), "data": delivery.data | about}


def _headline(delivery: Delivery) -> str:
    others = delivery.event_count - 1
    return inert(delivery.title) + (f" (and {others:,} more)" if others else "")


def _entries(delivery: Delivery) -> list[tuple[str, str, str]]:
    """Each kind of event gets a share of the list, so that many reviews cannot hide one warning."""
    listed = [delivery]
    if delivery.event_count > 1:
        carried = delivery.carried.order_by("created")
        events = sorted(set(delivery.carried.values_list("event", flat=True)))
        share = max((MOST_LISTED - 1) // len(events), 1)
        listed += [each for event in events for each in carried.filter(event=event)[:share]]
    entries = [(inert(each.title), inert(each.text), _link(each.path)) for each in listed]
    rest = delivery.event_count - len(listed)
    return [*entries, (f"And {rest:,} more.", "", _link(reverse("home")))] if rest else entries


def _link(path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else ""
