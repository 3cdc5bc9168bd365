"""Each job's safety net and next size, for a whole fleet at once."""

from datetime import datetime
from functools import cache, partial

from rightsizer.aws.store.jobs import Outlook
from rightsizer.aws.store.nets import all_nets, all_platforms
from rightsizer.config.model import Config
from rightsizer.execution.next_run import Coming
from rightsizer.execution.spot import cluster_to_watch, conditions_on
from rightsizer.safety_net.records import JobNet, Net
from rightsizer_tools.control.roster import Member


class FleetOutlook:
    """Two queries serve the whole fleet, and one more each cluster, or job whose outlook has changed."""

    def __init__(self, config: Config, now: datetime) -> None:
        self._config, self._now = config, now
        self._jobs = {net.job: net for net in all_nets()}
        self._platforms = {state.key: state for state in all_platforms()}
        self._conditions = cache(partial(conditions_on, now=now))

    def net(self, member: Member) -> Net:
        last = member.summary.latest.run if member.summary else None
        return self._coming(member).net(last, self._now, paused=member.controls.paused)

    def outlook(self, member: Member) -> Outlook:
        return self._coming(member).current(member.summary, self._now) if member.summary else Outlook()

    def _coming(self, member: Member) -> Coming:
        known = self._jobs.get(member.name) or JobNet(job=member.name)
        state = self._platforms.get(known.platform.key) if known.platform else None
        conditions = self._conditions(cluster_to_watch(known, member.policy))
        return Coming(member.policy, self._config.job(member.name).request, known, state, conditions)
