"""Lets the apps above hear of a document without this one importing them."""

from collections.abc import Callable

from documents.models import Document

Listener = Callable[[Document], None]
_listeners: list[Listener] = []


def on_read(listener: Listener) -> Listener:
    """Calls it, inside the transaction, when reading a document ends, well or not, and when it later gains a tag.

    One document can therefore be announced several times.
    """
    _listeners.append(listener)
    return listener


def announce_read(document: Document) -> None:
    for listener in _listeners:
        listener(document)
