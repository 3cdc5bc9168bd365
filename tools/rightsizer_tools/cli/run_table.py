"""Recorded runs, as commands show them."""

import textwrap
from collections.abc import Sequence
from typing import Any

import msgspec

from rightsizer.sizing.size import describe
from rightsizer.store.jobs import StoredRun
from rightsizer_tools.cli.terminal import out, print_table, printable


def dollars(amount: float | None) -> str:
    if amount is None:
        return "-"
    return f"{'-' if amount < 0 else ''}${abs(amount):,.{2 if abs(amount) >= 1 else 5}f}"


def reasons_of(stored: StoredRun) -> list[str]:
    return [*(stored.run.decision.reasons if stored.run.decision else []), *stored.notes]


def run_document(stored: StoredRun) -> dict[str, Any]:
    document: dict[str, Any] = msgspec.to_builtins(stored)
    return document.pop("run") | document | {"reasons": reasons_of(stored)}  # type: ignore[no-any-return]


def result_of(stored: StoredRun) -> str:
    return f"{stored.run.outcome} ({stored.run.failure})" if stored.run.failure else stored.run.outcome


def print_runs(runs: Sequence[StoredRun], title: str = "") -> None:
    rows = [
        (
            number,
            f"{stored.run.started_at:%m-%d %H:%M}",
            describe(stored.run.size),
            result_of(stored),
            "-" if stored.run.duration_s is None else f"{stored.run.duration_s:,.0f} s",
            dollars(stored.run.cost),
        )
        for number, stored in enumerate(runs, 1)
    ]
    print_table(("#", "Started", "Size", "Result", "Took", "Cost"), rows, title)
    for number, stored in enumerate(runs, 1):
        text = printable(" ".join(reasons_of(stored)))
        out.print(
            textwrap.fill(text, out.width - 1, initial_indent=f"{number:>3}. ", subsequent_indent=" " * 5)
        )
