"""Why a run failed, where it left no event log."""

from rightsizer.eventlog.files import File
from rightsizer.eventlog.profile import Cause
from rightsizer.eventlog.stderr import read_stderr
from rightsizer.eventlog.wordings import cause_in_text

__all__ = ["cause_in_stderr", "cause_in_text"]


def cause_in_stderr(stderr: File) -> Cause | None:
    """Why the driver failed, for a run that is known to have."""
    driver = read_stderr(stderr)
    return driver.fatal or ("driver_oom" if driver.out_of_memory else "capacity" if driver.starved else None)
