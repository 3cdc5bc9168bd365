"""Which of a job's runs are control runs."""

import hmac
from collections.abc import Sequence

from msgspec.structs import replace

from rightsizer.sizing.records import Run, RunContext

BLOCK_RUNS = 25
"""One run in each block is a control run. That forgoes 4% of the saving, and tests a daily job monthly."""


def is_control_run(key: bytes, job: str, runs_before: int) -> bool:
    """A hash places it in its block, so that it follows no weekday and everyone with the key agrees."""
    block, place = divmod(runs_before, BLOCK_RUNS)
    return int.from_bytes(hmac.digest(key, f"{block} {job}".encode(), "sha256")) % BLOCK_RUNS == place


def with_control_turn(context: RunContext, key: str, job: str, history: Sequence[Run]) -> RunContext:
    """Only a job that is being sized has a turn, and a retry or a backfill is none of its runs."""
    regular = [run for run in history if run.context.regular]
    if not (regular and context.regular):
        return context
    count = max(run.context.sized_runs + (run.sized or run.control) for run in regular)
    # Blocks begin after the first sized run, since a control run needs one to be compared with.
    turn = (regular[-1].sized or regular[-1].control) and is_control_run(key.encode(), job, count - 1)
    return replace(context, sized_runs=count, control_turn=turn)
