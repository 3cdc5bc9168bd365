"""The parts of a plotly.js figure.

Plotly renders tags and links that it finds in a figure's text. So a figure holds only numbers, dates, fixed
labels and layer names (letters, digits and _), and never text that comes from a job.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

Figure = dict[str, Any]
BLUE, GREEN, AMBER, RED, GREY = "#2563eb", "#0f8a6a", "#c2690a", "#c62f3b", "#7b8794"


def stamp(at: datetime) -> str:
    return f"{at.astimezone(UTC):%F %T}"


def line(
    name: str,
    x: Sequence[object],
    y: Sequence[float | None],
    colour: str,
    *,
    dash: str = "solid",
    shape: str = "linear",
    **more: Any,
) -> Figure:
    return {
        "name": name,
        "x": list(x),
        "y": [None if value is None else float(f"{value:.6g}") for value in y],
        "mode": "lines",
        "line": {"color": colour, "dash": dash, "shape": shape},
        **more,
    }


def hovering(texts: Iterable[str]) -> Figure:
    """Shows these texts under the pointer, so that a value reads as it does in the tables."""
    return {"text": list(texts), "hovertemplate": "%{text}"}


def area(name: str, x: Sequence[object], y: Sequence[float | None], colour: str, **more: Any) -> Figure:
    return line(name, x, y, colour, fill="tozeroy", fillcolor=f"{colour}24", **more)


def figure(traces: Sequence[Figure], **layout: Any) -> Figure | None:
    """None if there is nothing to draw."""
    drawn = [trace for trace in traces if any(value is not None for value in trace["y"])]
    return {"data": drawn, "layout": layout} if drawn else None
