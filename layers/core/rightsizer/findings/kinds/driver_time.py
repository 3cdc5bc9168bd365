"""Executors are held while the driver works or waits, and no stage runs."""

import re
from collections.abc import Iterator

from rightsizer.findings.run import Gap, PricedRun
from rightsizer.findings.waste import IdleTime
from rightsizer.findings.wording import seconds

_START_S = 5
"""A new session takes this long after its first executor's start to plan its first query."""
_LONG_S, _PLANNING_S = 1, 0.3
_MANY_ACTIONS = 30
_INTERACTIVE = re.compile(r" at (<console>|<stdin>|<ipython|command-\d)")


def missing_data(run: PricedRun) -> str | None:
    if run.profile.streaming:
        return "a way to tell a stream's waits from its driver's work"
    # Where events were dropped, a gap may be a stage that is missing.
    return "some of its events" if run.profile.damage else None


def find(run: PricedRun) -> Iterator[IdleTime]:
    first_s = min(executor.added_s for executor in run.profile.executors)
    actions = len({run.action_of(stage) for stage in run.stages})
    short = [gap for gap in run.gaps if gap.before and gap.after and gap.seconds < _LONG_S]
    for gap in short if actions >= _MANY_ACTIONS else ():
        evidence = (
            f"{actions:,} actions ran one after another, with {len(short):,} short pauses between stages."
        )
        fix = "Put the loop's actions into one query, or submit them from several threads."
        yield IdleTime("between actions", evidence, fix, gap[:2], run.cost(*gap[:2]))
    shell = _fix_for_shell(run)
    for gap in run.gaps:
        start_s = gap.start_s + _PLANNING_S if gap.before else first_s + _START_S
        with_executors_s = run.with_executors.area(start_s, gap.end_s)
        if gap.seconds >= _LONG_S and with_executors_s and (stage := gap.before or gap.after):
            evidence = f"No stage ran for {seconds(gap.seconds)}, with {run.slots(*gap[:2]):,} slots held."
            when = "after" if gap.before else "before"
            span = start_s, gap.end_s
            if shell and (
                run.query_of(gap.before) is None or run.query_of(gap.before) != run.query_of(gap.after)
            ):
                yield IdleTime("between commands", evidence, shell, span, run.cost(*span))
            else:
                yield IdleTime(stage, evidence, _fix(run, gap), span, run.cost(*span), when)


def _fix_for_shell(run: PricedRun) -> str | None:
    if not any(_INTERACTIVE.search(stage.name) for stage in run.stages):
        return None
    fix = "This is a shell or a notebook. Close it when it is not in use"
    return f"{fix}, or lower its minExecutors." if run.dynamic else f"{fix}, or give it dynamic allocation."


def _fix(run: PricedRun, gap: Gap) -> str:
    if not gap.after:
        if gap.before and gap.before.name.startswith(("collect", "toPandas")):
            return "Bring less to the driver, or call spark.stop() before working on what was collected."
        if gap.before and gap.before.output_bytes:
            return "Call spark.stop() after the write. If its commit is slow, use a committer made for S3."
        return "Call spark.stop() as soon as the last action is done."
    if not gap.before:
        fix = "Do the set-up, and wait for inputs, before the session starts"
    elif (query := run.query_of(gap.before)) is not None and query == run.query_of(gap.after):
        fix = (
            "The driver was planning, listing or building a broadcast. Simplify the query, or broadcast less"
        )
    elif gap.before.output_bytes:
        fix = "Look at the write's commit and at the code after it, and use a committer made for S3"
    else:
        fix = "Move the work that follows this action into Spark, or out of the job"
    return f"{fix}." if run.dynamic else f"{fix}. Dynamic allocation would release executors in a long pause."
