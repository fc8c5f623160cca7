"""An organization that has one of everything, with markup wherever people or models can write."""

import re

from django.urls import get_resolver

from runs.models import Delivery, Firing, McpServer
from tests.desk import reconcile
from tests.lab import tools
from tests.model_server import call, complete

MARKUP = "<x-private>'\"</x-private>"
PARAMETER = re.compile(r"([^/]*)/<(?:\w+:)?(\w+)>")


def furnish(lab, admin):
    """Returns the value that goes after each word of a path, such as a run's id after `runs`."""
    lab.findings(description=MARKUP, requires_approval=True)
    lab.owner.post("/tables/findings/rows", {"rows": [{"ref": MARKUP, "amount": 1}]})
    cell = MARKUP.replace('"', "")
    document = lab.upload(f"ref,amount,{cell}\nA,1.00,{cell}\nB,2.00,{cell}\n", f"{cell.replace('/', '')}.csv")
    imported = lab.owner.post("/tables/findings/imports", {"document": document, "mapping": {"ref": "ref"}})
    content = {"objective": f"{MARKUP} {document}", "tools": tools("log_finding", "read_document")}
    lab.owner.post("/cases", {"slug": "check", "name": MARKUP, "description": MARKUP, "content": content})
    lab.owner.post("/cases/check/publish", {"note": MARKUP})
    replies = [call("read_document", document=document), call("log_finding", rows=[{"ref": MARKUP}])]
    run = lab.run(*[reply.using(text=MARKUP) for reply in replies], case="check")
    desk = reconcile(lab, f"ref,amount / {cell},1.00 / B,2.00 / C,3.00", "ref,amount / B,2.00")
    decision = desk.decide("accept", desk.worth("3.00"), note=MARKUP)["items"][0]
    by_hand = lab.settle(lab.owner.post("/cases/check/trials", {"by_hand": True})["id"])
    turn = lab.owner.get(f"/runs/{by_hand['id']}/turn")["id"]
    lab.owner.post(f"/turns/{turn}", {"action": "__complete__", "arguments": {"answer": MARKUP}})
    example = lab.owner.post(f"/runs/{lab.settle(by_hand['id'])['id']}/example", {"name": MARKUP})["id"]
    lab.owner.patch(f"/cases/check/examples/{example}", {"expected": {"answer_contains": MARKUP}})
    lab.model.script(complete("Nothing."))
    rehearsal = lab.owner.post("/cases/check/rehearsals")["id"]
    lab.finish_rehearsals()
    admin.post("/secrets", {"name": "erp", "value": "not-shown-again", "hosts": ["erp.example"]})
    McpServer.objects.create(org=lab.org, name="desk", url="https://desk.example/mcp", timeout_seconds=5)
    # These come last: no job runs after them, so nothing is sent.
    trigger = lab.owner.post("/triggers", {"case": "check", "name": MARKUP, "kind": "schedule", "cron": "0 2 * * *"})
    firing = Firing.objects.create(id="fir_1", trigger_id=trigger["id"], key="k", cause=MARKUP, outcome="failed")
    webhook = admin.post("/notifications/webhooks", {"name": MARKUP, "url": "https://chat.example/not-shown-again"})
    about = {"event": "run.ended", "title": MARKUP, "text": MARKUP, "path": "/", "state": "failed"}
    delivery = Delivery.objects.create(id="msg_1", org=lab.org, webhook_id=webhook["id"], **about)
    return {
        "triggers": trigger["id"],
        "history of triggers": firing.pk,
        "webhooks": webhook["id"],
        "deliveries": delivery.pk,
        "connections": lab.org.connections.get().pk,
        "members": lab.reviewer.member.pk,
        "invitations": admin.post("/invitations", {"email": "new@acme.example", "role": "owner"})["id"],
        "keys": admin.post("/keys", {"name": MARKUP})["id"],
        "skills": admin.post("/skills", {"name": "vat", "instructions": MARKUP})["id"],
        "secrets": "erp",
        "documents": document,
        "tables": "findings",
        "imports": imported["id"],
        "changes": lab.owner.get("/tables/findings/changes")["items"][0]["id"],
        **dict.fromkeys(["tools", "actions"], "log_finding"),
        **dict.fromkeys(["servers", "mcp-servers"], "desk"),
        **dict.fromkeys(["cases", "caps"], "check"),
        **dict.fromkeys(["history", "revisions", "rows", "steps"], 1),
        "reviews": lab.reviews(run)[0]["id"],
        "runs": run["id"],
        "calls": lab.owner.get(f"/runs/{run['id']}/calls")["items"][0]["id"],
        "matches": "rec",
        "runs with matches": desk.run["id"],
        **dict.fromkeys(["matched", "excluded"], "bank"),
        "decisions": decision["id"],
        "turns": turn,
        "examples": example,
        "rehearsals": rehearsal,
        "catalog": "supplier-statement",
    }


def routes(patterns=None, prefix="/"):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        if hasattr(each, "url_patterns"):
            yield from routes(each.url_patterns, prefix + str(each.pattern))
        else:
            yield prefix + str(each.pattern)


def filled(route, values):
    if "/matches/" in route:
        values = values | {"runs": values["runs with matches"]}
    if "/triggers/" in route:
        values = values | {"history": values["history of triggers"]}
    return PARAMETER.sub(lambda found: f"{found[1]}/{values[found[1]]}", route)
