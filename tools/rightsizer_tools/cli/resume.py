import click

from rightsizer.aws.store.controls import all_controls, controls_record, set_controls
from rightsizer_tools.cli.control_output import say, subject, subject_options
from rightsizer_tools.cli.target_options import target_options
from rightsizer_tools.target import Target
from rightsizer_tools.terminal import json_option, print_json


@click.command()
@subject_options
@target_options
@json_option
def command(
    name: str | None, team: str | None, everything: bool, is_flow: bool, target: Target, as_json: bool
) -> None:
    """Undo a pause. NAME is a job, a flow, or a pattern for jobs such as 'risk.*'.

    With --all, what was paused by name, pattern or team stays paused.
    """
    with target.connected() as config:
        whom = subject(name, team, everything, is_flow, config)
        for each in whom.names:
            set_controls(whom.scope, each, paused=False)
        overall = controls_record("everything").read()
        by_name = [each.name for each in all_controls() if everything and each.paused and each.name]
    paused = bool(overall and overall.paused)
    if as_json:
        print_json(whom.document() | {"paused": paused, "still_paused": by_name})
    elif paused:
        say(f"Everything is paused, so that still holds for {whom}. To end that: rightsizer resume --all")
    else:
        say("The pause on everything is lifted." if by_name else f"Resumed {whom}.")
        if by_name:
            say(f"These have their own pause, which still holds: {', '.join(by_name)}.")
            say("To end it for every job: rightsizer resume '*'")
