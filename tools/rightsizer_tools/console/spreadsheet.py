"""The figures as CSV."""

from collections.abc import Iterable, Sequence

from msgspec.structs import astuple

from rightsizer.aws.store.jobs import StoredRun
from rightsizer.spark.dimensions import Size
from rightsizer.spark.properties import UNBOUNDED
from rightsizer_tools.console.fleet import FleetJob
from rightsizer_tools.csv_text import as_csv
from rightsizer_tools.run_text import reasons_of

_SIZE = Size.__struct_fields__


def jobs_csv(jobs: Iterable[FleetJob]) -> bytes:
    header = ["job", "mode", "runs", "failures", "cost", "net_saving", "shadow_saving", "attention", "advice"]
    rows = (
        [
            job.name,
            job.mode,
            job.totals.runs,
            job.totals.failures,
            job.totals.cost or None,  # no run is free, so none has a known cost
            job.totals.saving,
            job.totals.shadow_saving,
            " ".join(job.concerns),
            job.advice and job.advice.action,
            *_size(job.latest.run.size if job.latest else None),
            *_size(job.next_size),
            *_size(job.advice.size if job.advice else None),
            job.team,
        ]
        for job in jobs
    )
    return as_csv(
        [*header, *(f"{when}_{field}" for when in ("last", "next", "advised") for field in _SIZE), "team"],
        rows,
    )


def runs_csv(runs: Iterable[StoredRun]) -> bytes:
    header = ["job", "run", "started_at", "outcome", "failure", *_SIZE, "input_bytes", "peak_heap_mib"]
    header += ["duration_s", "predicted_s", "cost", "net_saving", "shadow_saving", "reasons"]
    return as_csv(header, map(_run_row, runs))


def _run_row(stored: StoredRun) -> list[object]:
    run, usage = stored.run, stored.run.usage
    return [
        stored.job,
        run.id,
        run.started_at.isoformat(timespec="seconds"),
        run.outcome,
        run.failure,
        *_size(run.size),
        round(usage.input.amount) if usage and usage.input and usage.input.source == "log" else None,
        usage and usage.peak_heap_mib,
        run.duration_s,
        run.decision and run.decision.prediction and run.decision.prediction.duration_s,
        run.cost,
        run.saving,
        run.shadow_saving,
        " ".join(reasons_of(stored)),
    ]


def _size(size: Size | None) -> Sequence[object]:
    """Blank where it is unknown or has no bound."""
    return [None if each == UNBOUNDED else each for each in astuple(size)] if size else [None] * len(_SIZE)
