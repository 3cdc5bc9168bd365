"""`python -m benchmarks.sizing.fleet`"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product

import click

from benchmarks.sizing import baselines
from benchmarks.sizing.fleet.jobs import SCHEDULES, fleet
from benchmarks.sizing.fleet.play import HEADER, Score, Truth, play
from benchmarks.sizing.loop import Strategy
from benchmarks.sizing.product import Product
from rightsizer.sizing.policy import Policy
from rightsizer.spark.dimensions import Size

TUNING_SEEDS, HELD_OUT_SEED = (0, 1, 2, 3), 11
OURS = {
    "net": (Policy(), True),
    "shadow": (Policy(mode="shadow"), True),
    "ratio": (Policy(strategy="ratio"), True),
}


def _grid(
    make: Callable[..., Strategy], **values: Sequence[object]
) -> Iterator[tuple[str, Callable[[Size], Strategy]]]:
    for cell in product(*values.values()):
        settings = dict(zip(values, cell, strict=True))
        yield " ".join([make.__name__, *(f"{k}={v}" for k, v in settings.items())]), partial(make, **settings)


BASELINES = dict(
    [
        *_grid(baselines.Engineer, margin=(1.25, 1.5), window=(14, 35)),
        *_grid(baselines.Vpa, margin=(1.15, 2), half_life=(7, 60)),
        *_grid(baselines.DrElephant, margin=(1.2, 2), window=(7, 400)),
        *_grid(baselines.EmrAdvisor, gain=(0.03, 0.01), margin=(2, 4), rerun=(False,)),
        *_grid(baselines.Arima, margin=(1.5, 3), order=(7,), busy=(0.4, 0.6)),
        *_grid(baselines.QLearning, explore=(0.3,), discount=(0, 0.5)),
    ]
)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*OURS, "baselines"]))
@click.option("--seed", default=HELD_OUT_SEED, help=f"Rules were tuned on {TUNING_SEEDS} alone.")
@click.option("--jobs", default=len(SCHEDULES))
@click.option("--days", default=200)
@click.option("--each", is_flag=True, help="Score every job on its own line.")
def main(names: tuple[str, ...], seed: int, jobs: int, days: int, each: bool) -> None:
    """Compare strategies on a simulated fleet."""
    truths = [Truth(job) for job in fleet(seed, days, jobs)]
    print(f"{sum(len(truth.job.nights) for truth in truths):,} runs of {jobs} jobs\n{HEADER}")
    for name in names or [*OURS, "baselines"]:
        if name in OURS:
            policy, net = OURS[name]
            loops = [play(truth, Product(policy), net, policy.mode == "shadow") for truth in truths]
            for truth, rows in zip(truths, loops, strict=True) if each else ():
                print(
                    Score([rows]).line(f"  {truth.job.name} {truth.job.schedule}"),
                    *sorted(truth.job.traits),
                    sep=", ",
                )
            print(Score(loops).line(name), flush=True)
        for label, make in BASELINES.items() if name == "baselines" else ():
            print(
                Score([play(truth, baselines.WithNet(make(truth.job.asked)), True) for truth in truths]).line(
                    label
                ),
                flush=True,
            )
    least, own = (
        sum(sum(costs(truth)) for truth in truths)
        for costs in (lambda t: t.least, lambda t: [o.cost for o in t.requested])
    )
    print(f"The attainable saving is {1 - least / own:.1%} of the requests' cost.")


if __name__ == "__main__":
    main()
