"""The size of each turn's prompt, as bars stacked by segment."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models.functions import Mod

from runs.models import Call, Run

# In the order of a prompt. Each has the chart colour of its place here.
SEGMENTS = {
    "system_prompt": "System prompt",
    "tools_schema": "Tool descriptions",
    "rules": "Rules and skills",
    "objective": "Objective",
    "memory": "Previous run",
    "evidence": "Evidence",
    "history": "History",
    "tool_outputs": "Tool results",
}
WIDTH, HEIGHT = 1000, 100
MOST_BARS, FEWEST_PLACES = 250, 12


class Segment(NamedTuple):
    colour: int
    label: str
    tokens: int
    path: str = ""


@dataclass
class Chart:
    layers: list[Segment]
    bars: list[dict[str, int]]
    width: int
    top: int
    peak: int
    limit: int
    stride: int
    line: str
    line_label: str


def sizes_of(segments: dict[str, int]) -> list[int]:
    return [segments.get(name, 0) + (segments.get("skills", 0) if name == "rules" else 0) for name in SEGMENTS]


def segments_of(segments: dict[str, int]) -> list[Segment]:
    labelled = enumerate(zip(SEGMENTS.values(), sizes_of(segments), strict=True), 1)
    return [Segment(colour, label, tokens) for colour, (label, tokens) in labelled if tokens]


def chart_of(run: Run, last_step: int) -> Chart | None:
    frame, stride = run.plan["frame"], max(-(-last_step // MOST_BARS), 1)
    if not frame:
        return None
    calls = (
        run.calls.exclude(state=Call.State.REFUSED)
        .alias(place=Mod("step_number", stride))
        .filter(place=last_step % stride)
    )
    # A call for a summary has no system prompt of the run's, and is not a turn.
    turns = [(step, sizes_of(each)) for step, each in calls.values_list("step_number", "segments") if len(each) > 1]
    if not turns:
        return None
    peak = max(sum(sizes) for _, sizes in turns)
    compacts = frame["strategy"] != "full"
    mark = frame["trigger" if compacts else "limit"]
    # A line far above the bars would flatten them.
    top = max(mark, peak) if mark <= 3 * peak else peak
    width = WIDTH // max(len(turns), FEWEST_PLACES)
    return Chart(
        layers=_layers([sizes for _, sizes in turns], width, HEIGHT / top),
        bars=[{"x": place * width, "step": step, "tokens": sum(sizes)} for place, (step, sizes) in enumerate(turns)],
        width=width,
        top=top,
        peak=peak,
        limit=frame["limit"],
        stride=stride,
        line=f"M0 {HEIGHT - mark * HEIGHT / top:.1f}H{WIDTH}" if mark <= top else "",
        line_label=f"Compaction starts at {mark:,}" if compacts else f"At most {mark:,} fit",
    )


def _layers(turns: list[list[int]], width: int, scale: float) -> list[Segment]:
    layers, bar = [], width - max(width // 6, 1)
    for index, label in enumerate(SEGMENTS.values()):
        path = "".join(
            f"M{place * width} {HEIGHT - sum(sizes[:index]) * scale:.1f}v{-sizes[index] * scale:.1f}h{bar}"
            f"v{sizes[index] * scale:.1f}z"
            for place, sizes in enumerate(turns)
            if sizes[index]
        )
        if path:
            layers.append(Segment(index + 1, label, turns[-1][index], path))
    return layers
