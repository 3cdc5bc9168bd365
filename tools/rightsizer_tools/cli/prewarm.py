import math
from pathlib import Path

import click

from rightsizer import clock
from rightsizer.config.yaml_text import read_limited
from rightsizer.errors import BadInput
from rightsizer.prewarm.manifests import SMALL_IMAGE, as_yaml, manifests_of, waits_in
from rightsizer.prewarm.plan import WarmingPlan, plan_warming
from rightsizer.prewarm.waits import Wait
from rightsizer_tools.cli.target_options import target_options
from rightsizer_tools.control.roster import roster
from rightsizer_tools.target import Target
from rightsizer_tools.terminal import err, json_option, print_json, print_table, printable
from rightsizer_tools.warming import candidates
from rightsizer_tools.wording import dollars, duration


@click.command()
@click.option("--budget", default=100.0, show_default=True, help="The most dollars to spend in a month.")
@click.option("--keep", type=Path, help="The manifests now in force. Their jobs no longer show their waits.")
@click.option("--cluster", "clusters", multiple=True, help="Only this virtual cluster's jobs. Repeatable.")
@click.option(
    "--image",
    default=SMALL_IMAGE,
    show_default=True,
    help="For jobs that name no image. Give EMR's, and new nodes pull it ahead too.",
)
@click.option(
    "--pod-start",
    type=click.IntRange(0, 600),
    default=20,
    show_default=True,
    help="The seconds that an executor takes to start on a node that is already up.",
)
@target_options
@json_option
def command(
    budget: float,
    keep: Path | None,
    clusters: tuple[str, ...],
    image: str,
    pod_start: int,
    target: Target,
    as_json: bool,
) -> None:
    """Print Kubernetes manifests that bring nodes up shortly before the runs that wait for them.

    What that saves and costs, and why a job is left out, goes to standard error.
    """
    if not 0 <= budget < math.inf:
        raise BadInput("--budget takes a number of dollars, such as 100.")
    if not image.strip():
        raise BadInput("--image takes the name of an image.")
    known_waits = _waits_kept(keep) if keep else {}
    with target.connected() as config:
        if unknown := set(clusters) - set(config.virtual_clusters):
            raise BadInput(f"{min(unknown)} is not among the stack's virtual_clusters.")
        now, members = clock.now(), roster(config)
        found = list(candidates(members, config, clusters or config.virtual_clusters, known_waits, now))
        plan = plan_warming(found, budget, pod_start, now)
        for job in {each.name for each in members} - {each.job for each in found}:
            plan.skipped[job] = "It has no runs of its own on these clusters."
    manifests = manifests_of(plan.placeholders, config.name, image)
    minutes = sum(gain.monthly_minutes for gain in plan.gains)
    cost = sum(gain.monthly_cost for gain in plan.gains)
    if as_json:
        totals = {"monthly_minutes": minutes, "monthly_cost": cost, "budget": budget}
        skipped = dict(sorted(plan.skipped.items()))
        print_json(totals | {"jobs": plan.gains, "skipped": skipped, "manifests": manifests})
        return
    click.echo(as_yaml(manifests), nl=False)
    _print_jobs(plan)
    err.print(
        f"Runs would wait about {minutes:,.0f} minutes less a month. "
        f"The placeholders would cost up to {dollars(cost)} a month, of a budget of {dollars(budget)}."
    )


def _waits_kept(path: Path) -> dict[str, Wait]:
    text = read_limited(path)
    try:
        return waits_in(text)
    except BadInput as error:
        raise BadInput(f"--keep can't use {path}: {error}.") from None


def _print_jobs(plan: WarmingPlan) -> None:
    rows = [
        (
            each.job,
            each.pods,
            duration(each.sooner_s),
            f"{each.monthly_minutes:,.0f}",
            dollars(each.monthly_cost),
        )
        for each in plan.gains
    ]
    if rows:
        print_table(("Job", "Pods", "Sooner by", "Minutes a month", "Cost a month"), rows, console=err)
    for job, reason in sorted(plan.skipped.items()):
        err.print(printable(f"Skipped {job}. {reason}"), soft_wrap=True)
