"""An organization with a scripted model, driven through the API as its people would drive it."""

import json
from datetime import timedelta

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from runs.models import Rehearsal, Run
from studio.core.orgs.models import Connection


def tools(*names):
    return [{"type": "action", "name": name} for name in names]


class Lab:
    def __init__(self, org, owner, reviewer, model, drain):
        self.org, self.owner, self.reviewer, self.model, self.drain = org, owner, reviewer, model, drain

    def connect(self, model="openai/gpt-4o-mini", **fields):
        """Replaces the organization's connection."""
        self.org.connections.all().delete()
        address = self.model.anthropic_url if model.startswith("anthropic/") else self.model.url
        return Connection.objects.create(
            org=self.org, name="main", model=model, api_base=address, default=True, **fields
        )

    def upload(self, text, name="rows.csv"):
        document = self.owner.form("/documents", {"file": SimpleUploadedFile(name, text.encode())})
        assert document["status"] == "ready", document
        return document["id"]

    def findings(self, **action):
        """A table `findings`, with the tool `log_finding` that writes to it."""
        columns = [{"name": "ref", "type": "text"}, {"name": "amount", "type": "decimal"}]
        self.owner.post("/tables", {"name": "findings", "columns": columns})
        self.owner.post("/actions", {"name": "log_finding", "kind": "table_write", "table": "findings", **action})

    def rows(self, table="findings"):
        return self.owner.get(f"/tables/{table}/rows")["items"]

    def publish(self, slug, content):
        self.owner.post("/cases", {"slug": slug, "name": slug, "content": content})
        self.owner.post(f"/cases/{slug}/publish")

    def launch(self, **body):
        default = {} if {"steps", "case"} & body.keys() else {"objective": "Check the payments."}
        return self.owner.post("/runs", default | body, 201)["id"]

    def run(self, *replies, **body):
        self.model.script(*replies)
        return self.settle(self.launch(**body))

    def settle(self, run_id):
        """Lets the run get as far as it can, with every pause between retries cut short."""
        self.drain()
        while Run.objects.filter(due_at__isnull=False, waits_for_budget=False).update(due_at=timezone.now()):
            Connection.objects.update(backs_off_until=None)
            self.drain()
        return self.owner.get(f"/runs/{run_id}")

    def finish_rehearsals(self):
        """A run wakes its rehearsal after it commits, which it never does inside a test's transaction."""
        while Rehearsal.objects.filter(status="running").update(due_at=timezone.now()):
            self.drain()

    def trace(self, run):
        return self.owner.get(f"/runs/{run['id']}/trace", limit=10_000)["items"]

    def reviews(self, run):
        return self.reviewer.get("/reviews", run=run["id"])["items"]

    def decide(self, run, decision, **body):
        self.reviewer.post(f"/reviews/{self.reviews(run)[0]['id']}/answer", {"decision": decision, **body})
        return self.settle(run["id"])

    def sent(self, index=-1):
        """The text of a request's messages."""
        return json.dumps(self.model.requests[index]["messages"], ensure_ascii=False)

    def lapse_leases(self):
        Run.objects.filter(lease_until__isnull=False).update(lease_until=timezone.now() - timedelta(seconds=1))
