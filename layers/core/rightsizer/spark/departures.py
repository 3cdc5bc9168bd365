"""Whether an executor was lost or let go, from all the reasons that Spark gave for its removal."""

import re
from collections.abc import Sequence
from typing import Literal

from rightsizer.spark.causes import CAUSES, EXIT, Cause
from rightsizer.spark.diagnosis import cause_in_text

Departure = Cause | Literal["drained", "killed", "released", "decommissioned"]

# The first that matches decides.
_WORDINGS: dict[Departure, re.Pattern[str]] = {
    # An executor says this of itself when the cluster, not the driver, told it to go.
    "drained": re.compile(r"executor \S+ is decommissioned|decommission.{0,100}(spot|preempt|drain)"),
    "killed": re.compile(r"killed by (the )?driver"),
    "released": re.compile(
        rf"by rightsizer|scale down|driver (requested|terminated|commanded)|{EXIT}0\b|during shutdown"
        r"|executor (is |was )?idle|cluster (downsizing|termination)|explicit termination request"
        r"|dynamic allocation"
    ),
    "decommissioned": re.compile(r"decommission"),
}
_FOLLOWS_ANY_DEPARTURE = ("executor_lost", "sigkill", "executor_crash")


def departure_in(reason: str) -> Departure:
    cause = cause_in_text(reason) or "executor_lost"
    if cause not in _FOLLOWS_ANY_DEPARTURE:
        return cause
    summary = reason[:2000].lower().partition("container name: ")[0]
    return next((name for name, wording in _WORDINGS.items() if wording.search(summary)), cause)


def cause_of_loss(departures: Sequence[Departure], *, busy: bool, dismissed: bool) -> Cause | None:
    """None if the executor was let go on purpose.

    `busy` means that tasks died with it, and `dismissed` that Rightsizer is known to have sent it away.
    """
    # An executor is removed again when its pod's status arrives, and only that may name what it lacked.
    causes = [cause for departure in departures for cause in CAUSES if cause == departure]
    for cause in causes:
        if CAUSES[cause].fault != "cluster" and cause not in ("sigkill", "gc_stall", "executor_crash"):
            return cause
    if dismissed or not departures:
        return None
    match departures[0]:
        case "released":
            return None
        case "killed":
            # A release takes only idle executors. On Kubernetes, a heartbeat time-out reads the same.
            return "gc_stall" if busy else None
        case "drained":
            return "executor_lost"
        case "decommissioned":
            return "executor_lost" if "executor_lost" in causes else None
    cause = next((cause for cause in causes if cause != "executor_lost"), "executor_lost")
    # An idle JVM doesn't stall in garbage collection: its node went silent.
    return "executor_lost" if cause == "gc_stall" and not busy else cause
