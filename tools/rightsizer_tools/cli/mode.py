from typing import get_args

import click

from rightsizer import clock
from rightsizer.aws.store.controls import controls_for_flow, is_off_by_name, set_controls
from rightsizer.config.model import Config
from rightsizer.sizing.policy import Mode
from rightsizer_tools.checks.finding import some
from rightsizer_tools.cli.control_output import (
    flow_option,
    print_grown,
    print_layers,
    say,
    subject,
    team_option,
)
from rightsizer_tools.cli.target_options import target_options
from rightsizer_tools.control.layers import layer_sizes
from rightsizer_tools.control.roster import Member, member_of
from rightsizer_tools.control.sizes import job_sizes
from rightsizer_tools.target import Target
from rightsizer_tools.terminal import json_option, print_json
from rightsizer_tools.wording import count


@click.command()
@click.argument("names", metavar="[NAME]", nargs=-1)
@click.argument("mode", type=click.Choice([*get_args(Mode), "configured"], case_sensitive=False))
@team_option
@flow_option
@target_options
@json_option
def command(
    names: tuple[str, ...], mode: str, team: str | None, is_flow: bool, target: Target, as_json: bool
) -> None:
    """Override a mode from the next decision. `configured` drops the override.

    NAME is a job, a flow, or a pattern for jobs such as 'risk.*'.
    """
    if len(names) > 1 or not (names or team is not None):
        raise click.UsageError("Give one NAME, a pattern in quotes, or --team.")
    override = None if mode == "configured" else mode
    with target.connected() as config:
        whom = subject(names[0] if names else None, team, False, is_flow, config)
        spared = {each.name for each in whom.members if _is_singled_out(each, override, config)}
        before = job_sizes(whom.jobs if mode != "apply" else [], config, clock.now())
        for name in whom.names:
            if name not in spared:
                set_controls(whom.scope, name, mode=override, mode_from_group=bool(override and whom.members))
        if whom.scope == "job":
            members = [member_of(name, config) for name in whom.jobs]
            modes = {each.name: each.policy.mode for each in members}
            paused = [each.name for each in members if each.controls.paused]
        else:
            controls = controls_for_flow(whom.name)
            modes = {whom.name: controls.mode or config.flows[whom.name].mode}
            paused = [whom.name] * controls.paused
        grown = [size for size in before if size.grown and modes[size.job] != "apply"]
        stopped = whom.scope == "flow" and modes[whom.name] != "apply"
        layers = layer_sizes([whom.name] * stopped, config)
    in_force = sorted(set(modes.values()))
    if as_json:
        state = {"mode": in_force[0] if len(in_force) == 1 else None, "modes": modes, "paused": bool(paused)}
        print_json(whom.document() | state | {"left_off": sorted(spared), "grown": grown, "layers": layers})
        return
    why = "" if override else ", as configured"
    if whom.members:
        for each in in_force:
            jobs = [name for name in modes if modes[name] == each]
            say(f"In {each} mode{why}, {count(len(jobs), 'job')}: {some(jobs)}.")
    else:
        say(f"The {whom.scope} {whom.name} is in {in_force[0]} mode{why}.")
    if spared:
        say(f"These were switched off by name, so only a name switches them on: {some(spared)}.")
    if paused:
        say(
            f"{f'{some(paused)}: paused' if whom.members else 'It is paused'} too, until `rightsizer resume`."
        )
    print_grown(grown)
    if not all(each.settled for each in layers):
        print_layers(layers)
        say("To return a flow to its safe sizes, pause it in apply mode.")


def _is_singled_out(job: Member, override: str | None, config: Config) -> bool:
    """Someone switched it off by name, which a command for its whole team must not undo."""
    if job.controls.mode and not job.controls.mode_from_group:
        return job.controls.mode == "off"
    return override is not None and is_off_by_name(job.name, config)
