"""From our own count to the provider's: an estimate for fitting the window, and an upper bound for caps."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from runs.context.history import View
from runs.context.prompt import History
from studio.core.fields import json_text

# Until a provider has reported, a tokenizer that we lack is taken to need this many tokens for one of ours.
ASSUMED_RATIO = 1.3
HIGHEST_RATIO = 4.0
# Text that the provider has not counted yet may be denser than the rest: many tokenizers split every digit.
UNSEEN_MARGIN = 0.5
EXACT_MARGIN = 1.1
# With the model's own tokenizer only the framing of messages can differ, and a larger figure is not believed.
HIGHEST_EXACT_RATIO = 1.5


class Gauge(NamedTuple):
    """The last prompt whose usage was reported: our count, theirs, and what it held."""

    counted: int = 0
    reported: int = 0
    entries: int = 0
    view: tuple[int, ...] = ()

    def ratio(self, exact: bool) -> float:
        if exact:
            return 1.0
        return min(max(self.reported / self.counted, 1.0), HIGHEST_RATIO) if self.counted else ASSUMED_RATIO

    def room(self, history: History, tokens: int) -> int:
        """How many of our tokens fit in this many of the provider's."""
        exact = history.frame.tokenizer.exact
        unseen = sum(sum(entry.sizes) - entry.sizes.opaque for entry in history.entries[self.entries :][-1:])
        return math.floor(tokens / self.ratio(exact) - (0 if exact else unseen * UNSEEN_MARGIN))

    def trigger(self, history: History) -> int:
        """Where compaction starts. It ends no run, so a provider's count is heeded even if we have its tokenizer."""
        frame = history.frame
        ratio = self.ratio(frame.tokenizer.exact and not self.counted)
        if frame.tokenizer.exact:
            ratio = min(ratio, HIGHEST_EXACT_RATIO)
        # The margin for unseen text guards the limit only: here it would cost cache hits.
        return min(math.floor(frame.trigger / ratio), self.room(history, frame.limit))

    def most_input(self, history: History, view: View, framing: int) -> int:
        """No provider bills more input than this for the prompt."""
        frame = history.frame
        extends_last = self.counted > 0 and tuple(self.view) == view
        if frame.tokenizer.exact:
            counted = history.size(view)
            # A provider that has reported more than we counted will do so again.
            surplus = max(0, self.reported - self.counted)
            return math.ceil(counted * EXACT_MARGIN) + framing + surplus
        if extends_last:
            return self.reported + framing + byte_count(history.messages_from(self.entries, view))
        return framing + byte_count([*history.messages(view), frame.tools, frame.reply_schema])


def byte_count(parts: Iterable[Any]) -> int:
    """A token is at least a byte, and the JSON around a message is longer than any template's delimiters."""
    return sum(len(json_text(part).encode()) for part in parts if part and part != {"role": "user", "content": ""})
