import logging

from django.conf import settings
from django.core.mail import EmailMessage

logger = logging.getLogger(__name__)


def deliver(message: EmailMessage) -> bool:
    """Sends at once, not through an outbox, so that a link that opens an account is never stored."""
    if not settings.EMAIL_CONFIGURED:
        return False
    try:
        return bool(message.send())
    except (OSError, ValueError) as error:
        logger.warning("Could not email %s: %s", ", ".join(message.to), error)
        return False
