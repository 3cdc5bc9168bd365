"""The time of one decision, against the time to read the logs that its history came from."""

import tempfile
import time
import zipfile
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from benchmarks.sizing.loop import properties_of
from benchmarks.sizing.recordings import FIRST_DAY
from rightsizer.eventlog.profile import RunProfile
from rightsizer.sizing.decide import decide
from rightsizer.sizing.evidence.history import remember
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, Run, RunContext
from rightsizer.sizing.summary import summarise
from rightsizer.spark.size import Request, size_of
from rightsizer_tools.logs import load_profiles

LOG = "eventlogs/sync-spark-log-parser/emr.zip"
AGES = (90, 365, 3650)


def best_time(work: Callable[[], object], rounds: int) -> float:
    def once() -> float:
        began = time.process_time()
        work()
        return time.process_time() - began

    return min(once() for _ in range(rounds))


def print_speed(public: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Unpacked, which is the quickest to read and so the hardest to beat.
        with zipfile.ZipFile(public / LOG) as archive:
            log = archive.extract(max(archive.infolist(), key=lambda entry: entry.file_size), folder)
        (profile,) = load_profiles([log])
        read_s = best_time(lambda: load_profiles([log]), 5)
    request = Request(properties=properties_of(size_of(Request(properties=profile.properties))))
    profile = replace(profile, properties=request.properties, asked=None)
    summarise_s = best_time(lambda: summarise(profile, Policy(), [], request=request), 5)
    print(
        f"\nA log of {len(profile.stages)} stages: {read_s * 1e3:.0f} ms to read, "
        f"{summarise_s * 1e3:.0f} ms to summarise"
    )
    print("runs so far  kept  decision  of reading 90 logs")
    for age, history in _histories(profile, request).items():
        context = RunContext(logical_date=FIRST_DAY + timedelta(days=age))

        stored = msgspec.json.encode(history)

        def decision(stored: bytes = stored, context: RunContext = context) -> Decision:
            runs = msgspec.json.decode(stored, type=list[Run])
            return decide(request, runs, Policy(), context, context.logical_date)

        decide_s = best_time(decision, 20)
        print(f"{age:11} {len(history):5} {decide_s * 1e3:6.1f} ms {decide_s / (90 * read_s):19.3%}")


def _histories(profile: RunProfile, request: Request) -> dict[int, list[Run]]:
    """One real run, repeated daily with a little noise in its duration."""
    first = summarise(profile, Policy(), [], request=request)
    random = np.random.default_rng(0)
    history: list[Run] = []
    histories = {}
    for day in range(max(AGES)):
        date = FIRST_DAY + timedelta(days=day)
        duration_s = (first.duration_s or 0) * random.lognormal(0, 0.05)
        run = replace(
            first,
            id=str(day),
            started_at=date,
            context=RunContext(logical_date=date),
            duration_s=duration_s,
        )
        history = remember(history, run)
        if day + 1 in AGES:
            histories[day + 1] = history
    return histories
