"""Whether the configured placements get pods."""

from collections.abc import Iterator

from rightsizer.aws import deployment
from rightsizer.aws.emr.run_logs import read_run_logs
from rightsizer.config.model import Config
from rightsizer.spark.job_request import JobRequest
from rightsizer.spark.nodes import Nodes
from rightsizer.spot.placement import PENDING_S, Placements, on_demand_nodes, spot_nodes, spot_settings
from rightsizer_tools.checks.finding import CheckResult, verdict
from rightsizer_tools.checks.safety_net import run_drill
from rightsizer_tools.checks.tiny_run import Wait

MOST_PLACEMENTS = 6
"""Each takes a run of a few minutes."""


def placement_findings(place: JobRequest, wait: Wait) -> Iterator[CheckResult]:
    """The plugin treats any placement alike, so On-Demand nodes are tried in the same way as Spot."""
    wanted = _placements(deployment.current().config)
    for index, (key, nodes) in enumerate(wanted):
        check, labels = f"smoke: {key}", ", ".join(map("=".join, nodes.selector.items()))
        if index >= MOST_PLACEMENTS:
            yield CheckResult(check, "unchecked", f"{labels}: only {MOST_PLACEMENTS} placements are tried.")
            continue
        run = run_drill(check, place, wait, spot_settings(Placements(spot=nodes), 1, 1))
        if isinstance(run, CheckResult):
            yield run
        elif not ((profile := read_run_logs(run).profile) and profile.reported("ready")):
            yield CheckResult(
                check, "unchecked", f"The plugin, which places pods, didn't report in run {run['id']}."
            )
        else:
            yield verdict(
                check,
                any(each.spot for each in profile.executors),
                f"an executor gets a node with {labels} within {PENDING_S} s.",
                f"Check that a node pool or group has those labels and room, and that {key} tolerates its "
                f"taints. See run {run['id']}.",
            )


def _placements(config: Config) -> list[tuple[str, Nodes]]:
    """Of every policy that has Spot on, or that describes its nodes in order to switch it on."""
    found: list[tuple[str, Nodes]] = []
    jobs = [*config.jobs.values(), *map(config.unnamed_job, config.patterns)]
    for policy in (config.defaults, *(job.policy for job in jobs)):
        if policy.spot == "auto" or policy.spot_nodes != Nodes():
            spot = spot_nodes(policy)
            both = {"spot_nodes": spot, "on_demand_nodes": on_demand_nodes(policy, tuple(spot.selector))}
            found += [(key, nodes) for key, nodes in both.items() if nodes and (key, nodes) not in found]
    return found
