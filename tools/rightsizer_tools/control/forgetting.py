"""Dropping what was learnt of a job. Its runs stay on record, and `backfill` can learn from them again."""

from msgspec.structs import replace

from rightsizer.aws.store.jobs import (
    History,
    JobSummary,
    Outlook,
    StoredRun,
    Totals,
    history_record,
    run_record,
    summary_record,
)
from rightsizer.aws.store.nets import net_record
from rightsizer.aws.store.probes import Probe, probe_record
from rightsizer.aws.store.table import listed, revise_together
from rightsizer.findings.ledger import Ledger
from rightsizer.safety_net.records import JobNet


def forget(job: str, kept_days: int) -> int:
    """Returns how many runs sizing had remembered. Safe to repeat after a failure."""
    if not summary_record(job).read():
        return 0

    def edit(history: History, summary: JobSummary, probe: Probe | None) -> list[object]:
        # The totals go too, since every run that is loaded again adds to them.
        return [
            History(),
            replace(summary, **Outlook()._asdict(), totals=Totals(), ledger=Ledger()),
            Probe(),
        ]

    on_record = {stored.run.id for stored in listed(StoredRun, f"runs#{job}") if not stored.forgotten}
    history: History = revise_together((history_record(job), summary_record(job), probe_record(job)), edit)[0]
    net_record(job).revise(lambda _: JobNet(job=job))
    # The list can trail the table by a run, and the history can outlive a run's record.
    for run_id in on_record | {run.id for run in history.runs}:
        record = run_record(job, run_id, kept_days)
        if run_id in on_record or record.read():
            record.change(forgotten=True, log_read=False)
    return len(history.runs)
