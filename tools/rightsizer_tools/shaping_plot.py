"""Allocated, shaped and busy executors over time: for the terminal, or as a picture."""

from pathlib import Path

import numpy as np

from rightsizer.replay.simulation import ExecutorTimeline
from rightsizer_tools.flows.plot import sparkline

_SAMPLES = 72 * 40


def _series(
    unshaped: ExecutorTimeline, shaped: ExecutorTimeline, slots: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    times = np.linspace(0, max(unshaped.duration_s, shaped.duration_s), _SAMPLES, endpoint=False)

    def sampled(timeline: ExecutorTimeline) -> np.ndarray:
        steps = np.array([*timeline.steps, (timeline.duration_s, 0, 0)])
        return np.asarray(steps[np.searchsorted(steps[:, 0], times, side="right") - 1])

    before, after = sampled(unshaped), sampled(shaped)
    return times, {"allocated": before[:, 1], "shaped": after[:, 1], "busy": after[:, 2] / slots}


def terminal_plot(unshaped: ExecutorTimeline, shaped: ExecutorTimeline, slots: int) -> list[str]:
    _, series = _series(unshaped, shaped, slots)
    top = max(values.max() for values in series.values())
    lines = [
        f"{name:<10}{sparkline(values, top, width=60)} {values.max():.0f}" for name, values in series.items()
    ]
    return [*lines, f"{'':<10}0 s{f'{shaped.duration_s:,.0f} s':>57} peak"]


def save_plot(
    unshaped: ExecutorTimeline, shaped: ExecutorTimeline, slots: int, title: str, path: Path
) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    times, series = _series(unshaped, shaped, slots)
    figure = Figure(figsize=(10, 4), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(times, series["busy"], step="post", color="#9ecae1", linewidth=0, label="busy")
    axes.step(times, series["allocated"], where="post", color="#969696", linewidth=3, label="allocated")
    axes.step(times, series["shaped"], where="post", color="#08306b", linewidth=1.5, label="shaped")
    axes.set(xlabel="seconds", ylabel="executors", ylim=(0, None), xmargin=0)
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_title(title, parse_math=False)
    figure.legend(loc="outside right upper")
    figure.savefig(path)
