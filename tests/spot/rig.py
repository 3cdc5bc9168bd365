"""The scripted Spark job on a cluster with Spot nodes. It does what the plugin's contract says."""

import json
from base64 import urlsafe_b64decode
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

from msgspec.structs import replace

from rightsizer.eventlog.profile import NetReport
from rightsizer.spark.job_request import properties_of
from tests.scripted import spark

POD_START_S = 120
_on_demand = spark.play


@dataclass(frozen=True)
class Night(spark.Night):
    pool: str = "calm"
    """Or `full`, `lost` halfway through, or `fatal`: lost, and the job fails."""
    repeats: str = ""
    """How the log shows work that a loss repeated: as more `tasks`, an `attempt`, or a `parent` stage."""


def placement(encoded):
    return json.loads(urlsafe_b64decode(encoded + "=="))


def play(request, night):
    played = _on_demand(request, night)
    played.properties, given, log = properties_of(request), played.given, played.profile
    count = int(given.get("spotPercent", 0)) * len(log.executors) // 100
    if not count:
        return played
    moved, others = [replace(each, spot=True) for each in log.executors[:count]], log.executors[count:]
    if night.pool == "calm":
        played.profile = replace(log, executors=moved + others)
        return played
    at, cause = (
        (int(given["pendingSeconds"]), "pending") if night.pool == "full" else (log.duration_s / 2, "losses")
    )
    lost = [replace(each, removed_s=at, loss="executor_lost") for each in moved] if cause == "losses" else []
    later = [replace(each, id=f"new-{each.id}", spot=False, added_s=at + POD_START_S) for each in moved]
    delay_s = at + POD_START_S - spark.PODS_S
    played.profile = replace(
        log,
        duration_s=log.duration_s + delay_s,
        executors=lost + later + others,
        stages=[replace(each, completed_s=each.completed_s + delay_s) for each in log.stages],
        trouble=["executor_lost"] if lost else [],
        reports=[*log.reports, NetReport(time_s=at, what="left_spot", detail=f"cause={cause}")],
    )
    if night.repeats:
        [stage], [(ms, tasks)] = played.profile.stages, log.stages[0].task_ms
        failed = replace(stage, status="failed", completed_s=at, task_ms=[])
        retry = replace(stage, attempt=1, submitted_s=at + 1)
        stages = {
            "tasks": [replace(stage, tasks=2 * tasks, task_ms=[(ms, 2 * tasks)])],
            "attempt": [replace(stage, completed_s=at), retry],
            "parent": [failed, replace(stage, id=1, submitted_s=at, completed_s=at + 1), retry],
        }
        played.profile = replace(
            played.profile, stages=stages[night.repeats], duration_s=2 * log.duration_s + POD_START_S
        )
    if night.pool == "fatal":
        played.profile = replace(played.profile, outcome="failed", failure="executor_lost")
    return played


@contextmanager
def world(**policy):
    with (
        patch.object(spark, "play", play),
        spark.world(**{"min_runs": 2, "control_runs": False} | policy) as made,
    ):
        made.night_of = made.night
        made.night = lambda day, night=None, job="orders", **order: made.night_of(
            day, night or Night(), job, **order
        )
        yield made
