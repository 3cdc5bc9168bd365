"""`python -m benchmarks.spot`"""

from statistics import fmean

import click

from benchmarks.sizing.fleet.jobs import fleet
from benchmarks.spot.fleet import FIXED, Fleet, Score
from benchmarks.spot.pool import RATES, Pool

TUNING_SEEDS, HELD_OUT_SEED = (0, 3), 4


def line(name: str, score: Score) -> str:
    figures = f"{score.saving:7.1%}{score.failed:8}{score.missed:8}"
    figures += f"{score.free_saving:13.1%}{fmean(score.delays):+8.1%}"
    claim = f"{score.claimed / score.on_demand_cost:9.1%}" if score.claimed else ""
    why = ", ".join(f"{code} {cost / score.on_demand_cost:.0%}" for code, cost in score.why.most_common())
    return f"  {name:24}{figures}{claim}  {why}".rstrip()


@click.command()
@click.argument("rates", nargs=-1, type=click.Choice(list(RATES)))
@click.option("--seed", default=HELD_OUT_SEED, help=f"Rules were tuned on {TUNING_SEEDS} alone.")
@click.option("--jobs", default=20)
@click.option("--days", default=100)
@click.option("--sizing/--no-sizing", default=True, help="Also with sizing on, which takes most of the time.")
def main(rates: tuple[str, ...], seed: int, jobs: int, days: int, sizing: bool) -> None:
    """Compare ways of placing a simulated fleet with running all of it On-Demand, as requested."""
    cluster = Fleet(list(fleet(seed, days, jobs)))
    deadlines = sum(map(bool, cluster.deadlines.values()))
    print(f"{len(cluster.runs):,} runs of {jobs} jobs, {deadlines} of them with a deadline")
    print(f"  {'':24}  saved  failed  missed  free: saved  slower  claimed")
    if sizing:
        print(line("sizing alone", cluster.product(Pool("calm", seed, days), sizing=True, spot=False)))
    for rate in rates or RATES:
        pool = Pool(rate, seed, days)
        print(f"{rate}: the pool is lost every {RATES[rate][0]:g} hours")
        for name in FIXED:
            print(line(name, cluster.fixed(name, pool)))
        print(line("auto", cluster.product(pool, sizing=False, spot=True)), flush=True)
        if sizing:
            print(line("auto with sizing", cluster.product(pool, sizing=True, spot=True)), flush=True)


if __name__ == "__main__":
    main()
