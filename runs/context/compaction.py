"""Choosing the view. Compaction goes far and seldom, so that between two the prefix stays byte for byte the same."""

import bisect
from collections.abc import Callable

from runs.context.history import View
from runs.context.prompt import History

MOST_LINES = 30


def next_view(history: History, view: View, trigger: int) -> View:
    """`trigger` is in our own tokenizer's tokens. The newest turn and notes are never touched."""
    frame = history.frame
    if frame.strategy == "full" or not history.entries:
        return view
    newest = next((index for index in reversed(range(len(history.entries))) if history.entries[index].reply), 0)
    compacted = view
    if frame.strategy == "sliding_window":
        turns = [index for index in range(view.collapsed, newest + 1) if history.entries[index].reply]
        if len(turns) > frame.window_steps:
            compacted = _count(view, turns[-((frame.window_steps + 1) // 2)])
    if history.size(compacted) >= trigger:
        compacted = _shrink(history, compacted, trigger, newest)
    # Thinking blocks were signed over the old prefix. Dropping them is also the last thing left to try.
    unchanged = compacted == view and history.size(view) < trigger
    return view if unchanged else compacted._replace(opaque_from=len(history.entries))


def _shrink(history: History, view: View, trigger: int, newest: int) -> View:
    frame = history.frame
    head = sum(frame.head.values())
    # Whatever stays is billed again in full after each compaction, and again at the cached rate on every turn.
    target = min(trigger // 2, head + (trigger - head) // 5)
    view = view._replace(opaque_from=len(history.entries))

    def fits(candidate: View) -> bool:
        segments = history.segments(candidate)
        return sum(segments.values()) <= target and segments["tool_outputs"] <= frame.tool_outputs

    stages = {"token_aware": [_elide, _collapse, _count], "sliding_window": [_count], "summarize": [_count]}
    for stage in stages[frame.strategy]:
        view = _least(stage, view, newest, fits)
    # Evidence stays whole until there is so much of it that nothing else would have room.
    return _least(_headline, view, newest, fits) if history.size(view) >= trigger else view


def _least(stage: Callable[[View, int], View], view: View, newest: int, fits: Callable[[View], bool]) -> View:
    """The view after as little of this stage as makes it fit, or after all of it."""
    return stage(view, bisect.bisect_left(range(newest), True, key=lambda reach: fits(stage(view, reach))))


def _elide(view: View, reach: int) -> View:
    return view._replace(elided=max(view.elided, reach))


def _collapse(view: View, reach: int) -> View:
    return _elide(view, reach)._replace(
        collapsed=max(view.collapsed, reach), counted=max(view.counted, reach - MOST_LINES)
    )


def _count(view: View, reach: int) -> View:
    return _collapse(view, reach)._replace(counted=max(view.counted, reach))


def _headline(view: View, reach: int) -> View:
    return view._replace(headlined=max(view.headlined, reach))
