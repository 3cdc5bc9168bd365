"""One seed's fresh stack, some hours of triggers and faults, and the check at the end."""

import random
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from unittest.mock import patch

from benchmarks.faults import invariants
from benchmarks.faults.callers import Callers
from benchmarks.faults.faults import FLOW_SERVICES, SERVICES, Faults
from benchmarks.faults.net_invariants import of_net_and_alerts
from benchmarks.faults.releases import SETTLED, Releases
from benchmarks.faults.world import HOUR, MINUTE, TEMPLATES, Spark, config, size_of_run
from rightsizer.safety_net.request import carries_plugin
from rightsizer_tools.demo.clickstream import ClickStream
from rightsizer_tools.local.cloudformation import Assembly, synthesise
from rightsizer_tools.local.emr import Result, upload
from rightsizer_tools.local.lambdas import FunctionError
from rightsizer_tools.local.moto_shortcuts import FastStack
from rightsizer_tools.local.stack import LocalStack

_FIRST_DAY = datetime(2027, 3, 1, tzinfo=UTC)
_ALERTS = ("To undo its sizing", "shrunk jobs ended badly", "runs as written", "switched off for a week")


@dataclass
class Episode:
    broken: list[tuple[str, str]]
    counts: Counter[str]
    struck: set[tuple[str, str, str]]


@cache
def assembly() -> Assembly:
    return synthesise(config(), TEMPLATES)


def play(seed: int, triggers: int, with_flow: bool = False, with_upgrade: bool = False) -> Episode:
    """Triggers come about one a minute.

    With `with_upgrade`, the stack begins as the last release, and is upgraded on the way.
    """
    chance, counts, within_s = random.Random(seed), Counter[str](), triggers * MINUTE
    start = _FIRST_DAY + timedelta(hours=chance.randrange(24))
    settings = config("apply" if with_flow else "off")
    with FastStack(settings, lambda _: Result(False, 0), assembly(), start) as stack:
        timeline = stack.timeline
        upload("s3://code/job.py", b"first release")
        upload("s3://lake/limited/part-0", b"some rows")
        stack.emr.engine = spark = Spark(timeline, chance, counts)
        callers = Callers(stack, chance, counts)
        faults = Faults(stack, chance, counts, callers.meddle)
        callers.plan(triggers, within_s)
        upgraded = start
        if with_upgrade:
            at_s = within_s * chance.uniform(0.25, 0.75)
            timeline.after(at_s, Releases(stack, chance, counts).upgrade)
            upgraded = start + timedelta(seconds=at_s) + SETTLED
        for service in chance.sample(SERVICES + FLOW_SERVICES * with_flow, 2 + triggers // 60):
            timeline.after(chance.uniform(0, within_s), partial(faults.start_outage, service))
        clicks = _start_flow(stack, chance, within_s) if with_flow else None
        timeline.advance(within_s + 10 * MINUTE)

        broken, capped = [], set(stack.emr.runs if clicks else ())
        if clicks:
            broken += invariants.of_flow(stack, clicks)
            counts.update(f"resize: {change.service}" for change in stack.capacity.limits.changes)
            _stop_flow(stack, clicks)
        timeline.advance(HOUR)
        faults.on = False
        executions = stack.step_functions.executions.values()
        for _ in range(48):
            timeline.advance(HOUR / 2)
            last_ending = max(run.get("finishedAt", timeline.now()) for run in stack.emr.runs.values())
            if timeline.now() - last_ending > timedelta(hours=2.5):
                break
        broken += invariants.of_jobs(stack, spark, faults, callers.triggers, capped)
        broken += of_net_and_alerts(stack, spark, faults, upgraded)

        counts.update(f"execution: {each.status}" for each in executions)
        counts.update(f"alert: {kind}" for each in stack.topic.alerts for kind in _ALERTS if kind in each)
        for run in stack.emr.runs.values():
            counts["run: with the plugin"] += carries_plugin(run)
            if job := settings.job(run["name"]).request:
                counts["run: at another size than requested"] += size_of_run(run) != size_of_run(job)
    return Episode(broken, counts, faults.struck)


def _start_flow(stack: LocalStack, chance: random.Random, within_s: int) -> ClickStream:
    def another_tick() -> None:
        with suppress(FunctionError):
            stack.lambdas.call(stack.lambdas.name_of("flow_tick"), {"flow": "clicks"})

    for _ in range(within_s // (5 * MINUTE)):
        stack.timeline.after(chance.uniform(0, within_s), another_tick)
    return ClickStream(stack.capacity.cloudwatch, stack.timeline, lambda _: chance.choice([50, 50, 60_000]))


def _stop_flow(stack: LocalStack, clicks: ClickStream) -> None:
    """Ticks through the long, quiet end would take most of the time."""
    stack.reconfigure(config("off"))
    stack.enter_context(patch.object(clicks, "sizes", partial(dict, clicks.minutes[-1].units)))
