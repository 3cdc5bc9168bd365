"""The same source is read, or the same shuffle computed, again and again with no cache."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from rightsizer.eventlog.profile import Stage
from rightsizer.findings.run import PricedRun, read_bytes, written_bytes
from rightsizer.findings.waste import SlowStage, shortened
from rightsizer.findings.wording import size

_SAME = 0.02
_CACHE_BYTES_PER_MS, _CACHE_ROWS_PER_MS = 100_000, 10_000
"""How fast a cache is read. Filling it takes three times as long."""
_SHARED = 0.8
"""The share of the shortest stage that is repeated work, when the stages' outputs differ."""
_MOST_COMPARED = 50
_PERSIST = "Persist what these stages share before its first use, or compute the results in one pass."


def missing_data(run: PricedRun) -> str | None:
    if not any(stage.input_bytes is not None for stage in run.stages):
        return "tasks' metrics"
    # Spark counts a read from the cache as input, so sizes alone tell only where nothing was cached.
    return "stages' sources" if run.profile.tuning is None and run.profile.peak_cached_bytes != 0 else None


def find(run: PricedRun) -> Iterator[SlowStage]:
    if run.profile.streaming:
        return
    yield from _schema_passes(run)
    roots: dict[int, list[Stage]] = {}
    for alike in _alike(run):
        first = alike[0]
        # A repeated shuffle belongs with the repeated scan that feeds it.
        fed_by = [roots[parent] for parent in first.parents if parent in roots]
        root = fed_by[0] if fed_by and alike[1].parents != first.parents else alike
        roots[first.id] = root
        shared_ms = min(each.work_ms for each in alike)
        if not all(_close(written_bytes(each), written_bytes(first)) for each in alike):
            shared_ms *= _SHARED
        cache_ms = read_bytes(first) / _CACHE_BYTES_PER_MS + (first.read_rows or 0) / _CACHE_ROWS_PER_MS
        saved_ms = shared_ms - cache_ms * (1 + 3 / (len(alike) - 1))
        for stage in alike[1:] if saved_ms > 0 else ():
            yield SlowStage(root[0], _evidence(root), _PERSIST, stage, shortened(stage, saved_ms))


def _schema_passes(run: PricedRun) -> Iterator[SlowStage]:
    """Spark infers the schema of CSV or JSON by reading it all, before the real scan."""
    for index, stage in enumerate(run.stages):
        if _infers_schema(stage):
            later = run.stages[index + 1 : index + _MOST_COMPARED]
            scan = next((each for each in later if _close(each.input_bytes or 0, read_bytes(stage))), None)
            if scan:
                evidence = f"{size(read_bytes(stage))} was read for its schema, and again in stage {scan.id}."
                yield SlowStage(stage, evidence, "Give the reader a schema.", stage, [(0.0, 1)])


def _infers_schema(stage: Stage) -> bool:
    reads_only = bool(stage.input_bytes) and not (written_bytes(stage) or stage.parents)
    return reads_only and stage.name.startswith(("csv at", "json at", "load at"))


def _alike(run: PricedRun) -> list[list[Stage]]:
    """Sets of stages that read the same amount from the same source, or from stages that are alike."""
    by_origin: dict[Hashable, list[list[Stage]]] = defaultdict(list)
    first_like: dict[int, int] = {}
    for stage in run.stages:
        source = stage.source if run.profile.tuning is not None else stage.input_bytes or None
        read_rdd = source is not None and not stage.operators and run.profile.tuning is not None
        if stage.attempt or stage.persisted or not (read_bytes(stage) or stage.read_rows or read_rdd):
            continue
        if _infers_schema(stage) or (source is None and (stage.input_bytes or not stage.parents)):
            continue
        sets = by_origin[source, tuple(sorted(first_like.get(each, each) for each in stage.parents))]
        alike = next((each for each in sets[-_MOST_COMPARED:] if _repeats(run, stage, each)), None)
        if alike is None:
            sets.append([stage])
        else:
            alike.append(stage)
            first_like[stage.id] = alike[0].id
    return sorted(
        (each for sets in by_origin.values() for each in sets if each[1:]), key=lambda each: each[0].id
    )


def _repeats(run: PricedRun, stage: Stage, alike: list[Stage]) -> bool:
    first = alike[0]
    if stage.parents and run.action_of(stage) == run.action_of(alike[-1]):
        # A shuffle that one query reads twice is already its cache.
        return False
    if read_bytes(stage) or read_bytes(first):
        return _close(read_bytes(stage), read_bytes(first))
    return (stage.read_rows, stage.planned_tasks) == (first.read_rows, first.planned_tasks)


def _close(one: int, other: int) -> bool:
    return abs(one - other) <= _SAME * max(one, other)


def _evidence(alike: list[Stage]) -> str:
    first = alike[0]
    rows = f"{first.read_rows:,} rows" if first.read_rows else "RDD"
    data = size(read_bytes(first)) if read_bytes(first) else rows
    again = ", ".join(str(stage.id) for stage in alike[1:5]) + (", …" if len(alike) > 5 else "")
    origin = " of a shuffle" if first.parents else ""
    return f"The same {data}{origin} was read {len(alike):,} times: again in stage {again}."
