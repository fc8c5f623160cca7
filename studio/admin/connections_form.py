"""The connection form. It parses what was typed; the rules are those of ConnectionChanges."""

from decimal import Decimal
from typing import Any, get_args

from django import forms
from django.core.exceptions import ValidationError
from django.forms.models import model_to_dict

from studio.admin.connections import NewConnection, as_price
from studio.core.budgeter.limits import model_limits
from studio.core.budgeter.prices import model_prices
from studio.core.content.options import ConnectionOptions, ReasoningEffort
from studio.core.orgs.models import Connection
from studio.core.pages.forms import Form, api_name

PRICES = ("input_cost_per_million", "output_cost_per_million")


def _tokens(label: str, help_text: str) -> forms.IntegerField:
    return forms.IntegerField(label=label, help_text=help_text, required=False)


def _price(label: str, name: str) -> forms.DecimalField:
    return forms.DecimalField(
        label=label,
        help_text=api_name("In US dollars.", name),
        required=False,
        widget=forms.TextInput({"inputmode": "decimal", "placeholder": "As listed"}),
        error_messages={"invalid": "Enter a number such as 0.15, without a currency sign."},
    )


class ConnectionForm(Form):
    name = forms.CharField(label="Name", help_text="Cases choose a connection by this name.")
    model = forms.CharField(
        label="Model",
        help_text="The provider and the model's id: openai/ID, anthropic/ID, ollama_chat/ID, hosted_vllm/ID. "
        "For llama.cpp or any other OpenAI-compatible server, use openai/ID.",
        widget=forms.TextInput({"list": "known-models", "autocomplete": "off", "spellcheck": "false"}),
    )
    api_base = forms.CharField(
        label="Address",
        help_text=api_name(
            "Leave empty for the provider's own. For example http://localhost:11434 for Ollama, or "
            "http://localhost:8080/v1 for llama.cpp.",
            "api_base",
        ),
        required=False,
        widget=forms.URLInput({"autocomplete": "off"}),
    )
    # The browser keeps what was typed when the form is redrawn, so the server never has to send a key back.
    api_key = forms.CharField(
        label="API key",
        help_text="Stored encrypted and never shown again. Local servers usually need none.",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": "true"}),
    )
    forget_key = forms.BooleanField(label="Remove the stored key", required=False)
    default = forms.BooleanField(label="Use for cases that name no connection", required=False)

    context_window = _tokens(
        "Context window", api_name("The most tokens that the model holds at once.", "context_window")
    )
    free = forms.BooleanField(label="Free: this model runs on our own machines", required=False)
    input_cost_per_million = _price("Price of a million tokens sent", "input_cost_per_million")
    output_cost_per_million = _price("Price of a million tokens received", "output_cost_per_million")
    action_format = forms.ChoiceField(
        label="Action format",
        help_text=api_name("Small models often cannot call tools, but can reply in JSON.", "action_format"),
        choices=Connection._meta.get_field("action_format").choices or (),
        required=False,
    )

    max_concurrent_calls = forms.IntegerField(
        label="Most calls at once",
        help_text=api_name("Further runs wait their turn. Empty means no limit.", "max_concurrent_calls"),
        required=False,
    )
    output_reserve = _tokens(
        "Room kept for the reply", api_name("In tokens; at most half the window.", "output_reserve")
    )
    reasoning_effort = forms.ChoiceField(
        label="Reasoning effort",
        help_text="For models that think before they answer.",
        choices=[("", "The model's default"), *((effort, effort.capitalize()) for effort in get_args(ReasoningEffort))],
        required=False,
    )
    thinking_budget = _tokens("Thinking budget", "In tokens, from 1,024; instead of an effort.")
    temperature = forms.FloatField(label="Temperature", help_text="From 0 to 2.", required=False)
    top_p = forms.FloatField(label="Top p", help_text="Above 0, up to 1.", required=False)
    seed = forms.IntegerField(label="Seed", help_text="Makes some models more repeatable.", required=False)
    api_version = forms.CharField(label="API version", help_text="For Azure and watsonx.", required=False)
    region = forms.CharField(label="Region", help_text="For Bedrock, Vertex AI and watsonx.", required=False)
    project = forms.CharField(label="Project", help_text="For Vertex AI and watsonx.", required=False)
    organization = forms.CharField(label="OpenAI organization", help_text="Its id.", required=False)

    def __init__(self, data: Any, connection: Connection) -> None:
        initial = model_to_dict(connection, exclude=["encrypted_key", *PRICES]) | connection.options
        prices = {name: as_price(getattr(connection, name)) for name in PRICES}
        if all(price == 0 for price in prices.values()):
            initial["free"] = True
        else:
            initial |= {name: f"{price:f}" for name, price in prices.items() if price is not None}
        super().__init__(data, initial=initial)
        self.fields["context_window"].widget.attrs["placeholder"] = "As listed"
        if connection.encrypted_key:
            self.fields[
                "api_key"
            ].help_text = (
                "A key is stored. Leave this empty to keep it. Changing the address or the provider removes it."
            )
        else:
            del self.fields["forget_key"]

    def advanced(self) -> list[forms.BoundField]:
        return [self[name] for name in ("max_concurrent_calls", "output_reserve", *ConnectionOptions.model_fields)]

    def shows_advanced(self) -> bool:
        return any(field.errors or field.value() not in (None, "") for field in self.advanced())

    def changes(self) -> NewConnection:
        typed = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        fields = {name: self.cleaned_data.get(name) for name in NewConnection.model_fields}
        fields["action_format"] = typed.get("action_format", "auto")
        fields["options"] = {name: typed[name] for name in ConnectionOptions.model_fields if name in typed}
        if "api_key" not in typed and not typed.get("forget_key"):
            del fields["api_key"]
        if typed["free"]:
            if any(map(typed.get, PRICES)):
                raise ValidationError({"free": "Clear the prices, or untick this."})
            fields |= dict.fromkeys(PRICES, Decimal(0))
        return NewConnection.model_validate(fields)


def insist_on_unlisted(changes: NewConnection) -> None:
    """A guessed window could overflow, and without prices no run with a cost cap can start."""
    missing = {}
    if changes.context_window is None and model_limits(changes.model).source != "registry":
        missing["context_window"] = "This model's window is not listed. Enter it from the provider or your server."
    if model_prices(changes.model) is None:
        for name in PRICES:
            if getattr(changes, name) is None:
                missing[name] = "This model's price is not listed. Enter it, or tick “Free”."
    if missing:
        raise ValidationError(missing)
