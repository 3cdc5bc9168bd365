from collections.abc import Callable

import click
from msgspec.structs import replace
from pydantic import ValidationError

from rightsizer import clock
from rightsizer.aws.store.controls import Controls, controls_for_job, controls_record
from rightsizer.aws.store.jobs import history_of, summary_record
from rightsizer.config.mistakes import mistakes_in
from rightsizer.config.model import Config
from rightsizer.errors import BadInput
from rightsizer.execution.next_run import Coming, next_run
from rightsizer.sizing.policy import Policy, Resources
from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import DIMENSIONS
from rightsizer.spark.size import describe
from rightsizer_tools.cli.control_output import say
from rightsizer_tools.cli.target_options import target_options
from rightsizer_tools.control.names import check_job
from rightsizer_tools.control.risk import why_it_may_fail
from rightsizer_tools.control.sizes import job_sizes, policy_in_force
from rightsizer_tools.target import Target
from rightsizer_tools.terminal import json_option, print_json

_MOST = {"executors": 100_000, "cores": 1000}


def _size_options(command: Callable[..., None]) -> Callable[..., None]:
    for row in reversed(DIMENSIONS.values()):
        counted = row.unit == "count"
        command = click.option(
            f"--{row.name.replace('_', '-')}",
            type=click.IntRange(1, _MOST.get(row.field)) if counted else str,
            metavar="SIZE" if row.unit == "MiB" else "N",
            help=Resources.model_fields[row.name].description,
        )(command)
    return command


@click.command()
@click.argument("job")
@_size_options
@click.option("--clear", is_flag=True, help="Drop the earlier pins. Those in the configuration stay.")
@target_options
@json_option
def command(job: str, clear: bool, target: Target, as_json: bool, **values: object) -> None:
    """Hold parts of JOB's size at the given values from its next run, whatever its history and bounds say."""
    pins = {key: str(value) for key, value in values.items() if value is not None}
    if not (pins or clear):
        raise click.UsageError("Give a value to pin, such as --heap 8g, or --clear.")
    try:
        Resources.model_validate(pins)
    except ValidationError as error:
        raise BadInput("; ".join(mistakes_in(error, Resources))) from None
    with target.connected() as config:
        check_job(job, config)

        def edit(stored: Controls | None) -> Controls:
            controls = stored or Controls(scope="job", name=job)
            controls = replace(controls, pins=pins if clear else controls.pins | pins)
            _check_fit(controls.over(config.policy_for(job)))
            return controls

        controls_record("job", job).revise(edit)
        controls, mode = controls_for_job(job), policy_in_force(job, config).mode
        sizes, summary = job_sizes([job], config, clock.now()), summary_record(job).read()
        coming = next_run(job, summary.latest.run, clock.now()) if summary else None
        risk = _risk(job, summary.latest.run, config) if summary and controls.pins else None
    if as_json:
        state = {"mode": mode, "paused": controls.paused, "may_fail": bool(risk)}
        print_json({"job": job, "pins": controls.pins} | state)
        return
    say(f"{job}: {', '.join(controls.described()) or 'no overrides'}.")
    if controls.pins and (controls.paused or mode != "apply"):
        why = "is paused" if controls.paused else f"is in {mode} mode"
        say(f"It {why}, so it runs as written. Pins hold only in apply mode, while it isn't paused.")
    elif controls.pins and sizes:
        say(f"It asks for {describe(sizes[0].requested)}, and gets {describe((coming or sizes[0]).size)}.")
    if risk:
        say(f"Warning: the job may fail, since {risk}. Pin more memory, or drop the pins with --clear.")


def _risk(job: str, last: Run, config: Config) -> str | None:
    policy, now = policy_in_force(job, config), clock.now()
    advice = Coming.read(job, config, policy, now).outlook(history_of(job), now, last).advice
    return why_it_may_fail(advice, last, policy) if advice else None


def _check_fit(policy: Policy) -> None:
    """Pins beat every other limit, so nothing later would stop a pod that fits on no node."""
    pins, pod = policy.pins, policy.largest_pod
    pods = ((pins.heap, pins.overhead), (pins.driver_heap, pins.driver_overhead))
    memory = max(sum(filter(None, parts)) for parts in pods)
    if (pod.memory and memory > pod.memory) or (
        pod.cores and max(pins.cores or 0, pins.cpu or 0) > pod.cores
    ):
        raise BadInput(
            "These pins make a pod larger than the job's largest_pod. Pin less, or raise that limit."
        )
