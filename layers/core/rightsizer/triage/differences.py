"""What was different about a run, in words."""

from collections.abc import Callable, Iterator, Sequence

from rightsizer.sizing.assess import went_wrong
from rightsizer.sizing.records import Run, Usage
from rightsizer.spark.dimensions import DIMENSIONS, Size
from rightsizer.spark.size import code_differs, size_of

_NOTABLE = 1.25
_FIGURES: dict[str, Callable[[Usage], float | None]] = {
    "task time": lambda usage: usage.work_s,
    "shuffle and spill": lambda usage: usage.disk_mib,
    "peak heap": lambda usage: usage.peak_heap_mib,
}


def from_request(run: Run) -> list[str]:
    found = [
        f"{words} (by {'Rightsizer' if run.sized and field not in run.overridden else 'the job itself'})"
        for field, words in _sizes(run.size, run.asked if run.sized else size_of(run.request))
    ]
    if run.decision and run.placed and not run.request.stated.spot_executors:
        found.append(f"{run.decision.spot_share:.0%} of its executors on Spot (by Rightsizer)")
    return (
        [*found, "executors handed back during the run (by Rightsizer)"] if run.released_executor_s else found
    )


def last_good_before(run: Run, history: Sequence[Run]) -> Run | None:
    earlier = (other for other in reversed(history) if other.started_at < run.started_at)
    return next((other for other in earlier if not went_wrong(other)), None)


def from_run(run: Run, good: Run) -> list[str]:
    found = [words for _, words in _sizes(run.size, good.size)]
    if size_of(run.request) != size_of(good.request):
        found.append("an edited request")
    return [*found, *_inputs(run, good), *_figures(run, good)]


def _sizes(size: Size, other: Size) -> Iterator[tuple[str, str]]:
    for field, row in DIMENSIONS.items():
        if (now := getattr(size, field)) != (then := getattr(other, field)):
            yield field, f"{row.words} {row.show(now)} in place of {row.show(then)}"


def _inputs(run: Run, good: Run) -> Iterator[str]:
    """Only digests are kept, so it can say that something changed, and never to what."""
    now, then = run.context.traits, good.context.traits
    if not (now and then):  # as for a run loaded from its log, or recorded by an earlier release
        if code_differs(run.request, good.request):
            yield "other code, settings or arguments"
        return
    changed = [name for name in now | then if now.get(name) != then.get(name)]
    if "code" in changed:
        yield "new code"
    yield from (f"another value of {name}" for name in changed if name.startswith("argument"))
    if any(name not in ("code", "rest") and not name.startswith("argument") for name in changed):
        yield "other settings"
    days, good_days = run.context.date_range_days, good.context.date_range_days
    if days and good_days and days != good_days:
        yield f"a date range of {days:g} days in place of {good_days:g}"


def _figures(run: Run, good: Run) -> Iterator[str]:
    pairs: dict[str, tuple[float | None, float | None]] = {}
    now, then = (each.context.input or (each.usage and each.usage.input) for each in (run, good))
    if now and then and now.source == then.source:
        again = not run.context.input and (run.rescued or "executor_lost" in run.trouble)
        pairs["input, counting what was read again" if again else "input"] = now.amount, then.amount
    if run.usage and good.usage:
        pairs |= {name: (figure(run.usage), figure(good.usage)) for name, figure in _FIGURES.items()}
    for name, (mine, theirs) in pairs.items():
        # A run that stopped early shows less of everything, and a smaller heap a lower peak.
        if mine and theirs and mine > _NOTABLE * theirs:
            yield f"{mine / theirs:.1f} times the {name}"
