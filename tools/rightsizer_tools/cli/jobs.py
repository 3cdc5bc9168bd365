from typing import Any

import click
import msgspec

from rightsizer.config.model import Config
from rightsizer.sizing.size import describe
from rightsizer.store.jobs import JobSummary, Totals, fleet
from rightsizer_tools.cli.run_table import dollars, result_of, run_document
from rightsizer_tools.cli.target import Target, target_options
from rightsizer_tools.cli.terminal import json_option, out, print_json, print_table


@click.command()
@target_options
@json_option
def command(target: Target, as_json: bool) -> None:
    """List configured and observed jobs, with their latest size, cost and estimated saving."""
    with target.connected() as config:
        summaries = {summary.job: summary for summary in fleet()}
    names = sorted({*config.jobs, *summaries})
    if as_json:
        print_json([_document(name, summaries.get(name), config) for name in names])
        return
    rows = []
    for name in names:
        row: tuple[object, ...] = (0, "-", "-", "-", "-")
        if summary := summaries.get(name):
            totals, latest = summary.totals, summary.latest
            row = (
                totals.runs,
                describe(latest.run.size),
                result_of(latest),
                dollars(totals.cost),
                dollars(totals.saving),
            )
        rows.append((name, _mode(name, summaries.get(name), config), *row))
    print_table(("Job", "Mode", "Runs", "Latest size", "Latest result", "Cost", "Saved"), rows)
    out.print("Savings are estimates against each job's own request, net of failed attempts.")


def _mode(name: str, summary: JobSummary | None, config: Config) -> str:
    return config.policy_for(name, observed=summary is not None and summary.latest.observed).mode


def _document(name: str, summary: JobSummary | None, config: Config) -> dict[str, Any]:
    return {
        "job": name,
        "mode": _mode(name, summary, config),
        "schedule": config.job(name).schedule,
        **msgspec.to_builtins(summary.totals if summary else Totals()),
        "latest": summary and run_document(summary.latest),
        "advice": summary and summary.advice,
    }
