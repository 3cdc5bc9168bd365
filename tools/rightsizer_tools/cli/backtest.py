"""`rightsizer backtest`: how the predictions and the advice would have done on a history."""

from typing import Any

import click

from rightsizer.sizing.backtest import Backtest, backtest, summed
from rightsizer.sizing.from_logs import histories
from rightsizer.spark.size import describe
from rightsizer_tools.cli.sizing_options import logs_argument, policy_from, policy_options
from rightsizer_tools.logs import load_profiles
from rightsizer_tools.terminal import json_option, out, print_json, print_table
from rightsizer_tools.wording import NONE, dollars, duration, percent, predicted


@click.command()
@logs_argument
@policy_options
@json_option
def command(logs: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Walk through each job's runs using only the past, and report prediction error and estimated saving."""
    policy = policy_from(options)
    jobs = histories(load_profiles(logs), policy)
    results = [backtest(job, runs, policy) for job, runs in sorted(jobs.items())]
    if as_json:
        print_json(results)
        return
    if len(results) == 1:
        show_steps(results[0])
    total = summed("(all)", [step for result in results for step in result.steps])
    rows = [*results, total] if len(results) > 1 else results
    print_table(
        ("Job", "Runs", "Predicted", "Median error", "In interval", "Cost", "Estimated saving"),
        (
            (
                result.job,
                result.runs,
                result.predicted_runs,
                percent(result.median_error),
                percent(result.within_interval),
                dollars(result.cost),
                f"{dollars(result.estimated_saving)} "
                f"({percent(result.estimated_saving / (result.cost or 1))})",
            )
            for result in rows
        ),
    )
    out.print(
        "Costs are estimates at list prices. Savings are estimates too, of the advice's first step from each "
        f"size that ran. A smaller size is advised after {policy.min_runs} successful runs of the same "
        "request (--min-runs); a request that was edited runs as written."
    )
    if risks := sum(step.at_risk for result in results for step in result.steps):
        out.print(f"{risks} runs peaked above the advised heap, and are charged as failed attempts.")


def show_steps(result: Backtest) -> None:
    rows = []
    for number, step in enumerate(result.steps, 1):
        time = step.prediction
        rows.append(
            (
                number,
                describe(step.size),
                duration(step.duration_s) if step.outcome == "succeeded" else step.outcome,
                predicted(time) if time else NONE,
                "as it ran" if step.advice == step.size else describe(step.advice),
            )
        )
    print_table(("Run", "Size", "Took", "Predicted", "Advice"), rows, title=result.job)
