"""A local stack's records, kept in a file from one command to the next."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from rightsizer.aws import deployment
from rightsizer.aws.clients import client
from rightsizer.aws.s3.objects import files_under, put_object
from rightsizer.aws.store.digest_key import KEY_PATH
from rightsizer.config.model import Config
from rightsizer.errors import WorkFailed
from rightsizer_tools.local.cloudformation import Assembly, synthesise, write_privately
from rightsizer_tools.local.emr import Engine
from rightsizer_tools.local.moto_shortcuts import FastStack
from rightsizer_tools.local.stack import LocalStack


class Saved(msgspec.Struct):
    config: str
    assembly: Assembly
    time: datetime
    items: list[dict[str, Any]] = []
    profiles: dict[str, bytes] = {}
    format_version: int = 1


@contextmanager
def saved_stack(
    path: Path, engine: Engine, config: Config | None = None, start: datetime | None = None
) -> Iterator[LocalStack]:
    """Deploys `config` over the saved records or, without one, reopens the stack as it was."""
    saved = _read(path) if path.exists() else None
    if config:
        assembly = synthesise(config, path.parent)
    elif saved:
        config, assembly = Config.model_validate_json(saved.config), saved.assembly
    else:
        raise WorkFailed(
            "Nothing has run here yet. Start with `rightsizer demo` or `rightsizer run JOB --local`."
        )
    now = start or datetime.now(UTC)
    with FastStack(config, engine, assembly, max(now, saved.time) if saved else now) as stack:
        # Digests must match from one command to the next, and the file holds the requests anyway.
        put_object(f"{deployment.current().private_uri}/{KEY_PATH}", b"local")
        if saved:
            _restore(saved)
        before = _contents()
        try:
            yield stack
        finally:
            # A command that only reads must not replace what another has saved meanwhile.
            if (after := _contents()) != before:
                settings = config.as_json()
                write_privately(
                    path, msgspec.msgpack.encode(Saved(settings, assembly, stack.timeline.now(), *after))
                )


def _read(path: Path) -> Saved:
    try:
        saved = msgspec.msgpack.decode(path.read_bytes(), type=Saved)
    except msgspec.DecodeError:
        raise WorkFailed(f"{path} can't be read. Move it away to start afresh.") from None
    if saved.format_version > 1:
        raise WorkFailed(f"{path} was written by a newer release. Upgrade Rightsizer.")
    return saved


def _contents() -> tuple[list[dict[str, Any]], dict[str, bytes]]:
    stack = deployment.current()
    pages = client("dynamodb").get_paginator("scan").paginate(TableName=stack.table)
    profiles = files_under(f"{stack.data_uri}/profiles/")
    return (
        [item for page in pages for item in page["Items"]],
        {file.path.removeprefix(stack.data_uri): file.open().read() for file in profiles},
    )


def _restore(saved: Saved) -> None:
    stack = deployment.current()
    for item in saved.items:
        client("dynamodb").put_item(TableName=stack.table, Item=item)
    for key, body in saved.profiles.items():
        put_object(stack.data_uri + key, body)
