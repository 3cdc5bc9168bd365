"""Jobs' findings from event logs alone."""

from collections import defaultdict
from collections.abc import Iterable

from rightsizer.eventlog.job_key import DEFAULT_NAMES, job_key
from rightsizer.eventlog.profile import RunProfile
from rightsizer.findings.find import findings_of
from rightsizer.findings.ledger import DAY, MOST_RUNS, Ledger, Recurring, recurring, with_run
from rightsizer.findings.records import Findings
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.summary import UNDATED, summarise


class LogFindings:
    def __init__(self, profiles: Iterable[RunProfile], policy: Policy) -> None:
        by_job = defaultdict(list)
        for profile in sorted(profiles, key=lambda profile: profile.started_at or UNDATED):
            job = job_key(profile.app_name or profile.app_id or "unnamed")
            # Runs with a default name may be unrelated, so each is counted as a job of its own. Otherwise
            # a finding would be dropped as fixed when the next few runs lacked it.
            by_job[job, profile.app_id if job.lower() in DEFAULT_NAMES else None].append(profile)
        starts = [each.started_at for runs in by_job.values() for each in runs if each.started_at]
        window = max(starts) - min(starts) if starts else DAY
        self.latest: dict[str, Findings] = {}
        """By job, the findings of its newest run."""
        self.recurring: dict[str, list[Recurring]] = defaultdict(list)
        """By job, the findings of its recent runs, with the most costly first."""
        for (job, _), runs in by_job.items():
            ledger = Ledger()
            for number, profile in enumerate(runs[-MOST_RUNS:]):
                self.latest[job] = findings = findings_of(profile, policy)
                run = summarise(profile, policy, [], id=str(number))
                ledger = with_run(ledger, findings, run.id, run.started_at, run.release, run.cost)
            found = self.recurring[job] + recurring(ledger, window)
            self.recurring[job] = sorted(found, key=lambda each: -(each.cost or 0))
