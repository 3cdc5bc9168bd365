"""Whether each job's next run has the safety net."""

from datetime import datetime

from rightsizer.aws.store.nets import all_nets, all_platforms
from rightsizer.safety_net.readiness import readiness
from rightsizer.safety_net.records import JobNet, Net
from rightsizer.sizing.policy import Policy


class FleetNets:
    """Two queries serve the whole fleet."""

    def __init__(self, now: datetime) -> None:
        self._now = now
        self._jobs = {net.job: net for net in all_nets()}
        self._platforms = {state.key: state for state in all_platforms()}

    def of(self, job: str, policy: Policy, *, paused: bool) -> Net:
        known = self._jobs.get(job) or JobNet(job=job)
        state = self._platforms.get(known.platform.key) if known.platform else None
        return readiness(known, state, policy, self._now, paused=paused)
