import shlex

import click
from msgspec.structs import asdict, replace

from rightsizer import clock
from rightsizer.aws.store.jobs import StoredRun, fleet, history_of, run_record, runs_of, summary_record
from rightsizer.config.mistakes import did_you_mean
from rightsizer.config.model import Config
from rightsizer.errors import BadInput
from rightsizer.execution.explain import explain
from rightsizer.execution.findings import findings_for, new_findings
from rightsizer.findings.records import Findings
from rightsizer_tools.cli.target_options import target_options
from rightsizer_tools.finding_text import print_finding
from rightsizer_tools.target import Target
from rightsizer_tools.terminal import json_option, print_json, printable

_LONGEST_NAME = 1000
"""In bytes. DynamoDB refuses a longer key."""


@click.command()
@click.argument("job")
@click.option("--run", "run_id", metavar="ID", help="EMR's id of the run. By default, the newest.")
@target_options
@json_option
def command(job: str, run_id: str | None, target: Target, as_json: bool) -> None:
    """Say whether JOB's run was healthy, or else whether its sizing, the job or the cluster is to blame."""
    with target.connected() as config:
        stored = _run(job, run_id, config)
        explanation = explain(stored, clock.now())
        if target.demo or target.local:
            flag = "--demo" if target.demo else "--local"
            explanation = replace(explanation, undo=shlex.join(["rightsizer", "pause", job, flag]))
        findings, new = findings_for(stored, config.policy_for(job)) or Findings(), new_findings(job)
    if as_json:
        found = [asdict(each) | {"new": each.key in new} for each in findings.found]
        print_json(asdict(explanation) | {"findings": found, "unchecked": findings.unchecked})
        return
    click.echo(printable(explanation.as_text()))  # unwrapped, so that the command in it can be copied
    if findings.found or findings.unchecked:
        click.echo("\nFindings, of waste in this run:")
    for finding in findings.found:
        print_finding(finding, new=finding.key in new)
    for line in findings.not_checked():
        click.echo(line)


def _run(job: str, run_id: str | None, config: Config) -> StoredRun:
    summary = summary_record(job).read() if len(job.encode()) < _LONGEST_NAME else None
    if not summary:
        if job in config.jobs:
            raise BadInput(f"{job} has no recorded run yet. A run is recorded a minute or two after it ends.")
        known = {*config.jobs, *(each.job for each in fleet())}
        raise BadInput(f"There is no job {job}; {did_you_mean(job, sorted(known))}")
    if run_id is None:
        return summary.latest
    # Spark's name for the application is what its logs and pods show.
    for name in (run_id.strip(), run_id.strip().removeprefix("spark-")):
        if len(name.encode()) < _LONGEST_NAME and (stored := run_record(job, name).read()):
            return stored
        if run := next((run for run in history_of(job) if run.id == name), None):  # it outlives the record
            return StoredRun(job=job, run=run)
    newest = ", ".join(stored.run.id for stored in reversed(runs_of(job, 3)))
    raise BadInput(f"{job} has no recorded run {run_id}. Its newest are {newest}.")
