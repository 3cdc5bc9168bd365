"""`rightsizer predict`: a run's duration on another number of executors."""

import click
from msgspec.structs import replace

from rightsizer.errors import BadInput
from rightsizer.sizing.estimate import Needs
from rightsizer.sizing.evidence.evidence import evidence_for, reliable_runs
from rightsizer.sizing.evidence.input_size import quantity
from rightsizer.sizing.from_logs import histories, next_context
from rightsizer.sizing.models.duration import DurationModel
from rightsizer.sizing.models.prediction import predict
from rightsizer.sizing.policy import Policy
from rightsizer.spark.properties import UNBOUNDED
from rightsizer.spark.size import describe
from rightsizer_tools.cli.sizing_options import input_option, logs_argument
from rightsizer_tools.logs import load_profiles
from rightsizer_tools.terminal import err, json_option, out, print_json, printable
from rightsizer_tools.wording import count, predicted


@click.command()
@logs_argument
@click.option(
    "--executors",
    type=click.IntRange(1, UNBOUNDED),
    required=True,
    metavar="N",
    help="Each like the newest run's.",
)
@input_option
@json_option
def command(logs: tuple[str, ...], executors: int, input_bytes: int | None, as_json: bool) -> None:
    """Predict how long a job takes on N executors, from the logs of its runs."""
    jobs = histories(load_profiles(logs), Policy())
    if len(jobs) > 1:
        names = ", ".join(sorted(jobs)[:5]) + (", ..." if len(jobs) > 5 else "")
        raise BadInput(f"the logs are of {len(jobs)} jobs ({names}). Pass the logs of one.")
    [(job, runs)] = jobs.items()
    # A run that recovered from trouble, or waited for executors, is better than none.
    usable = reliable_runs(runs) or [
        run for run in runs if run.outcome == "succeeded" and run.usage and run.usage.curve
    ]
    if not usable:
        raise BadInput(f"no run of {job} shows its whole duration: the last one {runs[-1].uncertainty}.")
    if usable[-1].uncertainty:
        err.print(printable(f"The prediction is rough: the last run {usable[-1].uncertainty}."))
    evidence = evidence_for(runs[-1].request, runs, Policy(), next_context(runs, input_bytes))
    expected = evidence.context.input or Needs(evidence).expected_input
    read = [run.metrics.input for run in usable]
    if input_bytes is not None and not any(each and each.amount and each.source == "log" for each in read):
        raise BadInput(
            f"--input-bytes can't be used: the logs of {job} show no bytes read to compare it with."
        )
    size = replace(usable[-1].size, executors=executors)
    prediction = predict(
        DurationModel(evidence.reliable, evidence.request, evidence.asked), usable, size, expected
    )
    if as_json:
        print_json(prediction)
        return
    out.print(printable(f"{job} on {describe(size)}"), style="bold")
    out.print(
        f"About {predicted(prediction)}, from {count(len(usable), 'run')}."
        + (f" The input is taken to be {quantity(expected)}." if expected else "")
    )
