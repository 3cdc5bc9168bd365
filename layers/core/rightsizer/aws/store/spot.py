"""Each run's Spot losses and waits, by cluster. Every run has its own record, so writes never conflict."""

from datetime import UTC

from rightsizer.aws.store.table import Record, listed
from rightsizer.spot.conditions import SAMPLES, SAMPLES_KEPT, Sample


def sample_record(cluster: str, run_id: str) -> Record[Sample]:
    return Record(
        Sample,
        f"cluster#{cluster}",
        f"spot#{run_id}",
        listed_as=lambda sample: (f"spot#{cluster}", f"{sample.ended_at.astimezone(UTC):%FT%T}"),
        expires=lambda sample: sample.ended_at + SAMPLES_KEPT,
    )


def samples_of(cluster: str) -> list[Sample]:
    """Newest first."""
    return list(listed(Sample, f"spot#{cluster}", newest_first=True, limit=SAMPLES))
