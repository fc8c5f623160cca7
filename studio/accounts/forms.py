from typing import Any

from allauth.account.forms import LoginForm
from django import forms
from django.contrib.auth.password_validation import validate_password

from studio.core.pages.forms import Form


class SignInForm(LoginForm):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # allauth puts the reset link here, where Tab would stop on the way from the address to the password.
        self.fields["password"].help_text = ""


class ProfileForm(Form):
    name = forms.CharField(label="Your name", max_length=100, widget=forms.TextInput({"autocomplete": "name"}))


class NewAccountForm(ProfileForm):
    password = forms.CharField(
        strip=False,
        validators=[validate_password],
        help_text="At least 10 characters.",
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class SetupForm(NewAccountForm):
    organization = forms.CharField(max_length=100, help_text="Your company or team.")
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "username"}))

    field_order = ["organization", "name", "email", "password"]


class KeyForm(Form):
    name = forms.CharField(label="Name of the key", max_length=100, help_text="What will use it, such as “ERP export”.")
