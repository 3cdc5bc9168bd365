"""Recorded runs, as commands show them."""

import textwrap
from collections.abc import Sequence

from rightsizer.aws.store.jobs import StoredRun
from rightsizer.spark.size import describe
from rightsizer_tools.run_text import reasons_of, result_of
from rightsizer_tools.terminal import out, print_table, printable
from rightsizer_tools.wording import dollars, duration


def print_runs(runs: Sequence[StoredRun], title: str = "") -> None:
    rows = [
        (
            number,
            f"{stored.run.started_at:%m-%d %H:%M}",
            describe(stored.run.size),
            result_of(stored),
            duration(stored.run.duration_s),
            dollars(stored.run.cost),
        )
        for number, stored in enumerate(runs, 1)
    ]
    print_table(("#", "Started", "Size", "Result", "Took", "Cost"), rows, title)
    for number, stored in enumerate(runs, 1):
        text = printable(" ".join([f"Run {stored.run.id}.", *reasons_of(stored)]))
        out.print(
            textwrap.fill(text, out.width - 1, initial_indent=f"{number:>3}. ", subsequent_indent=" " * 5)
        )
