"""Predicts the duration on the next smaller executor count from the runs on larger ones."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from statistics import mean, median

from msgspec.structs import replace

from benchmarks.sizing.loop import properties_of
from benchmarks.sizing.recordings import FIRST_DAY, recorded_size, recordings
from rightsizer.eventlog.profile import RunProfile
from rightsizer.sizing.evidence.input_size import growth_to
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.models.prediction import predict
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Prediction, Run, RunContext
from rightsizer.sizing.summary import summarise
from rightsizer_tools.logs import load_profiles

FUNNEL = Path(__file__).parents[2] / "tests/data/recorded/executors/funnel"
Sweep = list[RunProfile]


@dataclass(frozen=True)
class Trial:
    prediction: Prediction
    true_s: float
    line_s: float
    """The baseline: a straight line in 1 / executors through the two nearest runs."""
    proportional_s: float
    """Another: the nearest run's duration, times the ratio of executors."""
    caches: bool


def trials(sweep: Sweep) -> Iterator[Trial]:
    runs: list[Run] = []
    ordered = sorted(sweep, key=lambda profile: -profile.executors_peak)
    for day, profile in enumerate(ordered):
        date = FIRST_DAY + timedelta(days=day)
        context = RunContext(logical_date=date)
        run = summarise(replace(profile, app_id=str(day), started_at=date), Policy(), runs, context=context)
        larger = [earlier for earlier in runs if earlier.size.executors > run.size.executors]
        if larger and run.duration_s and (nearest := larger[-1]).duration_s:
            # A table states each run's input. A log's count would give away the run's cache hits.
            given = None if profile.stages else run.metrics.input
            prediction = predict(
                DurationModel(larger, nearest.request, larger[0].size), larger, run.size, given
            )
            yield Trial(
                prediction,
                run.duration_s,
                _straight_line(larger, run) or prediction.duration_s,
                _seconds_for(run, nearest) * nearest.size.executors / run.size.executors,
                bool(profile.stages) and profile.peak_cached_bytes != 0,
            )
        runs.append(run)


def _straight_line(larger: Sequence[Run], run: Run) -> float | None:
    """None with only one count to go by, where the product's own figure stands in."""
    near = larger[-1]
    if not (far := next((it for it in larger[::-1] if it.size.executors > near.size.executors), None)):
        return None
    far_x, near_x, x = (1 / each.size.executors for each in (far, near, run))
    near_s, far_s = _seconds_for(run, near), _seconds_for(run, far)
    return near_s + max(0, near_s - far_s) * (x - near_x) / (near_x - far_x)


def _seconds_for(run: Run, other: Run) -> float:
    """The other run's duration, in proportion to the input where a table states it."""
    return (other.duration_s or 0) * (1 if run.metrics.curve else growth_to(run.metrics.input, other))


def recorded_sweeps(jobs: Iterable[str]) -> dict[str, list[Sweep]]:
    return {job: _by_repeat([run.profile for run in recordings(job)]) for job in jobs}


def funnel() -> dict[str, list[Sweep]]:
    return {"funnel": [load_profiles([str(FUNNEL)])]}


def without_memory_metrics(sets: dict[str, list[Sweep]]) -> dict[str, list[Sweep]]:
    def blank(run: RunProfile) -> RunProfile:
        # That nothing was cached shows in any log.
        unknown = {"peak_cached_bytes": None, "cache_evicted": None} if run.peak_cached_bytes else {}
        return replace(run, peak_heap_bytes=None, peak_unified_bytes=None, **unknown)

    return {name: [list(map(blank, sweep)) for sweep in sweeps] for name, sweeps in sets.items()}


def public_sweeps(folder: Path) -> dict[str, list[Sweep]]:
    def rows(path: Path) -> list[dict[str, str]]:
        with path.open() as file:
            return list(csv.DictReader(file, skipinitialspace=True))

    sweeps = {
        f"Bell {path.name.split('.')[0]}": _by_repeat(
            [_bare(row["Nodes"], float(row["Runtime"]) / 1000) for row in rows(path)]
        )
        for path in sorted(folder.glob("bell/*.csv"))
    }
    kmeans = defaultdict(list)
    for row in rows(folder / "amllibrary/P8_kmeans.csv"):
        kmeans[row["dataSize"]].append(
            _bare(row["nContainers"], float(row["applicationCompletionTime"]) / 1000)
        )
    sweeps["aMLLibrary k-means"] = [sweep for profiles in kmeans.values() for sweep in _by_repeat(profiles)]
    ernest = rows(folder / "ernest/rcv1-parsed.csv")
    sweeps["Ernest rcv1"] = [
        [_bare(row["#Cores"], float(row["Time (s)"]), float(row["Input Fraction"])) for row in ernest]
    ]
    return sweeps


def _bare(executors: str, duration_s: float, share_of_input: float = 1) -> RunProfile:
    """All that a table of run times says."""
    return RunProfile(
        complete=True,
        outcome="succeeded",
        duration_s=duration_s,
        executors_peak=int(executors),
        input_rows=int(share_of_input * 1e9),
        properties=properties_of(recorded_size(4096, int(executors))),
    )


def _by_repeat(profiles: Sequence[RunProfile]) -> list[Sweep]:
    """A user has one run at each count, not a median of several."""
    sweeps: dict[int, Sweep] = defaultdict(list)
    seen: Counter[int] = Counter()
    for profile in profiles:
        sweeps[seen[profile.executors_peak]].append(profile)
        seen[profile.executors_peak] += 1
    return list(sweeps.values())


def print_predictions(title: str, sets: dict[str, list[Sweep]]) -> None:
    found = {name: [trial for sweep in sweeps for trial in trials(sweep)] for name, sweeps in sets.items()}
    every = [trial for some in found.values() for trial in some]
    print(f"\n{title:36} trials  error   line  proportion  in interval  top/bottom  most with no cache")
    for name, some in (found | {"all": every}).items():
        errors = [
            median(abs(seconds / trial.true_s - 1) for seconds, trial in zip(column, some, strict=True))
            for column in zip(
                *((t.prediction.duration_s, t.line_s, t.proportional_s) for t in some), strict=True
            )
        ]
        inside = mean(t.prediction.low_s <= t.true_s <= t.prediction.high_s for t in some)
        widths = [(t.prediction.high_s / t.prediction.low_s, t.caches) for t in some]
        widest = max((f"{width:5.2f}" for width, caches in widths if not caches), default="")
        print(
            f"{name:36} {len(some):6} {errors[0]:6.1%} {errors[1]:6.1%} {errors[2]:11.1%} {inside:12.0%}"
            f" {median(width for width, _ in widths):11.2f} {widest:>19}"
        )
