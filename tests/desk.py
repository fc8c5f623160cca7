"""A reviewer at the exceptions of one match, through the API."""

import io

import openpyxl


class Desk:
    def __init__(self, lab, run, name):
        self.lab, self.run, self.api = lab, run, lab.reviewer
        self.path = f"/runs/{run['id']}/matches/{name}"

    def get(self, what, **query):
        return self.api.get(f"{self.path}/{what}", **query)

    def exceptions(self, **query):
        return self.get("exceptions", limit=10_000, **query)["items"]

    def worth(self, money):
        """The one exception with this much at stake."""
        [found] = [each for each in self.exceptions() if each["money"] == money]
        return found

    def decide(self, decision, *exceptions, status=201, by=None, **body):
        body |= {"decision": decision, "exceptions": [each["id"] for each in exceptions]}
        return (by or self.api).post(f"{self.path}/decisions", body, status)

    def undo(self, made, status=200):
        return self.api.post(f"{self.path}/decisions/{made['items'][0]['id']}/undo", status=status)

    def sign_off(self):
        self.run = self.lab.decide(self.run, "approve")
        return self.run

    def report(self):
        return b"".join(self.api.client.get(f"/api/v1{self.path}/report.xlsx").streaming_content)

    def sheets(self):
        return {sheet.title: list(sheet.values) for sheet in openpyxl.load_workbook(io.BytesIO(self.report()))}


def reconcile(lab, bank, ledger, *passes, then=(), resolve=None, rules=None, **body):
    """Runs a match of two files, named `rec`, as far as people."""
    files = {"bank": bank, "ledger": ledger}
    sources = {name: f"doc:{lab.upload(text.replace(' / ', chr(10)), f'{name}.csv')}" for name, text in files.items()}
    passes = passes or [{"match_on": ["ref"], "compare": [{"field": "amount"}]}]
    match = {"type": "match", "name": "rec", "sources": sources, "passes": passes, **(rules or {})}
    people = {"type": "resolve_exceptions", "name": "resolve", "over": "@rec.exceptions", **(resolve or {})}
    return Desk(lab, lab.run(steps=[match, people, *then], **body), "rec")
