"""What may be cut at all. A wrong guess may cost time, and never the run, so each cut needs a way back."""

import math
from collections.abc import Iterator

from msgspec.structs import asdict

from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.limits.limit import Limit, largest, values_of
from rightsizer.sizing.reasons import Reason, because
from rightsizer.spark.dimensions import MEMORY
from rightsizer.spark.properties import UNBOUNDED

UNSEEN_INPUT = 2
"""Times the largest input that has run. Past it, the job's history says little."""


def too_soon(evidence: Evidence) -> Reason | None:
    """Why nothing may be cut yet, if so."""
    newest = evidence.history[-1].usage if evidence.history else None
    if newest and newest.local:
        return because("local mode")
    progress = {"have": len(evidence.reliable), "need": evidence.policy.min_runs}
    if progress["have"] >= progress["need"]:
        return None
    own = {run.id for run in evidence.same_request}
    if any(run.id not in own and not run.context.backfill for run in evidence.history):
        return because("edited request", **progress)
    if evidence.history[1:] and not evidence.latest:
        return because("min_runs.backfills", **progress)
    if evidence.latest and evidence.latest.uncertainty:
        return because("min_runs.uncertain", why=evidence.latest.uncertainty, **progress)
    return because("min_runs", **progress)


def ways_back(evidence: Evidence) -> Iterator[Limit]:
    asked, context, rerunnable = evidence.asked, evidence.context, evidence.policy.rerunnable
    if (growth := evidence.growth_beyond(evidence.reliable)) > UNSEEN_INPUT:
        yield Limit(because("unseen input", growth=growth), asdict(asked))
    if context.for_person:  # who reads the advice, and decides
        return
    if not context.can_restore:
        half = asked.executors if asked.executors == UNBOUNDED else math.ceil(asked.executors / 2)
        cores = asked.cores if asked.executors > 1 else math.ceil(asked.cores / 2)
        yield Limit(because("no restore"), {"executors": half, "cores": cores})
        if evidence.has_new_value:
            yield Limit(because("new value"), values_of(asked, ("executors", "cores")))
    if not (context.can_rescue or rerunnable):
        yield Limit(because("no rescue"), values_of(asked, MEMORY["executor"]))
    if not rerunnable:
        yield Limit(because("driver.no_rerun"), values_of(asked, MEMORY["driver"]))


def no_experiment(evidence: Evidence) -> Iterator[Limit]:
    """Runs that are not the ones to try a new size on."""
    good, context = evidence.last_good, evidence.context
    if context.retry:
        yield Limit(because("retry"), asdict(largest([good, evidence.asked])))
    elif context.backfill or context.probe_in_flight:
        yield Limit(because("backfill" if context.backfill else "probe in flight", size=good), asdict(good))
