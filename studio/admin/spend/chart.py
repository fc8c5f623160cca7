"""Stacked bars in a box of 1000 by 100."""

from decimal import Decimal
from typing import Any

from studio.admin.spend.report import SpendReport

COLOURS = 8


def spend_chart(report: SpendReport, date_format: str) -> dict[str, Any]:
    layers = [(series.name, series.points) for series in report.series]
    if len(layers) > COLOURS:
        rest = zip(*(points for _, points in layers[COLOURS - 1 :]), strict=True)
        layers[COLOURS - 1 :] = [("All others", [sum(costs, Decimal()) for costs in rest])]
    totals = [sum((points[at] for _, points in layers), Decimal()) for at in range(len(report.dates))]
    top, step = max(totals), 1000 / len(totals)
    floors, drawn = [100.0] * len(totals), []
    for index, (name, points) in enumerate(layers):
        path = []
        for at, cost in enumerate(points):
            if cost:
                height = float(cost / top) * 100
                floors[at] -= height
                path.append(
                    f"M{(at + 0.1) * step:.1f} {floors[at]:.2f}h{step * 0.8:.1f}v{height:.2f}h{-step * 0.8:.1f}z"
                )
        drawn.append({"name": name, "colour": COLOURS - index, "path": "".join(path)})
    bars = [
        {"x": f"{at * step:.1f}", "label": day.strftime(date_format), "total": total}
        for at, (day, total) in enumerate(zip(report.dates, totals, strict=True))
    ]
    return {"layers": drawn, "bars": bars, "top": top, "width": f"{step:.1f}", "total": sum(totals)}
