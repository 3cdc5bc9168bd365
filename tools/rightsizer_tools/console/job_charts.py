"""A job's runs over time, and one run's executor skyline."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from itertools import accumulate
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from rightsizer.errors import BadInput
from rightsizer.eventlog.profile import RunProfile
from rightsizer.sizing.records import Input, Prediction, Run
from rightsizer.spark.dimensions import Size
from rightsizer.spark.properties import UNBOUNDED
from rightsizer.spark.size import size_of, slots_of, slots_per_executor
from rightsizer_tools.console.figures import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    RED,
    Figure,
    area,
    figure,
    hovering,
    line,
    stamp,
)
from rightsizer_tools.wording import dollars, duration, percent

_BYTES = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}
_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600}
_SKYLINE_STEPS = 300
"""A chart is too narrow to show more."""
_MOST_MARKERS = 45
"""With more runs than this, their dots would merge."""


class Chart(NamedTuple):
    title: str
    note: str
    figure: Figure | None
    if_empty: str = ""


def requested_size(run: Run) -> Size | None:
    try:
        return run.requested or size_of(run.request)
    except BadInput:
        return None


def history_charts(runs: Sequence[Run]) -> list[Chart]:
    sizes = [_executors(runs), _memory(runs), *_cpu(runs)]
    return [*sizes, _input(runs), _duration(runs), _accuracy(runs), _cost(runs)]


def _over_time(
    runs: Sequence[Run],
    name: str,
    value: Callable[[Run], Any],
    colour: str,
    per: float = 1,
    *,
    worded: Callable[[Any], str] | None = None,
    **style: Any,
) -> Figure:
    values = [value(run) for run in runs]
    style = {"mode": "lines+markers" if len(runs) <= _MOST_MARKERS else "lines"} | style
    style |= hovering(map(worded, values)) if worded else {}
    scaled = [None if each is None else each / per for each in values]
    return line(name, [stamp(run.started_at) for run in runs], scaled, colour, **style)


def _time_figure(runs: Sequence[Run], traces: list[Figure], **layout: Any) -> Figure | None:
    """All of a job's charts span the same dates. Around a lone run, Plotly would show milliseconds."""
    first, last = min(run.started_at for run in runs), max(run.started_at for run in runs)
    margin = (last - first) / 25 if last - first > timedelta(minutes=1) else timedelta(hours=2)
    return figure(traces, xaxis={"range": [stamp(first - margin), stamp(last + margin)]}, **layout)


def _sizes(runs: Sequence[Run], field: str, per: float = 1) -> list[Figure]:
    def of(size: Size | None) -> float | None:
        unbounded = size and field == "executors" and size.executors == UNBOUNDED
        return getattr(size, field) if size and not unbounded else None

    def advised(run: Run) -> float | None:
        return of(run.decision.size) if run.decision and not run.decision.applied else None

    def control(run: Run) -> float | None:
        return of(run.size) if run.control else None

    differs = any(advised(run) not in (None, of(run.size)) for run in runs)
    return [
        _over_time(
            runs,
            "Requested",
            lambda run: of(requested_size(run)),
            GREY,
            per,
            dash="dot",
            shape="hvh",
            # One run makes no line. Its ring stays visible behind the dot of the size that it ran on.
            mode="lines" if len(runs) > 1 else "markers",
            marker={"symbol": "circle-open", "size": 11},
        ),
        _over_time(runs, "Ran on", lambda run: of(run.size), BLUE, per, shape="hvh"),
        _over_time(
            runs, "Control run", control, GREY, per, mode="markers", marker={"symbol": "diamond", "size": 9}
        ),
        *([_over_time(runs, "Advised", advised, GREEN, per, dash="dash", shape="hvh")] if differs else []),
    ]


def _unit(values: Iterable[float | None], units: dict[str, int]) -> tuple[str, int]:
    """The largest unit in which the largest value is at least 2, with that unit's size."""
    largest = max(filter(None, values), default=0)
    return [unit for unit in units.items() if unit[1] == 1 or 2 * unit[1] <= largest][-1]


def _executors(runs: Sequence[Run]) -> Chart:
    def held(run: Run) -> int | None:
        return run.usage.executors if run.usage and run.usage.executors != run.size.executors else None

    traces = [*_sizes(runs, "executors"), _over_time(runs, "Most held", held, AMBER, mode="markers")]
    most = max((count for trace in traces for count in trace["y"] if count), default=0)
    whole_ticks = {"dtick": 1} if most < 6 else {}
    drawn = _time_figure(runs, traces, yaxis=whole_ticks)
    return Chart("Executors", "", drawn, "The job sets no upper bound on its executors, and left no log.")


def _memory(runs: Sequence[Run]) -> Chart:
    peak = _over_time(runs, "Peak", lambda run: run.usage and run.usage.peak_heap_mib, AMBER, 1024)
    return Chart("Executor heap", "GiB", _time_figure(runs, [*_sizes(runs, "heap_mib", 1024), peak]))


def _cpu(runs: Sequence[Run]) -> list[Chart]:
    def wanted(run: Run) -> float | None:
        demand = run.usage.cpu_demand if run.usage else []
        return max(demand)[0] * slots_per_executor(run.size.cores, run.request) if demand else None

    if not any(wanted(run) or run.size.cpu_millicores != 1000 * run.size.cores for run in runs):
        return []
    traces = [
        *_sizes(runs, "cpu_millicores", 1000),
        _over_time(runs, "Wanted in the busiest stage", wanted, AMBER),
    ]
    return [Chart("Executor CPU request", "CPUs", _time_figure(runs, traces))]


def _input(runs: Sequence[Run]) -> Chart:
    def measures(run: Run) -> list[Input]:
        return [each for each in (run.context.input, run.usage.input if run.usage else None) if each]

    def amount(run: Run) -> float | None:
        return next((each.amount for each in measures(run) if each.source == source), None)

    # Measures from different sources can't be compared, so the newest run's source is the one drawn.
    source = next((each.source for run in reversed(runs) for each in measures(run)), "")
    unit, per = ("rows", 1) if source.endswith("rows") else _unit(map(amount, runs), _BYTES)
    trace = _over_time(runs, "Input", amount, BLUE, per)
    return Chart("Input", unit, _time_figure(runs, [trace], showlegend=False), "No run's input was measured.")


def _prediction(run: Run) -> Prediction | None:
    return run.decision.prediction if run.decision else None


def _duration(runs: Sequence[Run]) -> Chart:
    unit, per = _unit((run.duration_s for run in runs), _SECONDS)
    predicted = [run for run in runs if _prediction(run)]

    def edge(name: str, field: str, **style: Any) -> Figure:
        trace = _over_time(predicted, name, lambda run: getattr(_prediction(run), field), GREEN, per, **style)
        return trace | {"mode": "lines", "line": {"width": 0}, "hoverinfo": "skip"}

    def took(failed: bool) -> Callable[[Run], float | None]:
        return lambda run: run.duration_s if (run.outcome == "failed") == failed else None

    traces = [
        edge("", "low_s", showlegend=False),
        edge("Predicted range", "high_s", fill="tonexty", fillcolor=f"{GREEN}2b"),
        _over_time(runs, "Took", took(False), BLUE, per, worded=duration, connectgaps=True),
        _over_time(
            runs,
            "Failed",
            took(True),
            RED,
            per,
            worded=duration,
            mode="markers",
            marker={"symbol": "x", "size": 9},
        ),
    ]
    return Chart("Duration", unit, _time_figure(runs, traces), "No run's duration is known.")


def _accuracy(runs: Sequence[Run]) -> Chart:
    title = "Prediction against outcome"
    pairs = [
        (said, run.duration_s)
        for run in runs
        if (said := _prediction(run)) and run.duration_s and run.outcome == "succeeded"
    ]
    if not pairs:
        return Chart(title, "", None, "Predictions begin after the first successful run with a log.")
    unit, per = _unit((took for _, took in pairs), _SECONDS)
    x, y = [said.duration_s / per for said, _ in pairs], [took / per for _, took in pairs]
    ends = [0, 1.1 * max(*x, *y)]
    hover = hovering(f"{duration(took)}, against {duration(said.duration_s)}" for said, took in pairs)
    traces = [
        line("Exact", ends, ends, GREY, dash="dot", hoverinfo="skip"),
        line("Took", x, y, BLUE, mode="markers", marker={"size": 8, "opacity": 0.6}, **hover),
    ]
    error = median(abs(said.duration_s / took - 1) for said, took in pairs)
    note = f"median error {percent(error)}"
    return Chart(
        title, note, figure(traces, hovermode="closest", xaxis={"title": {"text": f"Predicted, {unit}"}})
    )


def _cost(runs: Sequence[Run]) -> Chart:
    def unsized(run: Run) -> float | None:
        if not saved or run.cost is None or run.saving is None or run.outcome != "succeeded":
            return None
        return run.cost + run.saving

    saved = any(run.saving for run in runs)
    traces = [
        _over_time(runs, "Cost", lambda run: run.cost, BLUE, worded=dollars),
        _over_time(
            runs,
            "As requested (estimate)",
            unsized,
            GREY,
            worded=dollars,
            dash="dot",
            mode="lines",
            connectgaps=True,
        ),
    ]
    drawn = _time_figure(runs, traces, yaxis={"tickprefix": "$"})
    return Chart("Cost per run", "", drawn, "No run's cost is known.")


def skyline(profile: RunProfile, run: Run) -> Figure | None:
    """Executors held, and how many the tasks kept busy. A stage's work is spread evenly over its span."""
    end = profile.duration_s or 0
    slots = max(1, slots_of(run.size, run.request) // max(1, run.size.executors))
    held = [(each.added_s, each.removed_s or end, 1.0) for each in profile.executors]
    if not end or not held:
        return None
    first, busy = min(held)[0], []
    for stage in profile.stages:
        start, stop = max(stage.submitted_s, first), stage.completed_s or end
        if stop > start:
            work_s = sum(ms * tasks for ms, tasks in stage.task_ms) / 1000
            busy.append((start, stop, work_s / slots / (stop - start)))
    unit, per = _unit([end], _SECONDS)
    traces = [
        area("Held", *_steps(held, end, per), BLUE, shape="hv"),
        area("Busy with tasks", *_steps(busy, end, per), GREEN, shape="hv"),
    ]
    return figure(traces, xaxis={"title": {"text": f"{unit.capitalize()} since the start"}})


def _steps(spans: list[tuple[float, float, float]], end: float, per: int) -> tuple[list[float], list[float]]:
    """The sum of the (start, stop, height) spans over time. Many steps are averaged into a few."""
    changes: dict[float, float] = defaultdict(float, {0: 0, end: 0})
    for start, stop, height in spans:
        changes[min(start, end)] += height
        changes[min(stop, end)] -= height
    times = sorted(changes)
    levels = list(accumulate(changes[at] for at in times[:-1]))
    if len(times) > _SKYLINE_STEPS:
        grid = np.linspace(0, end, _SKYLINE_STEPS)
        areas = np.interp(grid, times, [0, *np.cumsum(np.diff(times) * levels)])
        times, levels = grid.tolist(), (np.diff(areas) / np.diff(grid)).tolist()
    return [round(at / per, 3) for at in times], [round(level, 2) for level in (*levels, levels[-1])]
