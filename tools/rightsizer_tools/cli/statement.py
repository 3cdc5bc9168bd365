from collections.abc import Callable, Iterable, Sequence

import click

from rightsizer import clock
from rightsizer.aws.store.months import month_of
from rightsizer_tools.cli.target_options import target_options
from rightsizer_tools.statement import text
from rightsizer_tools.statement.month import parse_month
from rightsizer_tools.statement.sheet import statement_csv
from rightsizer_tools.statement.totals import Line, Statement, statement
from rightsizer_tools.target import Target
from rightsizer_tools.terminal import json_option, out, print_json, print_table, printable
from rightsizer_tools.wording import NONE


@click.command()
@click.option("--month", metavar="YYYY-MM", help="In UTC. By default, this month so far.")
@click.option("--reprice", is_flag=True, help="Price the month at today's `prices`.")
@click.option(
    "--bill",
    "export",
    metavar="PATH",
    help="Compare with AWS's bill: a CUR 2.0 file, or an export's folder or s3:// prefix.",
)
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, for a spreadsheet.")
@target_options
@json_option
def command(
    month: str | None, reprice: bool, export: str | None, as_csv: bool, target: Target, as_json: bool
) -> None:
    """Show a month's cost and net saving by team and job, beside the stack's own bill."""
    if as_csv and as_json:
        raise click.UsageError("Give one of --csv and --json.")
    month, bill = None if month is None else parse_month(month), None
    with target.connected() as config:
        now = clock.now()
        found = statement(config, month or month_of(now), now, reprice=reprice)
        if export is not None:
            from rightsizer_tools.statement.bill import bill_for  # It needs the `bill` extra.

            bill = bill_for(found, config, export)
    title = found.month + ("" if found.complete else ", so far")
    if as_json:
        print_json((bill or found).document())
    elif as_csv:
        click.echo(statement_csv((bill or found).document()), nl=False)
    elif not found.total.runs:
        out.print(f"No run is on record for {title}.")
    else:
        _print_lines(found, title, text.FIGURES, text.figures)
        print_table(("", *text.MONEY), text.parts(found), title)
        _print_sentences(text.sentences(found))
        if bill:
            click.echo()
            _print_lines(found, f"The bill for {title}", bill.columns, bill.cells)
            _print_sentences(bill.sentences())


def _print_lines(
    found: Statement, title: str, columns: Sequence[str], cells: Callable[[Line], list[str]]
) -> None:
    jobs = [(line.job, line.team or NONE, *cells(line)) for line in found.jobs]
    teams = [(line.team or "(no team)", *cells(line)) for line in found.teams]
    print_table(("Job", "Team", *columns), jobs, f"{title}, by job")
    print_table(("Team", *columns), [*teams, ("(all)", *cells(found.all))], f"{title}, by team")


def _print_sentences(sentences: Iterable[str]) -> None:
    for sentence in sentences:
        out.print(printable(sentence), soft_wrap=True)
