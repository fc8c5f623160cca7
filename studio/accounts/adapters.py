"""Where django-allauth departs from its defaults."""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from studio.accounts.invitations import accept
from studio.accounts.mail import deliver
from studio.accounts.models import Invitation
from studio.core.orgs import encryption
from studio.core.orgs.models import User, audit

logger = logging.getLogger(__name__)

SELF_EVIDENT = {"account/messages/logged_in.txt", "socialaccount/messages/account_connected.txt"}


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def login(self, request: HttpRequest, user: User) -> None:
        super().login(request, user)
        for member in user.memberships.all():
            audit(member, "member.signed_in", user.email, address=self.get_client_ip(request))

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        deliver(self.render_mail(template_prefix, email, context))

    def add_message(self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **kw: Any) -> None:
        if message_template not in SELF_EVIDENT:
            super().add_message(request, level, message_template, *args, **kw)


class SingleSignOnAdapter(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """The provider says who someone is. Only an invitation makes them a member."""

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        # Whoever set up an account under another's address could otherwise keep a way into it.
        if sociallogin.state.get("process") == "connect":
            raise PermissionDenied("An identity is linked to an account only by its verified email address.")
        # Vouching for a domain stands in for a missing claim. It does not overrule a provider that says no.
        claims = sociallogin.account.get_provider_account().get_user_data()
        denied = str(claims.get("email_verified")).lower() == "false"
        if denied and any(address.verified for address in sociallogin.email_addresses):
            raise PermissionDenied("The provider says that this email address is not verified.")

    def on_authentication_error(self, request: HttpRequest, provider: Any, **about: Any) -> None:
        logger.warning("Single sign-on failed: %s", about.get("exception") or about.get("error"))

    def is_open_for_signup(self, request: HttpRequest, sociallogin: SocialLogin) -> bool:
        return _invitations_for(sociallogin).exists()

    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: dict[str, Any]) -> Any:
        sociallogin.user.name = (data.get("name") or "")[:100]
        return super().populate_user(request, sociallogin, data)

    def save_user(self, request: HttpRequest, sociallogin: SocialLogin, form: Any = None) -> Any:
        with transaction.atomic():
            user = super().save_user(request, sociallogin, form)
            for invitation in _invitations_for(sociallogin):
                accept(invitation, user)
        return user


def _invitations_for(sociallogin: SocialLogin) -> QuerySet[Invitation]:
    verified = [address.email.lower() for address in sociallogin.email_addresses if address.verified]
    return Invitation.objects.filter(email__in=verified, expires__gt=timezone.now())


class TwoFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    def encrypt(self, text: str) -> str:
        return encryption.encrypt(text)

    def decrypt(self, encrypted_text: str) -> str:
        return encryption.decrypt(encrypted_text)
