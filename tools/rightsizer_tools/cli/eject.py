from datetime import timedelta
from itertools import count
from pathlib import Path

import click
import msgspec

from rightsizer import clock
from rightsizer.aws.store.controls import set_controls
from rightsizer.errors import BadInput, WorkFailed
from rightsizer_tools.cli.control_output import print_grown, print_layers, say
from rightsizer_tools.cli.target_options import target_options
from rightsizer_tools.control.names import known_jobs
from rightsizer_tools.control.removal import obstacles, wait_until_quiet
from rightsizer_tools.control.sizes import job_sizes
from rightsizer_tools.target import Target
from rightsizer_tools.terminal import err, json_option, print_json, printable


@click.command()
@click.option("--output", "-o", type=Path, help="A new file. By default, rightsizer-sizes-<n>.json.")
@click.option(
    "--wait",
    "minutes",
    type=click.IntRange(0, 10_080),
    default=120,
    show_default=True,
    help="The most minutes to wait for runs and resizes.",
)
@target_options
@json_option
def command(output: Path | None, minutes: int, target: Target, as_json: bool) -> None:
    """Pause everything, export each job's size, and wait for runs to end and flows to be safe.

    The exit status is 0 once `cdk destroy` causes no outage. Until then it is 1, with what is left to do.
    """
    if output and (output.exists() or not output.parent.is_dir()):
        raise BadInput(f"--output takes a new file in a folder that exists, and {output} is not one.")
    with target.connected_with_sleep() as (config, sleep):
        set_controls("everything", paused=True)
        now = clock.now()
        sizes = job_sizes(known_jobs(config), config, now, proven=True)
        schedules = {
            name: {"schedule": job.schedule, "timezone": job.timezone}
            for name, job in config.jobs.items()
            if job.schedule
        }
        export = {"format_version": 1, "exported_at": now, "jobs": sizes, "schedules": schedules}
        output = output or _unused_name()
        with output.open("xb") as file:
            file.write(msgspec.json.format(msgspec.json.encode(export)) + b"\n")
        err.print(printable(f"Paused everything, and wrote the sizes to {output}."), soft_wrap=True)
        with err.status("Waiting for runs to end and for flows to reach their safe sizes"):
            under_way = wait_until_quiet(config, timedelta(minutes=minutes), sleep)
    to_do = list(obstacles(config, sizes, under_way))
    if as_json:
        print_json(export | {"file": str(output), "under_way": under_way, "to_do": to_do})
    else:
        print_grown([size for size in sizes if size.grown])
        print_layers(under_way.layers)
    if to_do:
        raise WorkFailed("\n  ".join(["The stack is paused, but not yet safe to remove:", *to_do]))
    if not as_json:
        say("The stack is safe to remove with `cdk destroy`. To keep it instead: rightsizer resume --all")


def _unused_name() -> Path:
    """An earlier export is kept: it has the sizes from before the pause."""
    return next(path for n in count(1) if not (path := Path(f"rightsizer-sizes-{n}.json")).exists())
