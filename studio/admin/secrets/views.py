from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from studio.admin.secrets import keeping
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import Form, errors_on, posted, render_form
from studio.core.pages.pagination import paginate


class ChangeForm(Form):
    value = forms.CharField(
        label="New value",
        required=False,
        help_text="Leave it empty to keep the stored one. Allowing a new host needs the value again.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )
    hosts = forms.CharField(
        label="Hosts it may be sent to",
        help_text="One on each line, such as api.example.com. Add a port to allow only that one.",
        widget=forms.Textarea({"rows": 3}),
    )

    def values(self) -> dict[str, Any]:
        hosts = self.cleaned_data["hosts"].replace(",", " ").split()
        return self.cleaned_data | {"hosts": hosts, "value": self.cleaned_data["value"] or None}


class NewForm(ChangeForm):
    name = forms.RegexField(
        r"^[A-Za-z][A-Za-z0-9_-]*$",
        max_length=60,
        strip=True,
        help_text="Tools pick a secret by this name, so it cannot be changed later.",
        error_messages={"invalid": "Start with a letter, and use only letters, digits, _ and -."},
    )
    value = forms.CharField(
        help_text="The key or token, or user:password. It is stored encrypted and never shown again.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )

    field_order = ["name", "value", "hosts"]


@requires("administer")
def secrets(request: PageRequest) -> HttpResponse:
    page, users = paginate(request, request.member.org.secrets.all()), keeping.users_of_secrets(request.member.org)
    rows = [(secret, users.get(secret.name, [])) for secret in page]
    return render(request, "admin/secrets/list.html", {"page": page, "rows": rows})


@requires("administer")
def new_secret(request: PageRequest) -> HttpResponse:
    form = NewForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            saved = keeping.add_secret(request.member, keeping.NewSecret(**form.values()))
            messages.success(request, f"“{saved}” is stored. Pick it in a header of a tool or an MCP server.")
            return redirect("secrets")
    return render_form(request, "admin/secrets/form.html", {"form": form})


@requires("administer")
def secret(request: PageRequest, name: str) -> HttpResponse:
    old = get_object_or_404(request.member.org.secrets, name=name)
    form = ChangeForm(posted(request), initial={"hosts": "\n".join(old.hosts)})
    if form.is_valid():
        with errors_on(form):
            keeping.change_secret(request.member, old, keeping.SecretChange(**form.values()))
            messages.success(request, "Saved. It applies from the next call, also in runs that have started.")
            return redirect("secrets")
    users = keeping.users_of_secrets(request.member.org).get(name)
    return render_form(request, "admin/secrets/form.html", {"form": form, "secret": old, "users": users})


@require_POST
@requires("administer")
def remove(request: PageRequest, name: str) -> HttpResponse:
    keeping.delete_secret(request.member, get_object_or_404(request.member.org.secrets, name=name))
    messages.success(request, f"“{name}” is deleted.")
    return redirect("secrets")
