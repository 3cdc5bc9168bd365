from pathlib import Path

import click

from rightsizer.config.loading import load_config
from rightsizer.spark.job_request import properties_of
from rightsizer.spark.startable import misspelt_keys
from rightsizer_tools.checks.unsizable import unsizable_jobs
from rightsizer_tools.cli.target_options import config_option
from rightsizer_tools.terminal import json_option, out, print_json, printable


@click.command()
@click.argument("file", type=Path, required=False)
@config_option
@json_option
def command(file: Path | None, config_path: Path, as_json: bool) -> None:
    """Check the configuration, and name each mistake's key and fix. Nothing is deployed."""
    config = load_config(file or config_path)
    scheduled = [name for name, job in config.jobs.items() if job.schedule]
    unsizable = unsizable_jobs(config)
    misspelt = [
        {"job": name, "key": key, "meant": meant}
        for name, request in config.requests().items()
        for key, meant in misspelt_keys(properties_of(request)).items()
    ]
    if as_json:
        print_json(
            {
                "name": config.name,
                "jobs": list(config.jobs),
                "scheduled": scheduled,
                "flows": list(config.flows),
                "patterns": list(config.patterns),
                "unsizable": unsizable,
                "misspelt": misspelt,
            }
        )
    else:
        counts = f"jobs: {len(config.jobs)}, of which scheduled: {len(scheduled)}; flows: {len(config.flows)}"
        out.print(f"{file or config_path} is valid ({counts}).", soft_wrap=True)
        for each in unsizable:
            out.print(printable(f"{each.job} can never be sized. {each.reason} {each.fix}"), soft_wrap=True)
        for slip in misspelt:
            text = f"{slip['job']} sets {slip['key']}, which Spark ignores. Did you mean {slip['meant']}?"
            out.print(printable(text), soft_wrap=True)
