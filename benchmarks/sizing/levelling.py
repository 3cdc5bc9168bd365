"""Takes the machine's load out of recordings, and with it any real effect of the heap on time."""

from typing import TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from rightsizer.eventlog.profile import RunProfile

Timed = TypeVar("Timed", bound=Struct)


def levelled(profile: RunProfile, duration_s: float) -> RunProfile:
    """The run at the speed that gives this duration. Memory readings and GC's share stay as they were."""
    factor = duration_s / (profile.duration_s or duration_s)
    stages = [
        replace(_scaled(stage, factor), task_ms=[(ms * factor, count) for ms, count in stage.task_ms])
        for stage in profile.stages
    ]
    return replace(
        _scaled(profile, factor),
        stages=stages,
        jobs=[_scaled(job, factor) for job in profile.jobs],
        executors=[_scaled(executor, factor) for executor in profile.executors],
    )


def _scaled(record: Timed, factor: float) -> Timed:
    times = {
        name: type(value)(value * factor)
        for name, value in asdict(record).items()
        if name.endswith(("_s", "_time_ms")) and value
    }
    return replace(record, **times)
