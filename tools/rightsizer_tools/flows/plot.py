"""Pictures of a replay."""

from pathlib import Path

import numpy as np

from rightsizer.errors import BadInput
from rightsizer.flow.simulation import Simulation

_BARS = " ▁▂▃▄▅▆▇█"


def sparkline(values: np.ndarray, top: float, width: int = 70) -> str:
    """One character for the peak of each part."""
    parts = np.array_split(np.nan_to_num(values), min(width, len(values)))
    return "".join(_BARS[int(np.ceil(min(part.max() / (top or 1), 1) * 8))] for part in parts)


def save_plot(replay: Simulation, step_s: float, path: Path) -> None:
    from matplotlib.figure import Figure

    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadInput("--plot takes a file name that ends in .png, .svg or .pdf")
    if not path.parent.is_dir():
        raise BadInput(f"--plot: there is no folder {path.parent}")
    hours = np.arange(len(replay.capacity)) * step_s / 3600
    figure = Figure(figsize=(12, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(hours, replay.demand, step="post", color="#9ecae1", linewidth=0, label="demand")
    short = np.maximum(replay.demand, replay.capacity)
    axes.fill_between(
        hours, replay.capacity, short, step="post", color="#d62728", linewidth=0, label="unserved"
    )
    axes.step(hours, replay.capacity, where="post", color="#08306b", linewidth=1, label="capacity")
    title = f"{replay.mean_units:,.1f} units on average, {replay.unserved:.2%} of demand unserved"
    axes.set(xlabel="hours", ylabel="units", title=title, ylim=(0, None), xmargin=0)
    axes.legend(loc="upper left")
    figure.savefig(path)
