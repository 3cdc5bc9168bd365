"""What a job's recorded runs would have taken on a machine of steady speed."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from rightsizer.eventlog.profile import RunProfile


def fitted_seconds(heaps_mib: Sequence[int], runs: Sequence[RunProfile]) -> list[float]:
    """Regresses log duration on the heap, on whether data overflowed it, and on the machine's speed.

    The wait for the executor, which comes before any data is read, stands for that speed.
    A run that lost its executor or failed keeps its own time.
    """
    waits = [run.executors[0].added_s for run in runs]
    design = np.column_stack(
        [
            np.ones(len(runs)),
            np.log(heaps_mib),
            [bool(run.disk_spill_bytes or run.cache_evicted) for run in runs],
            np.log(waits) - np.log(median(waits)),
        ]
    )
    seconds = np.array([run.duration_s for run in runs])
    clean = np.array([not run.trouble for run in runs])
    weights = np.linalg.lstsq(design[clean], np.log(seconds[clean]))[0]
    return [*map(float, np.where(clean, np.exp(design[:, :-1] @ weights[:-1]), seconds))]
