from typing import cast

from allauth.account.utils import perform_login
from allauth.socialaccount.helpers import render_authentication_error
from allauth.socialaccount.providers.openid_connect import views as oidc
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from studio.accounts import first_start, invitations, keys
from studio.accounts.forms import KeyForm, NewAccountForm, ProfileForm, SetupForm
from studio.accounts.models import Invitation, opened_by
from studio.core.errors import Conflict
from studio.core.orgs.access import SESSION_ORG, PageRequest, memberships, requires
from studio.core.orgs.models import Member, User
from studio.core.pages.forms import errors_on, posted, render_form
from studio.core.pages.pagination import paginate


@never_cache
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not first_start.link_works(token):
        return _dead_link(request)
    form = SetupForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            return _enter(request, first_start.create_first_admin(**form.cleaned_data))
    return render_form(request, "accounts/setup.html", {"form": form})


@never_cache
def invitation(request: HttpRequest, token: str) -> HttpResponse:
    invited = Invitation.objects.filter(opened_by(token)).select_related("org").first()
    if invited is None:
        return _dead_link(request)
    account = User.objects.filter(email=invited.email).first()
    if account is None and not request.user.is_authenticated:
        form = NewAccountForm(posted(request))
        if form.is_valid():
            with errors_on(form):
                return _enter(request, invitations.accept_as_newcomer(invited, **form.cleaned_data))
        return render_form(request, "accounts/invitation.html", {"invitation": invited, "form": form})
    if request.method == "POST" and account and account == request.user:
        try:
            return _enter(request, invitations.accept(invited, account))
        except Conflict:
            return _dead_link(request)
    return render(request, "accounts/invitation.html", {"invitation": invited})


def _dead_link(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/dead_link.html", status=404)


def _enter(request: HttpRequest, member: Member) -> HttpResponse:
    response: HttpResponse = redirect("home") if request.user == member.user else perform_login(request, member.user)
    request.session[SESSION_ORG] = member.org_id
    return response


def single_sign_on(request: HttpRequest, provider_id: str) -> HttpResponse:
    """allauth reads the provider's configuration outside its own error handling."""
    view = oidc.callback if request.path.endswith("/callback/") else oidc.login
    try:
        response: HttpResponse = view(request, provider_id)
    except OSError as error:
        response = render_authentication_error(request, provider_id, exception=error)
    return response


@require_POST
@login_required
def switch_org(request: HttpRequest) -> HttpResponse:
    for member in memberships(request):
        if member.org.slug == request.POST.get("org"):
            request.session[SESSION_ORG] = member.org_id
    return redirect("home")


@login_required
def profile(request: HttpRequest) -> HttpResponse:
    user = cast(User, request.user)
    form = ProfileForm(posted(request), initial={"name": user.name})
    if form.is_valid():
        User.objects.filter(pk=user.pk).update(name=form.cleaned_data["name"])
        messages.success(request, "Your name is saved.")
        return redirect("profile")
    return render_form(request, "accounts/profile.html", {"form": form})


@never_cache
@requires("view")
def api_keys(request: PageRequest) -> HttpResponse:
    form, secret = KeyForm(posted(request)), None
    if form.is_valid():
        # No redirect: the key would have to be stored to survive one.
        _, secret = keys.create_key(request.member, form.cleaned_data["name"])
        form = KeyForm()
    page = paginate(request, keys.keys_seen_by(request.member))
    return render_form(request, "accounts/api_keys.html", {"form": form, "secret": secret, "page": page})


@require_POST
@requires("view")
def revoke_api_key(request: PageRequest, key_id: int) -> HttpResponse:
    key = get_object_or_404(keys.keys_seen_by(request.member), pk=key_id)
    keys.revoke_key(request.member, key)
    messages.success(request, f"The key “{key.name}” no longer works.")
    return redirect("api_keys")
