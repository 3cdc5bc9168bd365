"""`rightsizer report`: the console's fleet and job pages as a file, and the figures as CSV."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import click
from rich.progress import track

from rightsizer.aws.store.jobs import StoredRun, Totals
from rightsizer.errors import BadInput
from rightsizer_tools.cli.source_options import open_source, source_options
from rightsizer_tools.console.fleet import Source
from rightsizer_tools.console.log_source import LogSource
from rightsizer_tools.console.pages import job_page
from rightsizer_tools.console.report import report_html
from rightsizer_tools.console.spreadsheet import jobs_csv, runs_csv
from rightsizer_tools.statement.month import parse_month
from rightsizer_tools.terminal import err, json_option, out, print_json, printable
from rightsizer_tools.wording import count

_RUNS_SHOWN = 30


@click.command()
@source_options
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="rightsizer-report.html",
    show_default=True,
    help="NAME.html. NAME-jobs.csv and NAME-runs.csv go beside it.",
)
@click.option(
    "--runs",
    "limit",
    type=click.IntRange(1, 1000),
    help=f"The newest runs to list for each job. By default, {_RUNS_SHOWN} in the pages and all in the CSV.",
)
@click.option("--month", metavar="YYYY-MM", help="The statement's. By default, the newest two.")
@json_option
def command(output: Path, limit: int | None, month: str | None, as_json: bool, **options: Any) -> None:
    """Write the fleet, statement and job pages as one HTML file, and the figures as CSV.

    It covers the deployed stack, or else --local, --demo or LOG: files, folders and s3:// URIs.
    """
    if output.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"--output takes a name that ends in .html, not {output}.")
    if not output.parent.is_dir():
        raise BadInput(f"There is no folder {output.parent}.")
    months = [] if month is None else [parse_month(month)]
    jobs, pages = [], []

    def read_jobs(source: Source) -> Iterator[StoredRun]:
        """Gives every run, and keeps only those that a page shows."""
        shown = track(source.jobs(), "Reading jobs", console=err, transient=True, disable=not err.is_terminal)
        for listed in shown:
            runs = source.runs(listed.name)
            job = source.job(listed.name) or listed
            # A forgotten run was still paid for. The statement and the CSV have it, so the totals do too.
            totals = reduce(Totals.plus, (each.run for each in runs if each.forgotten), job.totals)
            jobs.append(job := replace(job, totals=totals))
            pages.append(job_page(source, job, runs[-(limit or _RUNS_SHOWN) :]))
            yield from runs[-(limit or len(runs)) :]

    with open_source(**options) as source:
        statements = [source.statement(each) for each in months or source.months()[:-3:-1]]
        projection = source.projection() if isinstance(source, LogSource) else None
        runs = runs_csv(read_jobs(source))
    paths = {"html": output} | {
        f"{kind}_csv": output.with_name(f"{output.stem}-{kind}.csv") for kind in ("jobs", "runs")
    }
    paths["html"].write_bytes(report_html(source.title, jobs, pages, statements, projection).encode())
    paths["jobs_csv"].write_bytes(jobs_csv(jobs))
    paths["runs_csv"].write_bytes(runs)
    if as_json:
        print_json({key: str(path) for key, path in paths.items()} | {"jobs": len(jobs)})
    else:
        written = "".join(f"\n  {path}" for path in paths.values())
        out.print(printable(f"Wrote {count(len(jobs), 'job')} to:{written}"), soft_wrap=True)
