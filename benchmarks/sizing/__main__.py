"""`python -m benchmarks.sizing [PART...]`. The simulated fleet is `python -m benchmarks.sizing.fleet`."""

from pathlib import Path

import click

from benchmarks.sizing import descent, prediction, speed
from benchmarks.sizing.catalogue import HELD_OUT_JOBS, HELD_OUT_SWEEPS, TUNING_JOBS, TUNING_SWEEPS
from benchmarks.sizing.published import published_sweeps
from benchmarks.sizing.recordings import ReplayedJob

PARTS = ("replay", "prediction", "speed")
PUBLIC = Path(__file__).parents[3] / "shared/data/public"


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--public", type=click.Path(path_type=Path), default=PUBLIC, help="The public data's folder.")
def main(parts: tuple[str, ...], public: Path) -> None:
    """Try sizing on recorded Spark runs."""
    parts = parts or PARTS
    if not public.is_dir():
        print(f"No public data in {public}: only the recorded runs are used.")
    if "replay" in parts:
        descent.print_descents([ReplayedJob(name) for name in TUNING_JOBS + HELD_OUT_JOBS])
        descent.print_doublings(TUNING_JOBS + HELD_OUT_JOBS)
    if "prediction" in parts:
        tuning = prediction.recorded_sweeps(TUNING_SWEEPS) | prediction.funnel()
        held_out = prediction.recorded_sweeps(HELD_OUT_SWEEPS)
        prediction.print_predictions("Recorded sweeps, held out", held_out)
        prediction.print_predictions(
            "The same with no memory metrics", prediction.without_memory_metrics(held_out)
        )
        prediction.print_predictions("Recorded sweeps, used in tuning", tuning)
        for cores in (2, 4, 8):  # the sweeps' own number is not known
            prediction.print_predictions(f"Built with {cores} cores, used in tuning", published_sweeps(cores))
        if public.is_dir():
            tables = prediction.public_sweeps(public / "runtimes")
            bell = {name: tables.pop(name) for name in list(tables) if name.startswith("Bell")}
            prediction.print_predictions("Public tables, held out", tables)
            prediction.print_predictions("Public tables, used in tuning", bell)
    if "speed" in parts and public.is_dir():
        speed.print_speed(public)


if __name__ == "__main__":
    main()
