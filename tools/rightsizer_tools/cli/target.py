"""Which stack a command works on: the deployed one, the local one, or the demo's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click

from rightsizer import deployment
from rightsizer.config.loading import load_config
from rightsizer.config.model import Config

LOCAL_DATA = Path(".rightsizer/local.msgpack")
DEMO_DATA = Path(".rightsizer/demo.msgpack")
DEFAULT_CONFIG = Path("rightsizer.yaml")

config_option = click.option(
    "--config",
    "-c",
    "config_path",
    type=Path,
    default=DEFAULT_CONFIG,
    show_default=True,
    help="The configuration.",
)


@dataclass(frozen=True)
class Target:
    config_path: Path
    stack: str | None
    local: bool
    demo: bool

    @contextmanager
    def connected(self) -> Iterator[Config]:
        """Within this, the library's AWS edges reach the stack. It gives the deployed configuration."""
        if self.local or self.demo:
            from rightsizer_tools.local.saved import saved_stack
            from rightsizer_tools.local.spark import RealSpark

            with saved_stack(DEMO_DATA if self.demo else LOCAL_DATA, RealSpark()) as stack:
                yield stack.config
        else:
            yield deployment.connect(self.stack or self._configured_name()).config

    def _configured_name(self) -> str:
        has_file = self.config_path != DEFAULT_CONFIG or self.config_path.exists()
        return (load_config(self.config_path) if has_file else Config()).name


def target_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them to the command as `target`."""

    @config_option
    @click.option("--stack", help="The deployed stack's name. By default, the configuration's.")
    @click.option("--local", is_flag=True, help="Use the local stack, with no AWS account.")
    @click.option("--demo", is_flag=True, help="Use what the demo left.")
    @wraps(command)
    def with_target(config_path: Path, stack: str | None, local: bool, demo: bool, **options: Any) -> None:
        if bool(stack) + local + demo > 1:
            raise click.UsageError("Give one of --stack, --local and --demo.")
        command(target=Target(config_path, stack, local, demo), **options)

    return with_target
