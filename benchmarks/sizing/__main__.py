"""`python -m benchmarks.sizing [PART...]`"""

from pathlib import Path

import click

from benchmarks.sizing import compare, descent, prediction, speed, validation
from benchmarks.sizing.catalogue import HELD_OUT_JOBS, TUNING_JOBS
from benchmarks.sizing.fleet import fleet
from benchmarks.sizing.loop import STARTS, Job, play
from benchmarks.sizing.recordings import FOLDER, ReplayedJob
from rightsizer.sizing.size import describe

PARTS = ("replay", "fleet", "validation", "prediction", "speed")
PUBLIC = Path(__file__).parents[3] / "shared/data/public"


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--jobs", "which", type=click.Choice(["tuning", "held-out", "all"]), default="all")
@click.option(
    "--strategy", "names", multiple=True, type=click.Choice(list(compare.STRATEGIES)), help="Only these."
)
@click.option("--start", "starts", multiple=True, type=click.Choice(list(STARTS)), help="Only these.")
@click.option("--most", type=click.IntRange(1), help="Only the fleet's first jobs.")
@click.option("--each", is_flag=True, help="Score every job and start on its own line.")
@click.option("--explain", metavar="JOB", help="Print the job's every decision instead.")
@click.option("--public", type=click.Path(path_type=Path), default=PUBLIC, help="The public data's folder.")
def main(
    parts: tuple[str, ...],
    which: str,
    names: tuple[str, ...],
    starts: tuple[str, ...],
    most: int | None,
    each: bool,
    explain: str | None,
    public: Path,
) -> None:
    """Compare sizing strategies on recorded Spark runs and on a simulated fleet."""
    parts, names, starts = parts or PARTS, names or tuple(compare.STRATEGIES), starts or tuple(STARTS)
    halves = {"tuning": [False], "held-out": [True], "all": [False, True]}[which]
    if not public.is_dir():
        print(f"No public data in {public}: only the recorded runs are used.")
        parts = tuple(part for part in parts if part in ("replay", "prediction"))

    def report(jobs: list[Job], heap_only: bool) -> None:
        if explain:
            _explain([job for job in jobs if job.name == explain], names[0], starts, heap_only)
        elif each:
            _each(jobs, names[0], starts, heap_only)
        else:
            compare.print_rows(compare.compare(jobs, names, starts, heap_only))

    if "replay" in parts:
        print("== Real Spark, replayed")
        replayed = [
            ReplayedJob(name)
            for half in halves
            for name in (HELD_OUT_JOBS if half else TUNING_JOBS)
            if (FOLDER / name).exists()
        ]
        descent.print_descents(
            replayed, [descent.descend(job, again) for job in replayed for again in (False, True)]
        )
        report([*replayed], True)
    if "fleet" in parts:
        print("\n== The fleet, simulated")
        report([job for half in halves for job in fleet(public, half, most)], False)
    if "prediction" in parts:
        if (FOLDER / "waves").exists():
            prediction.print_predictions("Recorded sweeps", prediction.recorded_sweeps())
        if public.is_dir():
            prediction.print_predictions("Public tables", prediction.public_sweeps(public / "runtimes"))
    if "validation" in parts:
        validation.print_errors(public)
    if "speed" in parts:
        speed.print_speed(public)


def _each(jobs: list[Job], name: str, starts: tuple[str, ...], heap_only: bool) -> None:
    make = next(iter(compare.STRATEGIES[name].values()))
    loops = compare.play_all(jobs, make, starts, heap_only)
    for (job, start), days in loops.items():
        result, last = compare.score([days]), days[-1].choices[-1].size
        print(
            f"{job:20}{start:10}{result.excess:7.1%} over, {result.failures} failed, "
            f"{result.in_budget:4.0%} in budget, ends on {describe(last)}"
        )
    compare.print_rows([compare.row_of(name, "", loops)])


def _explain(jobs: list[Job], name: str, starts: tuple[str, ...], heap_only: bool) -> None:
    make = next(iter(compare.STRATEGIES[name].values()))
    for job in jobs:
        for start in (job.start(STARTS[start]) for start in starts):
            for number, day in enumerate(play(job, make(start, heap_only), start)):
                print(
                    f"Run {number}: {day.cost / day.limit:.2f} × limit, {day.failures} failed",
                    "SLOW" * day.slow,
                )
                for choice in day.choices:
                    print(
                        f"  {describe(choice.size)}.",
                        *choice.reasons,
                    )


if __name__ == "__main__":
    main()
