"""The group of all commands. Each is imported only when it is called, so that none waits for the others."""

import importlib
from typing import Any

import click

from rightsizer.errors import BadInput, WorkFailed
from rightsizer_tools.cli.entry import SECTIONS, help_text


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in SECTIONS.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__package__}.{cmd_name}").command
        return command

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write(help_text())

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BadInput as error:
            message, status = str(error), 2
        except BrokenPipeError:
            raise
        except _failures() as error:
            message, status = str(error), 1
        except ModuleNotFoundError as error:
            message, status = f'{error.name} is not installed. In the checkout, run: pip install ".[all]"', 1
        from rightsizer_tools.terminal import printable

        click.echo(f"Error: {printable(message)}", err=True)
        raise click.exceptions.Exit(status)


def _failures() -> tuple[type[Exception], ...]:
    """Called only once something has been raised, so that commands on local logs never import botocore."""
    from botocore.exceptions import BotoCoreError, ClientError
    from pynamodb.exceptions import PynamoDBException

    return WorkFailed, BotoCoreError, ClientError, PynamoDBException, OSError


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rightsizer")
def main() -> None:
    pass
