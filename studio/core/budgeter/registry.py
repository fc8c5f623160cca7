"""litellm's model registry, read from its file because importing litellm takes seconds."""

import json
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

Entry = Mapping[str, Any]

CHAT_MODES = ("chat", "responses")
MAKERS = ("anthropic/", "deepseek/", "gemini/", "mistral/", "openai/", "xai/")


def litellm_folder() -> Path:
    spec = find_spec("litellm")
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).parent


@cache
def chat_models() -> Mapping[str, Entry]:
    """The registry's chat models by lower-case id."""
    return {name.lower(): entry for name, entry in _as_listed().items()}


@cache
def _as_listed() -> Mapping[str, Entry]:
    listed = json.loads((litellm_folder() / "model_prices_and_context_window_backup.json").read_bytes())
    resolved = {name: listed.get(entry.get("alias_of"), entry) for name, entry in listed.items()}
    return {name: entry for name, entry in resolved.items() if entry.get("mode") in CHAT_MODES}


def spellings(model: str) -> list[str]:
    """The id in lower case, then without each of its provider prefixes in turn."""
    parts = model.strip().lower().split("/")
    if parts[0] == "ollama_chat":  # The registry lists Ollama's models under one prefix only.
        parts[0] = "ollama"
    return ["/".join(parts[start:]) for start in range(len(parts))]


def entries(model: str) -> Iterator[Entry]:
    """What the registry says about a model, the closest match first."""
    known = chat_models()
    return (known[name] for name in spellings(model) if name in known)


def fact(model: str, field: str) -> Any:
    """One field from the closest entry that has it, or None."""
    return next((entry[field] for entry in entries(model) if entry.get(field) is not None), None)


def ids_like(text: str) -> list[str]:
    """Listed ids that hold this text, spelt as their providers spell them; makers before resellers, then by length."""
    ids = {_with_provider(name, entry) for name, entry in _as_listed().items()}
    found = (name for name in ids if text.strip().lower() in name.lower())
    return sorted(found, key=lambda name: (not name.startswith(MAKERS), len(name), name))


def _with_provider(name: str, entry: Entry) -> str:
    provider = entry["litellm_provider"]
    return f"{provider}/{name}" if provider in ("openai", "anthropic") and "/" not in name else name


def provider_of(model: str) -> str:
    """The id's prefix, else the provider that the registry lists it under, else nothing."""
    prefix, slash, _ = spellings(model)[0].partition("/")
    return prefix if slash else fact(model, "litellm_provider") or ""
