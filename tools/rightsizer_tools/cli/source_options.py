"""The arguments that `console` and `report` share, and the source that they name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from rightsizer_tools.cli.sizing_options import policy_from, policy_options
from rightsizer_tools.cli.target_options import target_options
from rightsizer_tools.console.fleet import Source
from rightsizer_tools.console.log_source import LogSource
from rightsizer_tools.console.stack_source import StackSource
from rightsizer_tools.logs import load_profiles, skipped_option
from rightsizer_tools.target import DEFAULT_CONFIG, DEMO_DATA, LOCAL_DATA, Target
from rightsizer_tools.terminal import err


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    command = skipped_option(target_options(policy_options(command)))
    return click.argument("logs", metavar="[LOG]...", nargs=-1)(command)


@contextmanager
def open_source(logs: tuple[str, ...], target: Target, **policy: Any) -> Iterator[Source]:
    if logs:
        if target.stack or target.local or target.demo or target.config_path != DEFAULT_CONFIG:
            raise click.UsageError("Give logs or a stack (--config, --stack, --local, --demo), not both.")
        settings = policy_from(policy)
        yield LogSource(load_profiles(logs), settings)
        return
    if given := [key for key, value in policy.items() if value is not None and value is not False]:
        raise click.UsageError(f"--{given[0].replace('_', '-')} is for logs. A stack has its own policies.")
    title, saved = "", None
    if target.demo or target.local:
        title, saved = ("Demo data", DEMO_DATA) if target.demo else ("Local stack", LOCAL_DATA)
        err.print(f"Opening {saved} ...")
    with StackSource(title, target.connected, saved) as source:
        yield source
