"""How a result reads in a prompt: rows as a table, cut to a bound, and marked as data."""

import re
from collections.abc import Iterable
from typing import Any

from studio.core.budgeter.tokens import Tokenizer
from studio.core.fields import json_text

NEEDS_QUOTES = re.compile('[,"\r\n]')
MARKER_TOKENS = 40
LONGEST_TOKEN = 128


def render(result: Any) -> str:
    if _is_table(result):
        return _table(result)
    if not isinstance(result, dict):
        return plain(result)
    # Single values come first, so that a cut never hides a count behind a long list.
    lines = [f"{name}: {plain(value)}" for name, value in result.items() if not _is_table(value)]
    return "\n".join(lines + [f"{name}:\n{_table(value)}" for name, value in result.items() if _is_table(value)])


def plain(value: Any) -> str:
    if isinstance(value, str) or type(value) is int:
        return str(value)
    text = json_text(value)
    return text if isinstance(value, dict | list) else text.strip('"')


def as_data(text: str) -> str:
    return "<data>\n" + text.replace("</data", "<\\/data") + "\n</data>"


def within(text: str, tokens: int, tokenizer: Tokenizer) -> bool:
    if len(text) > tokens * LONGEST_TOKEN:
        return False
    return len(text.encode()) <= tokens or tokenizer.count(text) <= tokens


def shortened(text: str, tokens: int, tokenizer: Tokenizer) -> str:
    return text if within(text, tokens, tokenizer) else tokenizer.head(text, tokens - 3) + "…"


def bounded(result: Any, text: str, iteration: int, bound: int, tokenizer: Tokenizer) -> str:
    """`text`, the rendered result, if it is within the bound; otherwise an outline, a preview and a marker."""
    if within(text, bound, tokenizer):
        return text
    outline = shortened(_outline(result), bound // 4, tokenizer)
    opening = f"Summary: {outline}\n" if outline else ""
    return opening + page(text, iteration, 0, bound - tokenizer.count(opening), tokenizer)


def page(text: str, iteration: int, offset: int, bound: int, tokenizer: Tokenizer) -> str:
    """As much of the text from `offset` as the bound holds, and where to go on from."""
    rest = text[offset : offset + bound * LONGEST_TOKEN + 1]
    if within(rest, bound, tokenizer):
        return rest
    part = tokenizer.head(rest, bound - MARKER_TOKENS) or rest[:1]
    line_end = part.rfind("\n") + 1
    part = part[:line_end] if line_end > len(part) // 2 else part
    end = offset + len(part)
    return (
        part.removesuffix("\n")
        + f"\n[Cut: {len(text) - end:,} of {len(text):,} characters remain. "
        + f"More: __read_result__ iteration={iteration} offset={end}]"
    )


def _outline(result: Any) -> str:
    if isinstance(result, dict):
        return "; ".join(f"{name}: {_measure(value)}" for name, value in result.items())
    return _measure(result) if isinstance(result, list) else ""


def _measure(value: Any) -> str:
    if isinstance(value, dict | list):
        return f"{len(value)} {'items' if isinstance(value, list) else 'fields'}"
    text = plain(value)
    return text if len(text) <= 60 else f"{len(text)} characters"


def _is_table(value: Any) -> bool:
    if not (isinstance(value, list) and value and all(isinstance(row, dict) and row for row in value)):
        return False
    # Rows with little in common would make a table of mostly empty cells.
    return len(value) * len({name for row in value for name in row}) <= 4 * sum(map(len, value))


def _table(rows: list[dict[str, Any]]) -> str:
    names = list({name: None for row in rows for name in row})
    return "\n".join([csv_line(names), *(csv_line(map(row.get, names)) for row in rows)])


def csv_line(cells: Iterable[Any]) -> str:
    texts = ["" if cell is None else plain(cell) for cell in cells]
    if NEEDS_QUOTES.search("".join(texts)):
        texts = ['"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text for text in texts]
    return ",".join(texts)
