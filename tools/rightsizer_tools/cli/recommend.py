"""`rightsizer recommend`: the next run's size, from event logs alone."""

import shlex
import textwrap
from typing import Any

import click
from msgspec import Struct

from rightsizer.sizing.from_logs import histories
from rightsizer.sizing.records import Prediction, SpotAdvice
from rightsizer.spark.dimensions import Size
from rightsizer.spark.properties import spelled
from rightsizer.spark.size import describe
from rightsizer.spot.wording import advice_in_words
from rightsizer_tools.advice import METRICS, advice_from_logs, awaits_runs
from rightsizer_tools.cli.sizing_options import input_option, logs_argument, policy_from, policy_options
from rightsizer_tools.logs import load_profiles
from rightsizer_tools.statement.projection import JobProjection, Projection, projection
from rightsizer_tools.terminal import json_option, out, print_json, print_table, printable
from rightsizer_tools.wording import count, dollars, percent, predicted

_JOBS_RANKED = 20
"""The closing table then fits a screen with the conclusion. `--json` and `report` have every job."""


class Recommendation(Struct, frozen=True, kw_only=True):
    job: str
    action: str
    conf: dict[str, str]
    reasons: list[str]
    runs: int
    last_size: Size
    size: Size
    bound_by: str
    prediction: Prediction | None
    monthly_cost: float | None
    """None where the logs give no rate of runs. So are the savings."""
    monthly_saving: float | None
    monthly_saving_by_lever: dict[str, float] | None
    monthly_runs: float | None
    spot: SpotAdvice | None
    monthly_spot_saving: float | None
    """It is no part of `monthly_saving`."""


@click.command()
@logs_argument
@input_option
@policy_options
@json_option
def command(logs: tuple[str, ...], input_bytes: int | None, as_json: bool, **options: Any) -> None:
    """Advise the next run's size, for each job in the logs, and say what a month would save.

    LOG is a file, a folder or an s3:// URI. Paste the settings, run the job, and pass the new log with
    the old ones: each round takes one step.
    """
    policy = policy_from(options)
    jobs = histories(load_profiles(logs), policy)
    decisions = {job: advice_from_logs(job, runs, policy, input_bytes) for job, runs in jobs.items()}
    fleet = projection(jobs, decisions, policy)
    advice = [_advice(job) for job in fleet.jobs]
    if as_json:
        print_json(advice)
        return
    for each in advice:
        show(each)
    if len(advice) > 1:
        _show_fleet(fleet)
    elif awaits_runs(fleet.jobs[0].advice) and policy.min_runs > 1:
        out.print("To get advice from fewer runs, add --min-runs 1.")


def _advice(job: JobProjection) -> Recommendation:
    return Recommendation(
        job=job.job,
        action=job.advice.action,
        conf=job.advice.conf,
        reasons=job.advice.reasons,
        runs=len(job.runs),
        last_size=job.runs[-1].size,
        size=job.advice.size,
        bound_by=job.advice.bound_by,
        prediction=job.advice.prediction,
        monthly_cost=job.monthly_cost,
        monthly_saving=job.monthly_saving,
        monthly_saving_by_lever=job.monthly_saving_by_lever,
        monthly_runs=job.monthly_runs,
        spot=job.advice.spot,
        monthly_spot_saving=job.monthly_spot_saving,
    )


def _show_fleet(fleet: Projection) -> None:
    if len(fleet.counted) > 1:
        listed, rest = fleet.counted[:_JOBS_RANKED], fleet.counted[_JOBS_RANKED:]
        groups = [(job.job, [job]) for job in listed]
        groups += [(f"({count(len(rest), 'other job')})", rest)] if rest else []
        rows = [_row(name, jobs) for name, jobs in (*groups, ("(all)", fleet.counted))]
        print_table(("Job", "Runs", "Cost", "Saving", "Share"), rows, "A month, by job")
    if fleet.counted:
        levers = [
            (title, "only a deployment can measure it" if saving is None else dollars(saving))
            for title, saving in fleet.levers()
        ]
        print_table(("Lever", "Saving"), levers, "A month, by lever")
    for line in fleet.what_to_bring():
        _bullet(line, "")
    click.echo()
    for line in fleet.conclusion():
        out.print(line)


def _row(name: str, jobs: list[JobProjection]) -> tuple[str, ...]:
    runs, cost = sum(job.monthly_runs or 0 for job in jobs), sum(job.monthly_cost or 0 for job in jobs)
    saving = sum(job.monthly_saving or 0 for job in jobs)
    return name, f"{runs:,.0f}", dollars(cost), dollars(saving), percent(saving / cost)


def _bullet(text: str, indent: str) -> None:
    first, later = f"{indent}- ", f"{indent}  "
    click.echo(textwrap.fill(printable(text), out.width, initial_indent=first, subsequent_indent=later))


def show(advice: Recommendation) -> None:
    out.print(printable(f"{advice.job}: {advice.action} ({count(advice.runs, 'run')})"), style="bold")
    moves = advice.last_size.driver_overhead_mib != advice.size.driver_overhead_mib
    for label, size in (("last", advice.last_size), ("next", advice.size)):
        out.print(f"  {label}  {describe(size)}" + f"+{spelled(size.driver_overhead_mib)}" * moves)
    if time := advice.prediction:
        out.print(f"  time  about {predicted(time)}")
    if advice.monthly_cost is not None:
        cost, saving = dollars(advice.monthly_cost), advice.monthly_saving or 0
        effect = f", and {dollars(abs(saving))} {'less' if saving > 0 else 'more'} on the next size"
        out.print(f"  cost  about {cost} a month{effect if saving else ''}")
    for reason in advice.reasons:
        _bullet(reason, "  ")
    if advice.spot and advice.spot.code != "min_runs":
        _bullet(advice_in_words(advice.spot, switched_on=False, monthly_runs=advice.monthly_runs), "  ")
    if advice.action == "keep" and not METRICS.keys() & advice.conf.keys():
        click.echo()
        return
    # Not through rich, which would wrap a long line and so break the command.
    flags = (f"  --conf {shlex.quote(printable(f'{key}={value}'))}" for key, value in advice.conf.items())
    click.echo("\n" + " \\\n".join(flags) + "\n")
