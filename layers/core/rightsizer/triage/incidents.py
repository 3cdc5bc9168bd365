"""Which alerts to send for runs that ended badly: one each, or one for all when many jobs fail together."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from rightsizer.sizing.records import Blame
from rightsizer.triage.verdict import MEANINGS

INCIDENT_JOBS = 5
"""So many jobs with one verdict, each within `INCIDENT_GAP` of the last, are an incident."""
INCIDENT_GAP = timedelta(hours=1)
_LONGEST_INCIDENT = timedelta(hours=12)
"""After this, one that goes on is announced again."""
_QUIET = timedelta(seconds=50)
"""Just under the queue's delay, after which each notice is looked at again."""
_LONGEST_WAIT = timedelta(minutes=10)
_NAMED = 20


class Notice(Struct, frozen=True, kw_only=True):
    """A run that people are to hear of."""

    job: str
    cluster: str
    run_id: str
    at: datetime
    verdict: Blame
    headline: str
    """As in "<job> <headline>"."""
    text: str
    undo: str
    next_step: str = ""
    awaits_log: bool = False
    told: bool = False


class Streak(Struct, frozen=True):
    """The jobs that have lately had one verdict."""

    jobs: list[str]
    """No more than make an incident."""
    first: datetime
    last: datetime

    def goes_on_at(self, time: datetime) -> bool:
        return time - self.last <= INCIDENT_GAP and time - self.first <= _LONGEST_INCIDENT


class Alert(NamedTuple):
    subject: str
    message: str


def ripe(notices: Sequence[Notice], now: datetime) -> list[Notice]:
    """Notices wait while more keep coming, so that runs which fail together are told together."""
    if any(now - notice.at >= _LONGEST_WAIT for notice in notices):
        return list(notices)
    if any(now - notice.at < _QUIET for notice in notices):
        return []
    return list(notices) if _is_crowd(notices) else [notice for notice in notices if not notice.awaits_log]


def alerts_for(
    notices: Sequence[Notice], streaks: dict[Blame, Streak], undo_all: str
) -> tuple[list[Alert], dict[Blame, Streak]]:
    """Also gives the streaks as they are afterwards. A run in an incident already announced gets no alert."""
    before, after, news = dict(streaks), dict(streaks), []
    for notice in sorted(notices, key=lambda notice: notice.at):
        streak = after.get(notice.verdict)
        if not (streak and streak.goes_on_at(notice.at)):
            streak = before[notice.verdict] = Streak([], notice.at, notice.at)
        jobs = list(dict.fromkeys([*streak.jobs, notice.job]))[:INCIDENT_JOBS]
        after[notice.verdict] = replace(streak, jobs=jobs, last=max(streak.last, notice.at))
        if len(before[notice.verdict].jobs) < INCIDENT_JOBS:
            news.append(notice)
    opened = [name for name in MEANINGS if any(each.verdict == name for each in news)]
    opened = [name for name in opened if len(after[name].jobs) == INCIDENT_JOBS]
    if opened or _is_crowd(news):
        return [_incident(news, {name: after[name] for name in opened}, undo_all)], after
    return [Alert(f"{each.job} {each.headline} (verdict: {each.verdict})", each.text) for each in news], after


def _is_crowd(notices: Sequence[Notice]) -> bool:
    return len({notice.job for notice in notices}) >= INCIDENT_JOBS


def _incident(notices: Sequence[Notice], opened: dict[Blame, Streak], undo_all: str) -> Alert:
    jobs: dict[Blame, dict[str, Notice | None]] = defaultdict(dict)
    for name, streak in opened.items():
        jobs[name] |= dict.fromkeys(streak.jobs)
    for notice in notices:
        jobs[notice.verdict][notice.job] = notice
    verdicts = sorted(jobs, key=lambda name: -len(jobs[name]))
    lines = []
    for name in verdicts:
        steps = [told.next_step for told in jobs[name].values() if told and told.next_step]
        step = f" What to do: {steps[0]}" if len(set(steps)) == 1 else ""
        lines.append(f"Verdict for {len(jobs[name])}: {name}, so {MEANINGS[name]}.{step}")
        for job, told in list(jobs[name].items())[:_NAMED]:
            undo = f" To undo its sizing: {told.undo}" if told and name == "sizing" else ""
            lines.append(
                f"  {job} {told.headline}, in run {told.run_id}.{undo}" if told else f"  {job}, earlier."
            )
        if len(jobs[name]) > _NAMED:
            lines.append(f"  And {len(jobs[name]) - _NAMED} more.")
    if opened:
        which = " or ".join(opened)
        lines.append(f"\nMore runs with the verdict {which} get no alert until an hour passes without one.")
    lines.append(f"\nFor a run's evidence and logs: rightsizer explain JOB\nTo undo all sizing: {undo_all}")
    total = len({job for each in jobs.values() for job in each})
    return Alert(f"{total} resized jobs ended badly (verdict: {', '.join(verdicts)})", "\n".join(lines))
