"""A lease on trying an unproven size, so that only one run of a job does so at a time."""

from datetime import datetime, timedelta

from msgspec import Struct

from rightsizer.aws.store.table import Record

# The lease expires, in case the run that holds it is never recorded.
_HELD_AT_MOST = timedelta(days=2)


class Probe(Struct, frozen=True):
    holder: str | None = None
    until: datetime | None = None


def probe_record(job: str) -> Record[Probe]:
    return Record(Probe, f"job#{job}", "probe")


def take_probe(job: str, holder: str, now: datetime) -> bool:
    def edit(probe: Probe | None) -> Probe:
        return probe if probe and probe.until and probe.until > now else Probe(holder, now + _HELD_AT_MOST)

    return probe_record(job).revise(edit).holder == holder


def release_probe(job: str, holder: str) -> None:
    if (probe_record(job).read() or Probe()).holder == holder:
        probe_record(job).revise(lambda probe: probe if probe and probe.holder != holder else Probe())
