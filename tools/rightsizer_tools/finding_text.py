"""Findings as commands print them."""

from textwrap import fill

from rightsizer.findings.records import Finding
from rightsizer_tools.terminal import out, printable
from rightsizer_tools.wording import percent


def print_finding(finding: Finding, heading: str = "", new: bool = False) -> None:
    heading = heading or f"{percent(finding.share)} of the run's cost"
    out.print(printable(f"{finding.kind}  {heading}{', new since a release' if new else ''}"), style="bold")
    for line in (f"Where: {finding.where}", finding.evidence, f"Fix: {finding.fix}"):
        # A setting's name is never broken, so that it can be copied.
        out.print(
            fill(
                printable(line),
                out.width,
                initial_indent="  ",
                subsequent_indent="    ",
                break_long_words=False,
            )
        )
    out.print()
