from allauth.mfa.models import Authenticator
from django import forms
from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from studio.accounts import invitations, people
from studio.core.errors import Conflict
from studio.core.orgs.access import PageRequest, requires
from studio.core.orgs.models import Role
from studio.core.pages.forms import Form, errors_on, posted, render_form
from studio.core.pages.pagination import paginate

DUTIES = {
    Role.OWNER: "Uploads documents, edits cases and launches runs.",
    Role.REVIEWER: "Answers questions, approves actions and decides exceptions.",
    Role.AUDITOR: "Reads runs, cases, data, spend and the audit log, and changes nothing.",
    Role.ADMIN: "Does all of that, and manages connections, caps and members.",
}


class RoleForm(Form):
    role = forms.TypedChoiceField(
        coerce=Role,
        widget=forms.RadioSelect,
        choices=[
            (role.value, format_html('<span>{}<br><span class="helptext">{}</span></span>', role.label, duties))
            for role, duties in DUTIES.items()
        ],
    )


class InvitationForm(RoleForm):
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "off"}))

    field_order = ["email", "role"]


@requires("administer")
def members(request: PageRequest) -> HttpResponse:
    org = request.member.org
    two_factor = Exists(Authenticator.objects.filter(user=OuterRef("user"), type=Authenticator.Type.TOTP))
    page = paginate(request, org.members.select_related("user").annotate(two_factor=two_factor).order_by("user__email"))
    invited = paginate(request, org.invitations.all(), parameter="invitations")
    return render(request, "admin/members.html", {"page": page, "invitations": invited})


@never_cache
@requires("administer")
def invite_member(request: PageRequest) -> HttpResponse:
    form = InvitationForm(posted(request), initial=request.GET.dict())
    if form.is_valid():
        with errors_on(form):
            sent = invitations.invite(request, request.member, **form.cleaned_data)
            return render(request, "admin/invite.html", {"sent": sent})
    return render_form(request, "admin/invite.html", {"form": form})


@require_POST
@requires("administer")
def withdraw(request: PageRequest, invitation_id: int) -> HttpResponse:
    invitation = get_object_or_404(request.member.org.invitations, pk=invitation_id)
    invitations.withdraw(request.member, invitation)
    messages.success(request, f"The link for {invitation.email} no longer works.")
    return redirect("members")


@requires("administer")
def edit_member(request: PageRequest, member_id: int) -> HttpResponse:
    member = get_object_or_404(request.member.org.members, pk=member_id)
    form = RoleForm(posted(request), initial={"role": member.role})
    if form.is_valid():
        with errors_on(form):
            people.change_role(request.member, member, form.cleaned_data["role"])
            messages.success(request, f"{member.user} has the role {member.get_role_display().lower()}.")
            return redirect("home" if member == request.member else "members")
    return render_form(request, "admin/member.html", {"form": form, "member": member})


@require_POST
@requires("administer")
def remove(request: PageRequest, member_id: int) -> HttpResponse:
    member = get_object_or_404(request.member.org.members, pk=member_id)
    try:
        people.remove_member(request.member, member)
    except Conflict as error:
        messages.error(request, str(error))
        return redirect("member", member_id)
    messages.success(request, f"{member.user} is no longer a member.")
    return redirect("profile" if member_id == request.member.pk else "members")
