"""What a finished run teaches of its net, its job and its platform. Learning a run again changes nothing."""

from datetime import datetime
from itertools import pairwise

from msgspec.structs import replace

from rightsizer.eventlog.profile import RunProfile
from rightsizer.safety_net.records import JobNet, Net, NetRun, Platform, PlatformState
from rightsizer.safety_net.repeatable import releases_after
from rightsizer.safety_net.wording import why_off

_RUNS_KEPT = 12
_FAULTS = {
    "download": "its jar could not be downloaded. Check the role with `rightsizer doctor`",
    "submit": "spark-submit failed before the job began",
    "plugin": "the run failed with an error that names the plugin",
}


def net_run(
    run_id: str, started_at: datetime, succeeded: bool, net: Net, profile: RunProfile | None
) -> NetRun:
    run = NetRun(id=run_id, started_at=started_at, carried=net.carried, succeeded=succeeded)
    if not (net.carried and profile) or net.fault:
        return run
    off = profile.reported("off")
    return replace(
        run,
        has_log=True,
        ready=any(report.what not in ("off", "cpu") for report in profile.reports),
        off=(off.fact("cause") or "error") if off else None,
    )


def as_it_was(net: Net, run: NetRun) -> Net:
    """The net that was planned, corrected by what the run reported."""
    if not run.carried:
        return net
    if net.fault:
        why = _FAULTS[net.fault]
    elif run.off:
        why = f"the plugin switched itself off, because {why_off(run.off)}"
    elif not run.ready:
        why = "it carried the plugin, " + (
            "which never reported" if run.has_log else "but no log shows that it worked"
        )
    elif net.state == "proving":
        return replace(net, reason="The safety net reported ready. This run's size did not yet rely on it.")
    else:
        return net
    since = " to the end" if run.ready else ""
    return Net(
        reason=f"No safety net{since}: {why}.", platform=net.platform, fault=net.fault, tried_in_vain=True
    )


def job_after(
    job: JobNet, run: NetRun, platform: Platform | None, profile: RunProfile | None, code: str
) -> JobNet:
    """`code` is the digest of the run's code."""
    known = next((each for each in job.runs if each.id == run.id), None)
    run = known if known and known.has_log and not run.has_log else run
    runs = sorted([*(each for each in job.runs if each.id != run.id), run], key=lambda each: each.started_at)
    kept = [each for before, each in pairwise([runs[0], *runs]) if each.carried or before.carried]
    seen = [*profile.hazards, *["streaming"] * profile.streaming] if profile else []
    if run.off in ("local_checkpoint", "barrier_stage"):
        seen.append(run.off)
    return replace(
        job,
        platform=platform if platform and (runs[-1] is run or not job.platform) else job.platform,
        runs=kept[-_RUNS_KEPT:],
        checked_releases=releases_after(job.checked_releases, code, profile),
        hazards=job.hazards
        | {each: max(run.started_at, job.hazards.get(each, run.started_at)) for each in seen},
    )


def platform_after(
    state: PlatformState, run: NetRun, net: Net, token: str, ended_at: datetime
) -> PlatformState:
    if state.trial and state.trial.holder == token:
        state = replace(state, trial=replace(state.trial, holder=None))
    if net.fault in ("download", "plugin") and not (state.broke_at and state.broke_at >= ended_at):
        return replace(state, broke_at=ended_at, broke_run=run.id)
    if run.ready and not state.proven:
        return replace(state, ready_at=max(run.started_at, state.ready_at or run.started_at))
    return state
