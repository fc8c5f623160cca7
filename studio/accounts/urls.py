from allauth.account.views import LoginView, PasswordResetView
from django.conf import settings
from django.urls import include, path, re_path
from django.views.generic import RedirectView

from studio.accounts import views
from studio.accounts.first_start import needs_setup
from studio.accounts.forms import SignInForm

to_profile = RedirectView.as_view(pattern_name="profile")

urlpatterns = [
    path("setup/<slug:token>", views.setup, name="setup"),
    path("accounts/invitation/<slug:token>", views.invitation, name="invitation"),
    path("accounts/switch", views.switch_org, name="switch_org"),
    path("accounts/profile", views.profile, name="profile"),
    path("accounts/keys", views.api_keys, name="api_keys"),
    path("accounts/keys/<int:key_id>/revoke", views.revoke_api_key, name="revoke_api_key"),
    path("accounts/login/", LoginView.as_view(form_class=SignInForm, extra_context={"needs_setup": needs_setup})),
    path(
        "accounts/password/reset/",
        PasswordResetView.as_view(extra_context={"can_email": lambda: settings.EMAIL_CONFIGURED}),
    ),
    re_path(r"^accounts/oidc/(?P<provider_id>sso)/login/(?:callback/)?$", views.single_sign_on),
    # Invitations and single sign-on go by the address, so people cannot change it or link identities to it.
    path("accounts/email/", to_profile),
    path("accounts/3rdparty/", to_profile),
    path("accounts/", include("allauth.urls")),
]
