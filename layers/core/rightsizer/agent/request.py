"""Sets a request up so that the plugin in its driver starts the shaping agent."""

from collections.abc import Sequence
from typing import NamedTuple

from rightsizer.agent.loop import BRIEFING, MIGRATION
from rightsizer.config.request_checks import limit_mistakes
from rightsizer.eventlog.profile import RunProfile
from rightsizer.replay.simulation import HEARTBEAT_S
from rightsizer.shaping.history import brief, obstacle_in, usable
from rightsizer.spark.job_request import JobRequest, is_python, properties_of, with_properties
from rightsizer.spark.properties import is_on, spelled
from rightsizer.spark.shaping import AGENT, DRIVER_OVERHEAD, OWN_OVERHEAD, UNSET
from rightsizer.spark.size import Request, pod_mib, size_of

AGENT_MIB = 64
"""Added to the driver's overhead. With the longest briefing the agent holds about half of it."""
BRIEFING_CHARACTERS = 60_000
"""About 6,000 stages. EMR takes 102,400 characters of parameters."""


class Shaping(NamedTuple):
    request: JobRequest
    """The request that was given, if the job can't be shaped."""
    served: bool
    reason: str


def shaped_request(
    request: JobRequest,
    profiles: Sequence[RunProfile],
    agent_uri: str,
    *,
    losses_per_s: float = 0,
    disk_bytes: int | None = None,
    largest_pod_mib: int | None = None,
) -> Shaping:
    """`request` has its size and the plugin already. `profiles` are the job's recent runs, oldest first."""

    def refuse(why: str) -> Shaping:
        return Shaping(request, False, f"Not shaped: {why}.")

    own, history = properties_of(request), usable(profiles)
    sized = Request(properties=own, python=is_python(request))
    size = size_of(sized)
    if off := [key for key in MIGRATION if key in own and not is_on(own, key)]:
        return refuse(f"it switches off {off[0]}, so a drained executor's blocks would not move")
    if not history:
        return refuse("no earlier run that succeeded has left a whole event log")
    if why := obstacle_in(history[-1]):
        return refuse(why)
    if largest_pod_mib and pod_mib(size, sized, "driver") + AGENT_MIB > largest_pod_mib:
        return refuse("its driver has no room for the agent within the largest pod")
    briefing = brief(history, sized, size, losses_per_s=losses_per_s, disk_bytes=disk_bytes)
    if briefing.limits.min_executors >= size.executors:
        return refuse("it has one executor" if size.executors == 1 else "it must keep all its executors")
    while len(briefing.encode()) > BRIEFING_CHARACTERS:
        if len(briefing.history) == 1:
            return refuse("it has too many stages to describe in its parameters")
        briefing = briefing._replace(history=briefing.history[1:])
    settings = {
        AGENT: agent_uri,
        BRIEFING: briefing.encode(),
        DRIVER_OVERHEAD: spelled(size.driver_overhead_mib + AGENT_MIB),
        OWN_OVERHEAD: own.get(DRIVER_OVERHEAD, UNSET),
    }
    if not any(key.startswith("spark.executor.heartbeat") for key in own):
        settings |= _heartbeats(min(size.executors, max(run.executors_peak for run in history)))
    shaped = with_properties(request, settings)
    if mistakes := set(limit_mistakes(shaped)) - set(limit_mistakes(request)):
        return refuse(f"the agent does not fit in {min(mistakes)}")
    runs = "the last run" if len(briefing.history) == 1 else f"the last {len(briefing.history)} runs"
    return Shaping(shaped, True, f"Shaped: it hands back the executors that {runs} had no more use for.")


def _heartbeats(executors: int) -> dict[str, str]:
    """Frequent heartbeats tell the agent when tasks have read their input. The driver gets at most 25 a
    second, unless Spark's default gives more, and an executor still survives ten minutes of missed ones."""
    seconds = min(10, max(HEARTBEAT_S, -(-executors // 25)))
    return {
        "spark.executor.heartbeatInterval": f"{seconds}s",
        "spark.executor.heartbeat.maxFailures": str(600 // seconds),
    }
