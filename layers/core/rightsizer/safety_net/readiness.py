"""Whether a job's next run carries the plugin, and whether its size may rely on that."""

from datetime import datetime, timedelta
from typing import Protocol

from msgspec.structs import replace

from rightsizer.safety_net.records import SWITCHED_OFF_FOR, JobNet, Net, Platform, PlatformState, PluginTrial
from rightsizer.safety_net.repeatable import RepeatPolicy, may_repeat
from rightsizer.safety_net.wording import why_off
from rightsizer.spark.stated import Stated

_LONGEST_TRIAL = timedelta(hours=6)
"""Frees a platform whose turn went to a run that is long, or is never started."""
_HAZARD_KEPT = timedelta(days=400)
"""A job may take its hazardous branch only at the end of a year."""
_RULED_OUT = {
    "streaming": "it is a streaming job",
    "local_checkpoint": "it uses localCheckpoint, whose data dies with its executor",
    "barrier_stage": "it has barrier stages, which can't start while executors are replaced",
}


class NetPolicy(RepeatPolicy, Protocol):
    @property
    def mode(self) -> str: ...
    @property
    def safety_net(self) -> bool: ...


def readiness(
    job: JobNet,
    state: PlatformState | None,
    policy: NetPolicy,
    now: datetime,
    *,
    stated: Stated,
    code: str,
    paused: bool = False,
    retry: bool = False,
) -> Net:
    """`code` is the digest of the run's code.

    On a platform that isn't proven, the run must also get its turn: see `with_trial`.
    """
    platform = job.platform
    hazards = {hazard for hazard, seen in job.hazards.items() if now - seen < _HAZARD_KEPT}
    if why := _ruled_out(platform, hazards, state, policy, paused, now):
        return no_net(why, platform)
    if stated.claims_cap_count:
        return no_net("it waits to reuse its volume claims, so it could not be given more pods", platform)

    repeats = may_repeat(hazards, job.checked_releases, policy, stated, code)
    limits = f" {repeats.why_not}" if repeats.why_not else ""
    able = Net(
        can_restore=True, can_rescue=not repeats.why_not, checks_stages=repeats.by_history, platform=platform
    )
    if policy.mode != "apply":
        reason = "No safety net in shadow mode. The advice assumes the one that apply mode would attach."
        return replace(able, state="assumed", reason=reason + limits)
    if why := _resting(job, now):
        return no_net(why, platform)
    if not (lacking := _proof_lacking(job, state)):
        return replace(able, state="ready", reason="The safety net is ready." + limits)
    if retry:
        return no_net("this run is a retry, so it doesn't carry the plugin", platform)
    return Net(
        state="proving",
        reason=f"The safety net is on trial, and no size relies on it: {lacking}.",
        platform=platform,
    )


def no_net(why: str, platform: Platform | None = None) -> Net:
    return Net(reason=f"No safety net: {why}.", platform=platform)


def with_trial(state: PlatformState, job: str, holder: str, now: datetime) -> PlatformState:
    """Gives `holder` the turn, if it is free. One run at a time risks a plugin that has never worked here."""
    trial = state.trial
    if trial and trial.holder == holder:
        return state
    if trial and trial.holder and now - trial.since < _LONGEST_TRIAL:
        return replace(state, trial=replace(trial, wanted=trial.wanted or job != trial.job))
    if trial and trial.job == job and trial.wanted:  # or a job that always starts first would take every turn
        return replace(state, trial=None)
    return replace(state, trial=PluginTrial(job=job, holder=holder, since=now))


def _ruled_out(
    platform: Platform | None,
    hazards: set[str],
    state: PlatformState | None,
    policy: NetPolicy,
    paused: bool,
    now: datetime,
) -> str | None:
    if not policy.safety_net:
        return "its policy has safety_net: false"
    if paused or policy.mode == "off":
        return f"sizing is {'paused' if paused else 'off'}"
    if platform and platform.obstacle:
        return platform.obstacle
    if state and state.is_off(now):
        return (
            f"the plugin is switched off until {state.off_until:%F} on {state.described}, "
            f"where run {state.broke_run} failed with an error that names it"
        )
    return next((why for hazard, why in _RULED_OUT.items() if hazard in hazards), None)


def _resting(job: JobNet, now: datetime) -> str | None:
    """After a failure that the plugin may have caused, one run goes without it. If that one succeeds and the
    plugin's next run fails again, the job goes without it for a week, and twice as long each further time."""
    if not job.runs:
        return None
    if job.runs[-1].suspect:
        return f"run {job.runs[-1].id} failed before the plugin had reported, so one run goes without it"
    suspects = []
    for run in reversed(job.runs):
        if run.suspect:
            suspects.append(run)
        elif run.carried or not run.succeeded:  # the plugin worked, or the job fails without it too
            break
    if len(suspects) < 2:
        return None
    until = suspects[0].started_at + SWITCHED_OFF_FOR * 2 ** (len(suspects) - 2)
    if now >= until:
        return None
    return (
        f"its last {len(suspects)} runs with the plugin failed, and those without did not. "
        f"It is tried again on {until:%F}"
    )


def _proof_lacking(job: JobNet, state: PlatformState | None) -> str | None:
    last = next((run for run in reversed(job.runs) if run.carried and run.has_log), None)
    if last is None:
        return "no run of this job has yet reported it ready"
    if last.off:
        return f"in run {last.id} it switched itself off, because {why_off(last.off)}"
    if not last.ready:
        return f"run {last.id} did not report it ready"
    if not (state and state.proven):
        return "no run has yet reported it ready with this release, image, role and jar"
    return None
