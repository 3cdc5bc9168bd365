import click

from rightsizer import clock
from rightsizer.aws.store.controls import set_controls
from rightsizer_tools.cli.control_output import print_grown, print_layers, say, subject, subject_options
from rightsizer_tools.cli.target_options import target_options
from rightsizer_tools.control.layers import layer_sizes
from rightsizer_tools.control.names import known_jobs
from rightsizer_tools.control.sizes import job_sizes
from rightsizer_tools.target import Target
from rightsizer_tools.terminal import json_option, print_json


@click.command()
@subject_options
@target_options
@json_option
def command(
    name: str | None, team: str | None, everything: bool, is_flow: bool, target: Target, as_json: bool
) -> None:
    """Stop sizing: jobs run as written from their next run, and flows return to their safe sizes.

    NAME is a job, a flow, or a pattern for jobs such as 'risk.*'. Runs that are under way go on as they are.
    """
    with target.connected() as config:
        whom = subject(name, team, everything, is_flow, config)
        # The pause is stored first, since listing its effects can fail or take long.
        for each in whom.names:
            set_controls(whom.scope, each, paused=True)
        if not as_json:
            say(f"Paused {whom}.")
        jobs = known_jobs(config) if everything else whom.jobs
        flows = list(config.flows) if everything else whom.names if whom.scope == "flow" else []
        grown = [size for size in job_sizes(jobs, config, clock.now()) if size.grown]
        layers = layer_sizes(flows, config)
    if as_json:
        print_json(whom.document() | {"paused": True, "grown": grown, "layers": layers})
        return
    print_grown(grown)
    print_layers(layers)
