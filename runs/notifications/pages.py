from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils.html import format_html
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from runs.models import Delivery, DeliveryState, Topic, WebhookFormat
from runs.notifications import choosing
from studio.core.errors import Conflict, sentence
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import Form, errors_on, posted, render_form
from studio.core.pages.pagination import paginate

MAIL_LABELS = {
    Topic.REVIEW_WAITING: "A review is waiting, if I can decide reviews",
    Topic.REVIEW_OVERDUE: "A review is overdue, if I can decide reviews",
    Topic.RUN_ENDED: "A run that I or my trigger launched has ended",
    Topic.CAP_NEAR: "A monthly cap is near, if I am an admin",
    Topic.TRIGGER_FAILED: "My trigger could not launch",
}


class MailForm(Form):
    events = forms.MultipleChoiceField(
        label="Mail me when", choices=list(MAIL_LABELS.items()), required=False, widget=forms.CheckboxSelectMultiple
    )


class WebhookForm(Form):
    name = forms.CharField(max_length=120)
    url = forms.CharField(
        label="Address",
        max_length=2000,
        help_text="It is stored encrypted and never shown again.",
        widget=forms.URLInput({"autocomplete": "off"}),
    )
    format = forms.ChoiceField(choices=WebhookFormat.choices, initial=WebhookFormat.SLACK, widget=forms.RadioSelect)
    events = forms.MultipleChoiceField(
        label="Send when", choices=Topic.choices, initial=Topic.values, widget=forms.CheckboxSelectMultiple
    )
    enabled = forms.BooleanField(label="Turned on", required=False, initial=True)


@requires("view")
def notifications(request: PageRequest) -> HttpResponse:
    member = request.member
    form = MailForm(posted(request), initial={"events": choosing.mail_events(member)})
    if form.is_valid():
        choosing.choose_mail(member, form.cleaned_data["events"])
        messages.success(request, "Saved.")
        return redirect("notifications")
    log = Delivery.log_of(member.org)
    page = paginate(request, log if member.can["administer"] else log.filter(member=member), size=25)
    context = {
        "form": form,
        "has_mail": settings.EMAIL_CONFIGURED,
        "has_links": bool(settings.PUBLIC_URL),
        "webhooks": member.org.webhooks.all(),
        "page": page,
        "sending": any(delivery.state == DeliveryState.WAITING for delivery in page),
    }
    return render_form(request, "notifications/notifications.html", context)


@never_cache
@requires("administer")
def new_webhook(request: PageRequest) -> HttpResponse:
    form = WebhookForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            webhook, secret = choosing.add_webhook(request.member, choosing.NewWebhook(**form.cleaned_data))
            if webhook.format == WebhookFormat.JSON:
                return render(request, "notifications/added.html", {"webhook": webhook, "secret": secret})
            messages.success(request, f"“{webhook}” is added. Send a test to see it arrive.")
            return redirect("notifications")
    return render_form(request, "notifications/webhook.html", {"form": form})


@requires("administer")
def edit_webhook(request: PageRequest, webhook_id: str) -> HttpResponse:
    webhook = choosing.webhook_of(request.member, webhook_id)
    form = WebhookForm(posted(request), initial=vars(webhook))
    form.fields["url"].required = False
    form.fields["url"].help_text = format_html("Leave it empty to keep the stored one, at {}.", webhook.host)
    if form.is_valid():
        with errors_on(form):
            change = choosing.WebhookChange(**form.cleaned_data | {"url": form.cleaned_data["url"] or None})
            choosing.change_webhook(request.member, webhook, change)
            messages.success(request, "Saved.")
            return redirect("notifications")
    return render_form(request, "notifications/webhook.html", {"form": form, "webhook": webhook})


@never_cache
@require_POST
@requires("view")
def act(request: PageRequest) -> HttpResponse:
    member, words = request.member, request.POST.get("do", "").split()
    if words != ["test"]:
        member.require("administer")
    try:
        match words:
            case ["test"]:
                choosing.send_test(member)
            case ["test", webhook_id]:
                choosing.send_test(member, choosing.webhook_of(member, webhook_id))
            case ["again", delivery_id]:
                choosing.send_again(member, delivery_id)
            case ["secret", webhook_id]:
                webhook = choosing.webhook_of(member, webhook_id)
                secret = choosing.replace_secret(member, webhook)
                return render(request, "notifications/added.html", {"webhook": webhook, "secret": secret})
            case ["delete", webhook_id]:
                choosing.delete_webhook(member, choosing.webhook_of(member, webhook_id))
    except (Conflict, ValidationError) as error:
        messages.error(request, sentence(error))
    return redirect("notifications")


urlpatterns = [
    path("notifications", notifications, name="notifications"),
    path("notifications/act", act, name="notifications_act"),
    path("notifications/webhooks/new", new_webhook, name="webhook_new"),
    path("notifications/webhooks/<webhook_id>", edit_webhook, name="webhook"),
]
