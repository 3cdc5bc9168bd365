"""The safety net's part in planning a run: whether the run gets it, and attaching it."""

import logging
from collections.abc import Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from rightsizer.agent.delivery import digest_of, jar_uri, packaged, publish
from rightsizer.aws import deployment
from rightsizer.aws.emr.clusters import has_lake_formation
from rightsizer.aws.store.attempts import attempt_record
from rightsizer.aws.store.nets import net_record, platform_record
from rightsizer.execution.plugin_settings import net_settings
from rightsizer.safety_net.readiness import no_net, readiness, with_trial
from rightsizer.safety_net.records import JobNet, Net, Platform, PlatformState, PluginTrial
from rightsizer.safety_net.request import platform_of, with_plugin
from rightsizer.safety_net.signs import sign_properties
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, Run, RunContext
from rightsizer.spark.job_request import JobRequest, driver_of
from rightsizer.spark.parsed import Parsed
from rightsizer.spark.plugin import JAR
from rightsizer.spark.stated import Stated

_RECENT = 10
_LONGEST_PLANNING = timedelta(minutes=10)
_LONGEST_PARAMETERS = 100_000
"""EMR takes 102,400 characters, and the size and logging have theirs to add."""


def net_for(
    job: str,
    parsed: Parsed,
    stated: Stated,
    history: Sequence[Run],
    policy: Policy,
    context: RunContext,
    token: str,
    now: datetime,
) -> Net:
    """All that can fail is done here, before the size is decided, so that no size relies on a net in vain."""
    try:
        platform = platform_for(
            parsed, look_up=policy.safety_net and policy.mode != "off" and not context.paused
        )
        known = _known(job, platform, history)
        state = platform_record(platform.key).read()
        net = readiness(
            known,
            state,
            policy,
            now,
            stated=stated,
            code=context.traits["code"],
            paused=context.paused,
            retry=context.retry,
        )
        if not net.carried:
            return net
        publish(JAR, packaged(JAR))
        if (state and state.proven) or _take_trial(platform, job, token, now):
            return net
        return no_net(
            f"it is not yet proven on {platform.described}, and it is another run's turn to try it", platform
        )
    except Exception as error:  # the net must not cost a run its sizing
        return _failed(job, error)


def net_in_hindsight(
    job: str, parsed: Parsed, stated: Stated, history: Sequence[Run], policy: Policy, context: RunContext
) -> Net:
    """For a run that others started. `policy` is in shadow mode."""
    try:
        platform = platform_for(parsed, look_up=policy.safety_net)
        net = readiness(
            _known(job, platform, history),
            platform_record(platform.key).read(),
            policy,
            context.logical_date,
            stated=stated,
            code=context.traits["code"],
        )
    except Exception as error:  # nor its record
        return _failed(job, error)
    return replace(net, reason=net.reason.replace("in shadow mode", "on a run that Rightsizer only observed"))


def relying_on(net: Net, context: RunContext) -> RunContext:
    return replace(context, can_restore=net.can_restore, can_rescue=net.can_rescue)


def with_net(request: JobRequest, net: Net, decision: Decision) -> JobRequest:
    if not net.carried:
        return request
    settings = net_settings(net, decision.size, decision.fallback) if decision.fallback else {}
    return with_plugin(request, jar_uri(), settings)


def platform_for(parsed: Parsed, *, look_up: bool) -> Platform:
    """`look_up` also asks about the cluster."""
    config, cluster = deployment.current().config, parsed.request["virtualClusterId"]
    platform = platform_of(parsed, digest_of(packaged(JAR)), config.execution_roles)
    if platform.obstacle or not look_up:
        return platform
    if cluster not in config.virtual_clusters:
        return replace(
            platform, obstacle="its cluster is not in virtual_clusters, so no run there is recorded"
        )
    if has_lake_formation(cluster):
        why = "its cluster's security configuration switches on Lake Formation, which blocks extra jars"
        return replace(platform, obstacle=why)
    parameters, key = driver_of(with_plugin(parsed.request, jar_uri(), sign_properties()))
    if len(parameters[key]) > _LONGEST_PARAMETERS:
        return replace(platform, obstacle="its parameters are too long for EMR to take the plugin's as well")
    return platform


def _known(job: str, platform: Platform, history: Sequence[Run]) -> JobNet:
    known = net_record(job).read() or JobNet(job=job)
    # The history may be older than the job's record of its net.
    streamed = [run.started_at for run in history[-_RECENT:] if run.usage and run.usage.streaming]
    return replace(
        known, platform=platform, hazards=({"streaming": streamed[-1]} if streamed else {}) | known.hazards
    )


def _failed(job: str, error: Exception) -> Net:
    logging.getLogger(__name__).exception("Could not prepare the safety net for %s", job)
    return no_net(f"preparing it failed with {type(error).__name__}")


def _take_trial(platform: Platform, job: str, token: str, now: datetime) -> bool:
    def edit(known: PlatformState | None) -> PlatformState:
        known = known or PlatformState(key=platform.key, described=platform.described)
        if known.trial and known.trial.holder != token and _went_unused(known.trial, now):
            known = replace(known, trial=replace(known.trial, holder=None))
        return with_trial(known, job, token, now)

    trial = platform_record(platform.key).revise(edit).trial
    return trial is not None and trial.holder == token


def _went_unused(trial: PluginTrial, now: datetime) -> bool:
    """Its holder's planning failed after it had taken the turn, or EMR refused the request."""
    attempt = attempt_record(trial.holder).read() if trial.holder else None
    if attempt is None:
        return now - trial.since > _LONGEST_PLANNING
    # Not by its net: during a deployment, the first release's Launch can store it again without that field.
    return not attempt.plan.changed or attempt.rejection is not None
