"""`rightsizer shape`: replay a run, handing back the executors that it can't use."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from rightsizer.errors import BadInput
from rightsizer.eventlog.job_key import job_key
from rightsizer.eventlog.profile import RunProfile
from rightsizer.replay.simulation import RunReplay
from rightsizer.replay.width import plan_width
from rightsizer.shaping.estimators import ESTIMATORS
from rightsizer.shaping.history import obstacle_in, usable
from rightsizer.shaping.release import Shaper
from rightsizer.shaping.what_if import briefing_for, caveats, compare, gain, history_for
from rightsizer_tools.logs import load_profiles
from rightsizer_tools.shaping_plot import save_plot, terminal_plot
from rightsizer_tools.terminal import json_option, out, print_json, print_table, printable

_ORDERS_SHOWN = 20


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Lets --history take several values, as a shell pattern gives them, which click does not."""
        spelled: list[str] = []
        for argument in args:
            if spelled[-2:-1] == ["--history"] and not argument.startswith("-") and args[0] != "--history":
                spelled.append("--history")
            spelled.append(argument)
        return super().parse_args(ctx, spelled)


@click.command(cls=_Command)
@click.argument("log")
@click.option("--history", multiple=True, metavar="LOG...", help="Earlier runs of the same job.")
@click.option("--estimator", type=click.Choice(list(ESTIMATORS)), default="antichain", show_default=True)
@click.option(
    "--pod-start",
    type=click.IntRange(1, 3600),
    metavar="SECONDS",
    help="How long a new executor takes to come.  [default: 60, or longer if the history says so]",
)
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Write a .png, .svg or .pdf.")
@json_option
def command(
    log: str,
    history: tuple[str, ...],
    estimator: str,
    pod_start: int | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Replay the run in LOG as the shaping agent would have run it, and report the saving.

    The agent learns what is still to come from earlier runs, so without --history it hands back nothing.
    If LOG holds several runs of one job, the newest is replayed, and the others are its history.
    If it holds runs of several jobs, the jobs are listed by what they would gain.
    """
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise BadInput("--plot takes a file name that ends in .png, .svg or .pdf")
    if plot and not plot.parent.is_dir():
        raise BadInput(f"--plot: there is no folder {plot.parent}")
    jobs = defaultdict(list)
    for each in load_profiles([log]):
        jobs[job_key(each.app_name or "")].append(each)
    if len(jobs) > 1:
        if history or plot or pod_start or estimator != "antichain":
            raise BadInput(
                "LOG holds runs of several jobs, and the options are for one. Name one job's logs."
            )
        _rank(jobs, as_json)
        return
    [[*others, run]] = jobs.values()
    given = load_profiles(history) if history else others
    past = history_for(run, given)
    briefing = briefing_for(run, past, pod_start_s=pod_start, estimator=estimator)
    replay = RunReplay(run, briefing.limits)
    shaped = replay.run(Shaper(briefing).decide) if past else replay.unshaped
    result = compare(run, replay.unshaped, shaped)
    timelines = (replay.unshaped, shaped, briefing.limits.slots_per_executor)
    name = printable(run.app_name or run.app_id or log)
    summary = (
        f"{result.allocated_executor_seconds:,.0f} executor-seconds allocated, "
        f"{result.shaped_executor_seconds:,.0f} shaped: "
        f"{result.saving:.1%} saved, {result.slowdown:.1%} slower"
    )
    notes = caveats(run, given, past)
    if plot:
        save_plot(*timelines, f"{name}\n{summary}", plot)
    if as_json:
        steps = [{"at_s": round(at_s, 1), **order._asdict()} for at_s, order in shaped.orders]
        about = {"app_id": run.app_id, "plan_width": plan_width(run), "history_runs": len(past)}
        print_json({**result._asdict(), "saving": result.saving, **about, "steps": steps, "notes": notes})
        return
    which = f", the newest of {len(others) + 1} runs" if others else ""
    out.print(printable(f"{name} ({run.app_id or 'no id'}{which}), replayed"), style="bold")
    for note in notes:
        out.print(note)
    out.print(f"{summary}.\n")
    out.print("\n".join(terminal_plot(*timelines)), soft_wrap=True)
    if shaped.orders:
        rows = [(f"{at_s:,.0f} s", order.reason) for at_s, order in shaped.orders]
        if len(rows) > _ORDERS_SHOWN:
            rows[_ORDERS_SHOWN:] = [("...", f"{len(rows) - _ORDERS_SHOWN} more in --json")]
        print_table(["At", "The agent"], rows)
    elif past:
        out.print("No executor was spare for long enough to hand back, and one always stays.")


def _rank(jobs: Mapping[str, Sequence[RunProfile]], as_json: bool) -> None:
    """Each job's newest run, with its earlier ones as the history."""
    found = []
    for job, runs in jobs.items():
        *earlier, run = usable(runs) or runs
        why = obstacle_in(run) if usable(runs) else "none of its runs succeeded with a whole log"
        result = gain(run, [] if why else earlier or [run])
        note = why or result.drawback or ("" if earlier else "at best: its one run is its own history")
        found.append((job, result, note))
    found.sort(key=lambda each: each[1].shaped_executor_seconds - each[1].allocated_executor_seconds)
    if as_json:
        rows = [
            {
                "job": job,
                **result._asdict(),
                "saving": result.saving,
                "gains": not result.drawback,
                "note": note,
            }
            for job, result, note in found
        ]
        print_json({"jobs": rows})
        return
    print_table(
        ["Job", "Executor-seconds", "Saved", "Slower", "Switch on", "Note"],
        [
            (
                *(job, f"{result.allocated_executor_seconds:,.0f}", f"{result.saving:.1%}"),
                *(f"{result.slowdown:.1%}", "no" if result.drawback else "yes", note),
            )
            for job, result, note in found
        ],
        "Each job's newest run, replayed with shaping",
    )
