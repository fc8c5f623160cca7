"""One scripted model for every contender. It keeps no state: each reply follows from the prompt."""

import json
import re
from collections import deque

from tests.model_server import ModelServer, call, complete, prose

SUMMARY = "Pages so far hold open, paid and disputed invoices of six vendors; INV-004711 for 9,120.55 looks high. " * 8
OPINION = {"decision": "reject", "reason": "Invoiced 40 units but only 20 were received.", "confidence": 0.9}


def reply_to(body):
    tools = [tool["function"]["name"] for tool in body.get("tools", [])]
    calls = [made for message in body["messages"] for made in message.get("tool_calls") or []]
    if not tools:
        return prose(SUMMARY)
    opening = next(str(message["content"]) for message in body["messages"] if message["role"] == "user")
    if ids := list(dict.fromkeys(re.findall(r"\bex_[0-9a-f]+\b", opening))):
        if "__complete__" in tools:
            return call("__complete__", opinions=[{"id": each} | OPINION for each in ids])
        return call("rows_of", exception_id=ids[0]) if "rows_of" in tools and not calls else call("Opinion", **OPINION)
    pages = re.search(r"all (\d+) pages", opening)
    last = json.loads(calls[-1]["function"]["arguments"]) if calls else {"page": 0, "of": int(pages[1]) if pages else 0}
    if last.get("page", 0) < last.get("of", 0):
        return call("read_page", page=last["page"] + 1, of=last["of"])
    return complete("None do.") if "__complete__" in tools else prose("None do.")


class ForgetfulModel(ModelServer):
    """For timings: it counts no tokens and keeps no requests. An agent is told its `turns` first."""

    def __init__(self, latency=0.0):
        super().__init__(count_tokens=False)
        self.latency, self.turns = latency, deque()
        self.respond_with(self._reply)

    def _reply(self, body):
        self.requests[-1] = None
        return self.turns.popleft() if self.turns and "tools" in body else reply_to(body).using(delay=self.latency)
