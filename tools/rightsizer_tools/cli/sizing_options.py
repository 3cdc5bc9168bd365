"""The options that `recommend`, `predict` and `backtest` share."""

from collections.abc import Callable, Mapping
from typing import Any

import click
from pydantic import ByteSize, TypeAdapter, ValidationError

from rightsizer.errors import BadInput
from rightsizer.sizing.decide import STRATEGIES
from rightsizer.sizing.policy import Policy
from rightsizer_tools.logs import skipped_option


def _bytes(text: str) -> int:
    try:
        amount = int(TypeAdapter(ByteSize).validate_python(text))
    except (ValidationError, OverflowError):
        amount = -1
    if not 0 <= amount <= 10**18:
        raise click.BadParameter("write a number of bytes, or a size such as 10GB or 288MiB")
    return amount


def logs_argument(command: Callable[..., None]) -> Callable[..., None]:
    return click.argument("logs", metavar="LOG...", nargs=-1, required=True)(skipped_option(command))


input_option = click.option(
    "--input-bytes",
    type=_bytes,
    metavar="SIZE",
    help="The next run's input as `profile` counts it, in bytes or as 10GiB. Default: a forecast.",
)


def policy_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option(
            "--strategy", type=click.Choice(list(STRATEGIES), case_sensitive=False), help="Default: auto."
        ),
        click.option("--deadline", metavar="TIME", help="Such as 45m. It replaces --max-slowdown."),
        click.option("--max-slowdown", metavar="SHARE", help="Against the request's size. Default: 10%."),
        click.option(
            "--rerunnable", is_flag=True, help="The job is safe to run again, so its heap may go lower."
        ),
        click.option(
            "--min-runs", type=int, metavar="N", help="Successful runs before any shrink. Default: 3."
        ),
    ):
        command = option(command)
    return command


def policy_from(options: Mapping[str, Any]) -> Policy:
    given = {key: value for key, value in options.items() if value is not None}
    try:
        return Policy(**given)
    except ValidationError as error:
        first = error.errors()[0]
        option = str(first["loc"][0]).replace("_", "-")
        raise BadInput(f"--{option}: {first['msg'].removeprefix('Value error, ')}") from None
