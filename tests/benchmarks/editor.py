"""The editor's requests, on a small workflow and on the largest that content allows.

python -m tests.benchmarks.editor
"""

import os
import statistics
import tempfile
import time

import django

AGENT = {"type": "agent", "objective": "Check each payment against the policy. " * 20, "max_iterations": 40}


def median_ms(request):
    request()
    times = []
    for _ in range(7):
        started = time.process_time()
        assert request().status_code < 400
        times.append(time.process_time() - started)
    return statistics.median(times) * 1000


def measure(member, count):
    from django.test import Client

    from studio.editor.publishing import create_case
    from tests.html_forms import fields_of

    steps = [AGENT | {"name": f"step_{number}"} for number in range(count)]
    url = create_case(member, f"case-{count}", "Case", {"steps": steps}).get_absolute_url()
    client = Client(headers={"host": "localhost"})
    client.force_login(member.user)
    fields = fields_of(client.get(f"{url}?step=0").text, "editor")
    requests = {
        "open": lambda: client.get(f"{url}?step=0"),
        "redraw": lambda: client.post(url, fields | {"_change": "down 0 steps"}),
        "forecast": lambda: client.post(f"{url}/forecast", fields),
        "save": lambda: client.post(url, fields),
        "diff": lambda: client.get(f"{url}/publish"),
    }
    print(f"{count} steps, ms of CPU:", ", ".join(f"{name} {median_ms(each):.0f}" for name, each in requests.items()))


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(STUDIO_DATA_DIR=folder, DATABASE_URL="", DJANGO_SETTINGS_MODULE="studio.settings")
        django.setup()
        from django.core.management import call_command

        from studio.core.orgs.models import Member, Org, User

        call_command("migrate", verbosity=0)
        org = Org.objects.create(slug="bench", name="Bench")
        org.connections.create(name="main", model="openai/gpt-4o-mini", default=True)
        member = Member.objects.create(org=org, user=User.objects.create(email="owner@example.com"), role="owner")
        for count in (5, 100):
            measure(member, count)


if __name__ == "__main__":
    main()
