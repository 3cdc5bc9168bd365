from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import click
import msgspec

from rightsizer import clock
from rightsizer.aws.store.controls import all_controls
from rightsizer.aws.store.jobs import Totals
from rightsizer.config.model import Config
from rightsizer.execution.next_run import in_words
from rightsizer.safety_net.records import Net
from rightsizer.spark.size import describe, size_of
from rightsizer_tools.checks.finding import some
from rightsizer_tools.checks.templates import template_findings
from rightsizer_tools.cli.control_output import say, team_option
from rightsizer_tools.cli.spot_output import print_spot
from rightsizer_tools.cli.target_options import target_options
from rightsizer_tools.control.names import chosen
from rightsizer_tools.control.outlook import FleetOutlook
from rightsizer_tools.control.readiness import Ready, ready_jobs
from rightsizer_tools.control.roster import Member, roster
from rightsizer_tools.run_text import result_of, run_document
from rightsizer_tools.target import Target
from rightsizer_tools.terminal import json_option, out, print_json, print_table
from rightsizer_tools.wording import NONE, dollars

_HINTS = 20


@click.command()
@click.argument("pattern", required=False)
@team_option
@click.option("--ready", is_flag=True, help="Only those that are safe to switch on, best saving first.")
@target_options
@json_option
def command(pattern: str | None, team: str | None, ready: bool, target: Target, as_json: bool) -> None:
    """List configured and observed jobs, with their latest size, cost, estimated saving and overrides.

    PATTERN, such as 'risk.*', keeps those whose names match.
    """
    with target.connected() as config:
        members = chosen(roster(config), pattern, team)
        overrides = [each for each in all_controls() if each.described()]
        fleet = FleetOutlook(config, clock.now())
        members = [_with_outlook(each, fleet) for each in members]
    nets = {each.name: fleet.net(each) for each in members}
    if ready:
        found, held_back = ready_jobs(members)
        if as_json:
            print_json([_document(each, nets, config) | {"monthly_saving": saving} for each, saving in found])
        else:
            _print_ready(found, held_back)
        return
    if as_json:
        print_json([_document(member, nets, config) for member in members])
        return
    _print_jobs(members)
    _print_by_reason({name: net.reason for name, net in nets.items()})
    for finding in template_findings(member.summary for member in members if member.summary):
        say(f"{finding.detail} {finding.fix}")
    _print_more_saving(members)
    _print_by_reason(print_spot(members))
    whole_fleet = pattern is None and team is None
    idle = [key for key in config.patterns if not any(fnmatchcase(name, key) for name in nets)]
    if whole_fleet and idle:
        say(f"These patterns in the configuration match no job so far: {some(idle)}")
    if not whole_fleet:
        shown = {("everything", ""), *(("job", name) for name in nets)}
        overrides = [each for each in overrides if (each.scope, each.name) in shown]
    if overrides:
        print_table(
            ("Of", "Override"),
            [(f"{each.scope} {each.name}", ", ".join(each.described())) for each in overrides],
            "* Overrides of the configuration",
        )


def _with_outlook(member: Member, fleet: FleetOutlook) -> Member:
    summary = member.summary and msgspec.structs.replace(member.summary, **fleet.outlook(member)._asdict())
    return replace(member, summary=summary)


def _print_more_saving(members: Sequence[Member]) -> None:
    found = [(each, each.more_saving) for member in members if (each := member.summary) and each.more_saving]
    found.sort(key=lambda pair: -pair[1].per_run * pair[0].runs_a_day)
    for summary, more in found[:_HINTS]:
        say(f"{summary.job}: {in_words(more, summary.runs_a_day)}")
    if found[_HINTS:]:
        say(
            f"{len(found) - _HINTS:,} other jobs could save more too. See `rightsizer explain JOB`, or add "
            f"--json."
        )


def _print_jobs(members: Sequence[Member]) -> None:
    # A table for each team, since one more column would not fit a terminal of 80.
    rows = defaultdict(list)
    for member in members:
        rows[member.team].append((member.name, *_figures(member)))
    columns = ("Job", "Mode", "Runs", "Latest size", "Latest result", "Cost", "Saved")
    for team in sorted(filter(None, rows)):
        print_table(columns, rows[team], f"Team {team}")
    if None in rows or not rows:
        print_table(columns, rows[None], "No team" if len(rows) > 1 else "")
    out.print("Savings are estimates against each job's own request, net of failed attempts.")


def _figures(member: Member) -> tuple[object, ...]:
    controls, summary = member.controls, member.summary
    mode = ("paused" if controls.paused else member.policy.mode) + ("*" if controls.described() else "")
    if not summary:
        return (mode, 0, NONE, NONE, NONE, NONE)
    totals, latest = summary.totals, summary.latest
    size, result = describe(latest.run.size) if latest.run.size_known else "unknown", result_of(latest)
    return (mode, totals.runs, size, result, dollars(totals.cost), dollars(totals.saving))


def _print_ready(found: Sequence[Ready], held_back: Mapping[str, str]) -> None:
    rows, unasked = [], []
    for member, saving in found:
        assert member.summary and member.summary.advice
        latest, advice = member.summary.latest, member.summary.advice
        sizes = describe(size_of(latest.run.request)), describe(advice.size)
        rows.append((member.name, member.team or NONE, *sizes, dollars(saving)))
        unasked += [member.name] * latest.unasked
    if rows:
        print_table(("Job", "Team", "Asks for", "Would get", "Would save in 30 days"), rows)
        say("Savings are estimates. To switch a job on: rightsizer mode JOB apply")
    else:
        say("No job is ready to switch on.")
    if unasked:
        say(f"These also need the Airflow operator or the client, to ask for their size: {some(unasked)}")
    if held_back:
        say("Left out:")
    _print_by_reason(held_back)


def _print_by_reason(reasons: Mapping[str, str]) -> None:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason].append(name)
    for reason, own in names.items():
        say(f"{some(own)}: {reason}")


def _document(member: Member, nets: Mapping[str, Net], config: Config) -> dict[str, Any]:
    controls, summary, net = member.controls, member.summary, nets[member.name]
    return {
        "job": member.name,
        "team": member.team,
        "mode": member.policy.mode,
        "configured_mode": member.configured.mode,
        "overrides": {"paused": controls.paused, "mode": controls.mode, "pins": controls.pins},
        "schedule": config.job(member.name).schedule,
        **msgspec.to_builtins(summary.totals if summary else Totals()),
        "latest": summary and run_document(summary.latest),
        "advice": summary and summary.advice,
        "advice_without_net": summary and (summary.advice_without_net or summary.advice),
        "more_saving": summary and summary.more_saving,
        "to_save_more": summary and in_words(summary.more_saving, summary.runs_a_day),
        "spot": summary and summary.advice and summary.advice.spot,
        "net": {"state": net.state, "reason": net.reason},
    }
