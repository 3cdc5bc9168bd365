"""Replays recorded logs instead of running Spark, for tests and machines without Java. Nothing is run."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import zstandard

from rightsizer.aws.emr.runs import JobRun
from rightsizer.errors import BadInput
from rightsizer.spark.job_request import properties_of
from rightsizer.spark.properties import sizing_properties
from rightsizer.spark.size import Request, size_of
from rightsizer_tools.local.emr import Result


@dataclass(frozen=True)
class Replay:
    """Plays the recording with the largest heap that doesn't exceed the run's. Other sizes have no effect."""

    folder: Path
    """Holds one job's logs, as `<heap>m.zstd`."""

    def __post_init__(self) -> None:
        if not self._heaps():
            raise BadInput(f"{self.folder} has no log named after its heap, such as 4096m.zstd.")

    def _heaps(self) -> list[int]:
        names = (re.fullmatch(r"(\d+)m\.zstd", path.name) for path in self.folder.iterdir())
        return sorted(int(name[1]) for name in names if name)

    def __call__(self, run: JobRun) -> Result:
        heap = size_of(Request(properties=properties_of(run))).heap_mib
        recorded = self._heaps()
        return replay(
            self.folder / f"{max((each for each in recorded if each <= heap), default=recorded[0])}m.zstd",
            run,
        )


def replay(log: Path, run: JobRun) -> Result:
    """The recording, relabelled as this run at its requested size."""
    with zstandard.open(log, "rt", encoding="utf-8") as lines:
        events: list[dict[str, Any]] = [json.loads(line) for line in lines]
    by_kind = {event["Event"].removeprefix("SparkListener"): event for event in events}
    by_kind["ApplicationStart"]["App ID"] = f"spark-{run['id']}"
    properties = by_kind["EnvironmentUpdate"]["Spark Properties"]
    for key in [*sizing_properties(properties), "spark.master"]:
        del properties[key]
    properties |= {key: value for key, value in properties_of(run).items() if key.startswith("spark.")}
    events = [event for event in events if event["Event"] != "SparkListenerResourceProfileAdded"]
    cores = size_of(Request(properties=properties)).cores
    for event in events:
        if "Executor Info" in event:
            event["Executor Info"]["Total Cores"] = cores
    return Result(
        succeeded=by_kind["JobEnd"]["Job Result"]["Result"] == "JobSucceeded",
        duration_s=(by_kind["ApplicationEnd"]["Timestamp"] - by_kind["ApplicationStart"]["Timestamp"]) / 1000,
        logs={
            f"spark-{run['id']}": "".join(
                json.dumps(event, separators=(",", ":")) + "\n" for event in events
            ).encode()
        },
    )
