"""Durations that can't be true. One of years, from a wrong clock or an edited log, would swamp a report."""

from itertools import pairwise

from rightsizer.eventlog.profile import RunProfile

_DAY_S = 86_400
_LONGEST_SILENCE_S = 30 * _DAY_S
_IMPLAUSIBLE = "its clock jumps by over 30 days, so its duration is unknown"


def with_plausible_duration(profile: RunProfile) -> RunProfile:
    """A run may last for years, but then its jobs, stages and executors come and go all the while."""
    duration_s = profile.duration_s
    if duration_s is None or duration_s <= _LONGEST_SILENCE_S:
        return profile
    moments = [job.submitted_s for job in profile.jobs]
    moments += [stage.submitted_s for stage in profile.stages]
    moments += [executor.added_s for executor in profile.executors]
    times = sorted([0, duration_s, *(moment for moment in moments if moment < duration_s)])
    if any(after - before > _LONGEST_SILENCE_S for before, after in pairwise(times)):
        profile.duration_s = None
        profile.damage = [*profile.damage, _IMPLAUSIBLE]
    return profile
