from pathlib import Path

import pytest
from django import forms
from django.urls import path
from django.utils import timezone
from playwright.sync_api import expect

from studio import urls
from studio.core.orgs.access import requires
from studio.core.pages.forms import Form, posted, render_form
from studio.core.pages.pagination import paginate

HOSTILE = """<img src=x onerror=alert(1)> "it's" {{ 7 }}"""
pytestmark = pytest.mark.urls(__name__)


class SampleForm(Form):
    name = forms.CharField(help_text="As people know it.")
    notes = forms.CharField(widget=forms.Textarea, required=False)
    cap = forms.DecimalField(label="Most this run may cost", required=False)
    policy = forms.ChoiceField(choices=[("stop", "Stop"), ("ask", "Ask a person")], widget=forms.RadioSelect)
    trial = forms.BooleanField(required=False, help_text="Nothing is written.")
    fieldsets = {"Limits": ["cap", "policy", "trial"]}


@requires("view")
def components(request):
    context = {
        "hostile": HOSTILE,
        "now": timezone.now(),
        "tones": ["info", "success", "warning", "danger"],
        "page": paginate(request, ["queued", "completed", "budget_exceeded", "failed", "paused"], 4),
        "form": SampleForm(posted(request)),
    }
    return render_form(request, "components.html", context)


urlpatterns = [path("components", components), *urls.urlpatterns]


@pytest.fixture
def gallery(page_of, admin, settings):
    engine = settings.TEMPLATES[0]
    settings.TEMPLATES = [{**engine, "DIRS": [*engine["DIRS"], Path(__file__).parent]}]
    tab = page_of(admin)
    tab.goto("/components")
    return tab


def test_a_refused_form_keeps_its_values_and_leads_to_the_field(gallery, accessible):
    gallery.get_by_label("Notes").fill("a kept note")
    gallery.get_by_role("button", name="Save").click()
    expect(gallery.get_by_role("alert")).to_be_focused()
    expect(gallery.get_by_label("Notes")).to_have_value("a kept note")
    expect(gallery.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    gallery.get_by_role("link", name="Policy: Choose one.").click()
    expect(gallery.get_by_label("Stop")).to_be_focused()

    accessible(gallery)
    gallery.emulate_media(color_scheme="dark")
    gallery.set_viewport_size({"width": 360, "height": 700})
    assert gallery.evaluate("document.documentElement.scrollWidth") == 360
    gallery.get_by_role("button", name="Menu").click()
    expect(gallery.get_by_role("navigation", name="Main")).to_be_visible()
    accessible(gallery, "menu")


def test_keys_wait_for_typing_and_a_confirmation_comes_before_the_post(gallery):
    gallery.get_by_label("Name").press("a")
    expect(gallery.get_by_label("Name")).to_have_value("a")

    gallery.get_by_role("button", name="Cancel run").click()
    expect(gallery.get_by_role("dialog")).to_contain_text(f"Cancel {HOSTILE}?")
    gallery.get_by_role("button", name="Go back").click()
    assert "cancelled" not in gallery.url
    gallery.get_by_role("button", name="Cancel run").click()
    gallery.get_by_role("dialog").get_by_role("button", name="Cancel run").click()
    gallery.wait_for_url("**/components?cancelled")

    gallery.keyboard.press("a")
    expect(gallery.get_by_role("dialog")).to_contain_text("Three-way match.")


def test_htmx_posts_with_its_token_and_shows_a_refusal(gallery):
    gallery.get_by_role("button", name="Send in place").click()
    gallery.get_by_role("dialog").get_by_role("button", name="Send in place").click()
    expect(gallery.get_by_role("alert")).to_contain_text("Name: Fill this in.")


def test_a_poll_never_replaces_a_form_in_use(gallery):
    gallery.clock.install()
    gallery.evaluate("""() => {
        const main = document.querySelector("main");
        main.setAttribute("hx-get", "/components");
        main.setAttribute("hx-select", "main > *");
        main.setAttribute("hx-trigger", "every 60s");
        htmx.process(main);
        window.sent = 0;
        main.addEventListener("htmx:beforeSend", () => window.sent++);
    }""")
    gallery.get_by_label("Notes").focus()
    gallery.clock.run_for(60_000)
    assert gallery.evaluate("sent") == 0
    gallery.get_by_label("Notes").blur()
    with gallery.expect_response("**/components"):
        gallery.clock.run_for(60_000)
