"""A workflow as a drawing: steps down the page, and a curve from each to the later ones that use its output."""

from typing import Any

from studio.core.content.references import path_of, references_in
from studio.editor import steps
from studio.editor.drafts import Draft, input_names, objects_at, text_at

LEFT, WIDTH, HEIGHT, PITCH, WIDEST_CURVE = 1, 226, 40, 56, 86


def outline(draft: Draft, open_step: int | None) -> dict[str, Any]:
    inputs = input_names(draft)
    boxes: list[dict[str, Any]] = [{"name": "Launch", "icon": "play", "detail": ", ".join(inputs) or "No inputs"}]
    rows, curves = {"input": 0}, []
    for row, step in enumerate(objects_at(draft, "steps"), 1):
        kind, name = steps.kind_of(step), text_at(step, "name")
        boxes.append(
            {
                "name": name,
                "icon": kind.icon,
                "detail": ", ".join([kind.label, *steps.conditions(step)]),
                "is_open": row - 1 == open_step,
                "is_conditional": bool(step.get("when")),
                "repeats": bool(step.get("for_each")),
            }
        )
        used = {path_of(reference)[0] for reference in references_in(step)}
        curves += [_curve(rows[each], row) for each in sorted(used & rows.keys())]
        rows[name] = row
    for row, box in enumerate(boxes):
        box["y"] = row * PITCH + 1
    return {"boxes": boxes, "curves": curves, "height": (len(boxes) - 1) * PITCH + HEIGHT + 6}


def _curve(source: int, target: int) -> str:
    edge, start, end = LEFT + WIDTH, source * PITCH + HEIGHT * 2 // 3, target * PITCH + HEIGHT // 3
    reach = edge + min(14 + 16 * (target - source), WIDEST_CURVE)
    return f"M{edge} {start}C{reach} {start} {reach} {end} {edge + 3} {end}"
