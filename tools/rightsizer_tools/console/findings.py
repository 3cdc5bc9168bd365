"""Findings as the job page and the fleet page list them."""

from typing import NamedTuple

from rightsizer.eventlog.profile import RunProfile
from rightsizer.execution.findings import findings_in
from rightsizer.findings.ledger import Recurring
from rightsizer.findings.records import Finding, Findings
from rightsizer_tools.console.fleet import FleetJob


class FindingRow(NamedTuple):
    finding: Finding
    share: float | None
    """Of the cost of the run that is shown. None if only other runs have this finding."""
    recurring: Recurring | None


class JobFindings(NamedTuple):
    rows: list[FindingRow]
    not_checked: list[str]


def job_findings(job: FleetJob, profile: RunProfile | None) -> JobFindings:
    """The findings of the run that is shown, and then those of the job's other recent runs."""
    shown = (findings_in(profile, job.policy) if profile else None) or Findings()
    rows, others = [], list(job.findings)
    for finding in shown.found:
        # Runs with a default name are counted apart, so a key can occur once for each of them.
        alike = [each for each in others if each.key == finding.key]
        own = [each for each in alike if (each.share, each.evidence) == (finding.share, finding.evidence)]
        if recurring := next(iter(own or alike), None):
            others.remove(recurring)
        rows.append(FindingRow(finding, finding.share, recurring))
    return JobFindings(rows + [FindingRow(each, None, each) for each in others], shown.not_checked())


def fleet_findings(jobs: list[FleetJob]) -> list[tuple[FleetJob, Recurring]]:
    """Every job's findings, with the one that costs most a month first."""
    found = [(job, finding) for job in jobs for finding in job.findings]
    return sorted(found, key=lambda each: -(each[1].monthly_cost or 0))
