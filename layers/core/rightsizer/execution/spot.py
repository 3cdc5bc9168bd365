"""Spot's part in planning a run and in recording it."""

import logging
from datetime import datetime

from rightsizer.aws.store.spot import sample_record, samples_of
from rightsizer.safety_net.records import JobNet, Net
from rightsizer.safety_net.signs import task_code_signs
from rightsizer.sizing.decide import decide
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, Run, RunContext
from rightsizer.spark.job_request import JobRequest, properties_of, with_properties
from rightsizer.spark.size import Request
from rightsizer.spark.stated import Stated
from rightsizer.spot.conditions import Conditions, Sample, conditions_from
from rightsizer.spot.decide import place
from rightsizer.spot.placement import more_attempts, placements, spot_settings


def cluster_to_watch(known: JobNet, policy: Policy) -> str | None:
    """A job with Spot off is advised at the starting rate, which spares each of its runs a query."""
    return known.platform.cluster if known.platform and policy.spot == "auto" else None


def conditions_on(cluster: str | None, now: datetime) -> Conditions:
    return conditions_from(samples_of(cluster) if cluster else [], now)


def size_and_place(
    request: Request, history: list[Run], policy: Policy, context: RunContext, cluster: str, now: datetime
) -> Decision:
    """For Plan, which need not work out what Spot would save a job that has it off."""
    sized = decide(request, history, policy, context, now)
    if policy.spot == "off":
        return sized
    return place(sized, request, history, policy, context, conditions_on(cluster, now), now)


def with_spot_advice(
    sized: Decision,
    request: Request,
    history: list[Run],
    policy: Policy,
    context: RunContext,
    conditions: Conditions,
    now: datetime,
) -> Decision:
    """For the views. A fault here must not hold up a run's record."""
    try:
        return place(sized, request, history, policy, context, conditions, now)
    except Exception:
        logging.getLogger(__name__).exception("Could not advise on Spot")
        return sized


def with_spot(
    request: JobRequest, stated: Stated, policy: Policy, net: Net, decision: Decision
) -> JobRequest:
    """`request` carries the plugin already. Without that, these properties would move no pod."""
    if not (decision.applied and decision.spot_share):
        return request
    settings = spot_settings(placements(stated, policy), decision.spot_share, decision.size.executors)
    # A job that demands Spot gets its way back even where its tasks may not repeat, but no more attempts.
    settings |= more_attempts(properties_of(request)) if net.can_rescue else {}
    return with_properties(request, settings | (task_code_signs() if net.checks_stages else {}))


def note_conditions(job: str, run: Run, cluster: str, ended_at: datetime) -> None:
    if (use := run.spot) and (use.seconds or use.no_room):
        sample_record(cluster, run.id).revise(lambda _: Sample(ended_at, use, job))
