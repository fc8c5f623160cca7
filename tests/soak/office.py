"""One organization's work: its cases, the model that answers them, and the people who review them."""

import io
import random
import re
import time
from datetime import datetime

import httpx
from django.core.management import call_command

from tests.model_server import call, complete, error, hang_up, input_tokens, reply_cap
from tests.served import ServedApi, eventually

DOLLARS_PER_MILLION = {"input_cost_per_million": 1, "output_cost_per_million": 2}
MOST_CALLS = 3
# How often each case is launched.
MIX = {"pay": 35, "refund": 35, "batch": 18, "endless": 10, "reconcile": 2}
SECONDS_TO_CHECK = 4


def _agent(objective, **more):
    tools = [{"type": "action", "name": name} for name in ("log", "pay", "refund")]
    return {"objective": objective, "tools": tools, "max_reply_tokens": 512, **more}


def _cases(sources):
    log = {"type": "action", "name": "log", "action": "log", "arguments": {"rows": [{"ref": "@input.ref"}]}}
    items = _agent("item @input.ref", type="agent", name="each", for_each="@input.items")
    passes = [{"match_on": ["ref"], "compare": [{"field": "amount"}]}]
    match = {"type": "match", "name": "rec", "sources": sources, "passes": passes}
    return {
        "pay": _agent("pay @input.ref"),
        "refund": _agent("refund @input.ref"),
        "endless": _agent("endless @input.ref", llm_budget={"max_llm_calls": MOST_CALLS}),
        "batch": {"steps": [items, {"type": "approval", "name": "ok", "question": "Log it?"}, log]},
        "reconcile": {"steps": [match, {"type": "resolve_exceptions", "name": "ok", "over": "@rec.exceptions"}, log]},
    }


class Office:
    """`payments` honours idempotency keys and `refunds` does not."""

    def __init__(self, slug, seed, studio, model, payments, refunds):
        self.slug, self.model, self.payments, self.refunds = slug, model, payments, refunds
        self.admin, self.reviewer = _client(studio, slug, "admin"), _client(studio, slug, "reviewer")
        self.chance, self.launched, self.cap = random.Random(f"{seed} {slug}"), {}, None
        model.respond_with(self._reply)

    def furnish(self, cap=None, **connection):
        post, self.cap = self.admin.post, cap
        address = {"name": "main", "model": "openai/gpt-4o-mini", "api_base": self.model.url}
        post("/connections", address | DOLLARS_PER_MILLION | connection)
        self.admin.patch("/org", {"monthly_cost_usd": cap and str(cap)})
        post("/tables", {"name": "log", "columns": [{"name": "ref", "type": "text"}]})
        post("/actions", {"name": "log", "kind": "table_write", "table": "log"})
        http = {"kind": "http", "method": "POST", "description": "Moves money."}
        keyed = {"requires_approval": False, "honours_idempotency_key": True}
        post("/actions", http | keyed | {"name": "pay", "url": self.payments.url})
        post("/actions", http | {"name": "refund", "url": self.refunds.url})
        files = {"bank": "ref,amount\nA,1.00\nB,2.00\n", "ledger": "ref,amount\nA,1.00\nB,3.00\n"}
        sources = {name: f"doc:{self._upload(name, text)}" for name, text in files.items()}
        inputs = [{"name": "ref"}, {"name": "items", "type": "document", "multiple": True}]
        self.items = list(sources.values())
        for slug, content in _cases(sources).items():
            post("/cases", {"slug": slug, "name": slug, "content": content | {"inputs": inputs}})
            post(f"/cases/{slug}/publish")

    def launch(self, case, ref):
        body = {"case": case, "inputs": {"ref": ref, "items": self.items}}
        run = _persisting(lambda: self.admin.http.post("/runs", json=body, headers={"Idempotency-Key": ref}))
        self.launched[run["id"]] = case, ref

    def review(self, thawed):
        for review in _persisting(lambda: self.reviewer.http.get("/reviews", params={"limit": 100}))["items"]:
            if answer := self._answer(review, thawed):
                path = f"/reviews/{review['id']}/answer"
                _persisting(lambda: self.reviewer.http.post(path, json=answer))  # noqa: B023

    def _answer(self, review, thawed):
        if review["kind"] != "unknown_outcome":
            return {"decision": "approve"}
        # A person takes a moment to look in the other system, by when a request still on its way has arrived.
        asked = datetime.fromisoformat(review["created"]).timestamp()
        if review["run_id"] not in self.launched or time.time() < max(asked, thawed) + SECONDS_TO_CHECK:
            return None
        ref = self.launched[review["run_id"]][1]
        landed = any(effect.json["ref"] == ref for effect in self.refunds.effects.copy())
        return {"decision": "answer", "text": "happened" if landed else "retry"}

    def _upload(self, name, text):
        return self.admin.post("/documents", files={"file": (f"{name}.csv", text)})["id"]

    def _reply(self, request):
        luck = self.chance.random()
        if luck < 0.012:
            return error(429) if luck < 0.002 else error(503) if luck < 0.007 else hang_up()
        kind, ref = re.search(r"(pay|refund|endless|item) (ref\d+)", request["messages"][1]["content"]).groups()
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        log = call("log", rows=[{"ref": ref}])
        turns = {
            "pay": [log, call("pay", ref=ref), call("__pause_for_human__", question="Done?"), complete()],
            "refund": [call("refund", ref=ref), log, complete()],
            "endless": [call("__log_progress__", message=f"Part {turn}.")] * (turn + 1),
            "item": [complete()],
        }
        reply = turns[kind][turn].using(delay=self.chance.uniform(0, 0.2))
        # Under a cap, each call costs all that it may, which leaves no slack to hide a fault in.
        return reply.using(usage=(input_tokens(request), reply_cap(request))) if self.cap else reply


def _client(studio, slug, role):
    said = io.StringIO()
    call_command("create_api_key", org=slug, email=f"{role}@{slug}.example", role=role, stdout=said)
    return ServedApi(studio.url, said.getvalue().split()[-1])


def _persisting(request):
    """As a careful client does: again after a lost connection or a 5xx. A 409 means that an earlier try landed."""

    def attempt():
        try:
            response = request()
        except httpx.TransportError:
            return None
        assert response.is_success or response.status_code == 409 or response.is_server_error, response.text
        return not response.is_server_error and response

    return eventually(attempt, 180).json()
