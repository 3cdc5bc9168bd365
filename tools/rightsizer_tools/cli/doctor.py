from collections import Counter
from collections.abc import Iterator, Sequence

import click

from rightsizer import clock
from rightsizer.config.loading import load_config
from rightsizer.config.mistakes import did_you_mean
from rightsizer.config.model import Config
from rightsizer.errors import BadInput, WorkFailed
from rightsizer_tools.checks.account import account_findings
from rightsizer_tools.checks.finding import CheckResult, some
from rightsizer_tools.checks.smoke import SmokeTest
from rightsizer_tools.checks.stack import stack_findings
from rightsizer_tools.cli.control_output import say
from rightsizer_tools.cli.target_options import target_options
from rightsizer_tools.target import Target
from rightsizer_tools.terminal import err, json_option, print_json


@click.command()
@click.option("--smoke", is_flag=True, help="Also run six tiny jobs, to test what is assumed of AWS.")
@click.option("--cluster", help="For --smoke. By default, the first of virtual_clusters.")
@click.option("--role", help="For --smoke: an ARN. By default, the first of execution_roles.")
@click.option("--release", default="emr-7.13.0-latest", show_default=True, help="For --smoke.")
@target_options
@json_option
def command(
    smoke: bool, cluster: str | None, role: str | None, release: str, target: Target, as_json: bool
) -> None:
    """Check a deployment, and say how to fix what is wrong. The exit status is 1 if a check fails."""
    findings = []
    with target.connected_with_sleep() as (config, sleep):
        checks = [_deployment(target, config)]
        if smoke:
            cluster = _choose(cluster, config.virtual_clusters, "virtual_clusters")
            role = _choose(role, config.execution_roles, "execution_roles")
            checks.append(SmokeTest(cluster, role, release, sleep).findings())
            err.print(
                "The smoke test starts six one-executor jobs, or more with Spot, and takes about 25 minutes."
            )
        for check in checks:
            for finding in check:
                findings.append(finding)
                if not as_json:
                    say(f"{finding.status:<10}{finding.check}: {finding.detail}")
                    if finding.fix:
                        say(f"{'':<10}{finding.fix}")
    if as_json:
        print_json(findings)
    if failed := Counter(finding.status for finding in findings)["failed"]:
        raise WorkFailed(f"{failed} of {len(findings)} checks failed.")


def _deployment(target: Target, config: Config) -> Iterator[CheckResult]:
    if not target.demo and target.config_path.exists():
        written = load_config(target.config_path)
        changed = [key for key, value in written if value != getattr(config, key)]
        if changed and "name" not in changed:
            detail = f"{target.config_path} differs from what is deployed, in {some(changed)}."
            yield CheckResult("configuration", "warning", detail, "Run `cdk deploy`.")
    if target.local or target.demo:
        yield CheckResult(
            "account", "unchecked", "The local stack has no real clusters, roles or subscribers."
        )
    else:
        yield from account_findings(config)
    yield from stack_findings(config, clock.now())


def _choose(given: str | None, listed: Sequence[str], key: str) -> str:
    if not listed:
        raise BadInput(f"The smoke test needs an entry in {key}.")
    if given and given not in listed:
        raise BadInput(f"{given} is not in {key}; {did_you_mean(given, listed)}")
    return given or listed[0]
