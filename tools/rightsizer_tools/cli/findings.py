"""`rightsizer findings`: why runs are wasteful, what that costs, and what to change."""

from collections import defaultdict
from collections.abc import Iterable

import click
from msgspec.structs import asdict

from rightsizer.errors import WorkFailed
from rightsizer.findings.find import LEAST_SHARE
from rightsizer.findings.ledger import Recurring
from rightsizer.findings.records import Finding, Findings
from rightsizer.sizing.policy import Policy
from rightsizer_tools.finding_text import print_finding
from rightsizer_tools.log_findings import LogFindings
from rightsizer_tools.logs import load_profiles, skipped_option
from rightsizer_tools.terminal import err, json_option, out, print_json, printable
from rightsizer_tools.wording import count, dollars, percent


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1)
@click.option("--demo", is_flag=True, help="Use the simulated fleet that the demo left.")
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help="How many to show. By default 20, or all with --json.",
)
@skipped_option
@json_option
def command(logs: tuple[str, ...], demo: bool, top: int | None, as_json: bool) -> None:
    """Name a run's waste, largest first. Over many logs, rank the jobs' findings by their cost a month."""
    if demo == bool(logs):
        raise click.UsageError("Give logs, or --demo.")
    if demo:
        from rightsizer_tools.target import DEMO_PROFILES  # It imports boto3, which local logs don't need.

        if not DEMO_PROFILES.exists():
            raise WorkFailed("Nothing has run here yet. Start with `rightsizer demo`.")
        logs = (str(DEMO_PROFILES),)
    profiles, top = load_profiles(logs), top or (None if as_json else 20)
    fleet = LogFindings(profiles, Policy())
    ranked = sorted(
        ((job, finding) for job, found in fleet.recurring.items() for finding in found),
        key=lambda each: (-(each[1].monthly_cost or 0), -each[1].share),
    )
    # One log doesn't say how often its job runs, so its findings get no monthly cost.
    shown: list[tuple[str, Finding]] = [*ranked]
    if len(profiles) == 1:
        shown = [(job, finding) for job, findings in fleet.latest.items() for finding in findings.found]
    if as_json:
        print_json([{"job": job, **asdict(finding)} for job, finding in shown[:top]])
    else:
        for job, finding in shown[:top]:
            _print(job, finding)
        if left_out := len(shown) - len(shown[:top]):
            out.print(f"{count(left_out, 'smaller finding')} left out. Raise --top to see more.")
        if shown:
            prices = " Costs are at list prices." if len(profiles) > 1 else ""
            out.print(f"Shares are estimates, from a replay with the waste taken out.{prices}")
        else:
            out.print(f"Nothing was found that would save {percent(LEAST_SHARE)} of a run's cost.")
    for line in _unchecked(fleet.latest):
        (err if as_json else out).print(printable(line))


def _print(job: str, finding: Finding) -> None:
    if isinstance(finding, Recurring):
        heading = f"{job}: {dollars(finding.monthly_cost)} a month, {percent(finding.share)} of its cost, "
        print_finding(finding, heading + f"in {finding.runs} of {count(finding.of_runs, 'run')}", finding.new)
    else:
        print_finding(finding)


def _unchecked(latest: dict[str, Findings]) -> Iterable[str]:
    jobs = defaultdict(list)
    for job, findings in latest.items():
        for line in findings.not_checked():
            jobs[line].append(job)
    for line, names in jobs.items():
        others = f" and {count(len(names) - 3, 'other job')}" if len(names) > 3 else ""
        yield f"{line} ({', '.join(names[:3])}{others})" if len(latest) > 1 else line
