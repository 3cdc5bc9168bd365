"""The fleet's jobs, each with traits drawn at random, and what each of their runs truly needs."""

import math
import random
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from rightsizer.sizing.records import Input, RunContext
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import Request

GIB = 2**30
TRAITS = {
    "daily jar": 0.4,
    "ids": 0.4,
    "spot": 0.25,
    "weekly peak": 0.2,
    "month end": 0.25,
    "quarter close": 0.15,
    "year end": 0.1,
    "tenants": 0.12,
    "date ranges": 0.1,
    "heavy nights": 0.5,
    "jump with a release": 0.25,
    "jump without one": 0.2,
    "tight request": 0.15,
    "slow on a small heap": 0.2,
    "flaky": 0.15,
    "dynamic": 0.25,
    "python": 0.3,
    "measured": 0.3,
    "cache": 0.15,
    "large driver": 0.2,
    "heavy driver": 0.15,
    "effects": 0.2,
    "no net": 0.1,
    "busy": 0.3,
    "busy nights": 0.2,
}
"""The share of jobs that has each."""
CPU_SHARES = (0.05, 0.08, 0.29, 0.56, 0.57, 0.6, 0.69, 0.73, 0.89, 0.95)
"""Of task time, at every tenth of the 27 public logs that have over ten seconds of tasks."""
BESIDE_TASKS = 0.1
"""Cores per busy slot that a pod uses and the log's task CPU leaves out."""
SCHEDULES = (*["hourly"] * 2, *["monthly"] * 4, *["overlapping"] * 4, *["daily"] * 50)


@dataclass(frozen=True)
class Stage:
    tasks: int
    mean_s: float
    spread: float
    """A fifth of the tasks take this many times as long as the others."""
    cpu: float = 1
    """The cores that one of its tasks uses."""


@dataclass(frozen=True)
class Night:
    """One trigger."""

    context: RunContext
    code: str
    volume: float
    stages: tuple[Stage, ...]
    task_mib: float
    """Of heap, for each task that runs at once."""
    outside_mib: float
    """Beside the heap, likewise."""
    peak_noise: float
    pod_start_s: float
    fails_anyway: bool
    driver_mib: float


@dataclass(frozen=True)
class Job:
    name: str
    schedule: str
    traits: frozenset[str]
    asked: Size
    nights: list[Night]
    fixed_mib: float
    """Of heap, once for each executor."""
    visible: float
    """The share of the heap needed that shows in the sampled peak."""
    garbage: float
    """The share of the heap given that shows in it."""
    cache_mib: float
    driver_s: float

    @property
    def has_net(self) -> bool:
        return "no net" not in self.traits

    @property
    def may_repeat(self) -> bool:
        return "effects" not in self.traits

    def request(self, night: Night) -> Request:
        size, dynamic = self.asked, "dynamic" in self.traits
        properties = {
            f"spark.{'dynamicAllocation.maxExecutors' if dynamic else 'executor.instances'}": str(
                size.executors
            ),
            "spark.dynamicAllocation.enabled": str(dynamic).lower(),
            "spark.executor.cores": str(size.cores),
            "spark.executor.memory": f"{size.heap_mib}m",
            "spark.driver.memory": f"{size.driver_heap_mib}m",
        }
        return Request(properties=properties, python="python" in self.traits, code=night.code)


def fleet(seed: int, days: int, jobs: int = len(SCHEDULES)) -> Iterator[Job]:
    for number in range(jobs):
        # Every seventh, so that a fleet's first jobs have a mix of schedules.
        schedule = SCHEDULES[(number * 7 + 10) % len(SCHEDULES)]
        yield draw_job(f"{seed}-{number}", schedule, days)


def draw_job(name: str, schedule: str, days: int) -> Job:
    chance = random.Random(name)
    traits = frozenset(trait for trait, share in TRAITS.items() if chance.random() < share)
    cores, python = chance.choice((2, 4, 4, 4, 8)), "python" in traits
    stages = _draw_stages(chance, short=schedule == "hourly")
    fixed_mib, task_mib = chance.uniform(350, 900), math.exp(chance.uniform(math.log(100), math.log(1500)))
    outside_mib = chance.uniform(150, 700) if python else 20
    nights = list(_nights(chance, schedule, traits, stages, task_mib, outside_mib))
    # People size a request for the heaviest night, and then add to it.
    slack = 1.1 if "tight request" in traits else chance.uniform(1.3, 3)
    heaviest = max(fixed_mib + cores * night.task_mib for night in nights)
    heap = min(max(slack * heaviest, cores * 1024), max(1.1 * heaviest, 40 * 1024))
    # And they raise it until Python's workers fit in the pod too.
    whole_pod = heaviest + 280 + cores * max(night.outside_mib for night in nights)
    heap = math.ceil(max(heap, python * whole_pod / 1.1) / 1024) * 1024
    useful = sum(stage.tasks * stage.mean_s for stage in stages) / sum(3 * stage.mean_s for stage in stages)
    executors = useful / cores * (1 if traits & {"tight request", "busy"} else chance.uniform(1.5, 5))
    driver = 16384 if "large driver" in traits else chance.choice((2048, 4096))
    driver = max(driver, 1024 * math.ceil(1.2 * max(night.driver_mib for night in nights) / 1024))
    share = 0.4 if python else 0.1
    asked = Size(
        executors=min(100, max(2, round(executors))),
        cores=cores,
        heap_mib=heap,
        overhead_mib=max(384, int(share * heap)),
        driver_heap_mib=driver,
        driver_overhead_mib=max(384, int(share * driver)),
    )
    end = nights[0].context.logical_date + timedelta(days=days)
    return Job(
        name=name,
        schedule=schedule,
        traits=traits,
        asked=asked,
        nights=[night for night in nights if night.context.logical_date < end],
        fixed_mib=fixed_mib,
        visible=chance.uniform(0.7, 1),
        garbage=chance.uniform(0.05, 0.3),
        cache_mib=chance.uniform(0.03, 0.12) * asked.executors * heap if "cache" in traits else 0,
        driver_s=chance.choice((10, 20, 30, 120)),
    )


def _draw_stages(chance: random.Random, short: bool) -> list[Stage]:
    """A wide scan, then narrower stages of longer tasks."""
    scale = 0.3 if short else chance.uniform(1, 3)
    stages = [Stage(chance.randint(60, 600), scale * chance.uniform(8, 30), chance.uniform(1, 2))]
    for _ in range(chance.randint(1, 3)):
        tasks = chance.choice((4, 8, 16, 32, 64, 200))
        stages.append(
            Stage(tasks, scale * chance.uniform(150, 700) / tasks**0.5, chance.choice((1, 1.3, 2.5)))
        )
    share = chance.choice(CPU_SHARES)
    return [replace(each, cpu=min(1, share * chance.uniform(0.7, 1.3) + BESIDE_TASKS)) for each in stages]


def _nights(
    chance: random.Random,
    schedule: str,
    traits: frozenset[str],
    stages: list[Stage],
    task_mib: float,
    outside_mib: float,
) -> Iterator[Night]:
    start = datetime(2026, 1, 1, chance.randrange(6), tzinfo=UTC) + timedelta(days=chance.randrange(365))
    hours = {"hourly": 1, "overlapping": 12}.get(schedule, 24)
    times = [start + timedelta(hours=hours * step) for step in range(400 * 24 // hours)]
    times = [time for time in times if schedule != "monthly" or time.day == 3]
    weekday, jumps = (
        chance.randrange(7),
        {trait: chance.randrange(40, 360) for trait in TRAITS if "jump" in trait},
    )
    lifts = {trait: chance.uniform(1.6, 3) for trait in TRAITS}
    noise, drift, follows = chance.uniform(0.03, 0.1), chance.uniform(0, 0.4), chance.uniform(0.4, 1)
    driver_mib = chance.uniform(400, 1200)
    for number, time in enumerate(times):
        day = (time - start).days
        tenant = number % 3 if "tenants" in traits else 0
        span = 3 if "date ranges" in traits and chance.random() < 0.02 else 1
        peaks = {
            "weekly peak": time.weekday() == weekday and time.hour == start.hour,
            "month end": time.day == monthrange(time.year, time.month)[1] and time.hour == start.hour,
            "quarter close": (time.month % 3, time.day, time.hour) == (1, 3, start.hour),
            "year end": (time.month, time.day, time.hour) == (1, 3, start.hour),
            "heavy nights": chance.random() < 0.005 * hours / 24,
            "tenants": tenant == 1,
        }
        lift = max([span, *(lifts[trait] for trait, now in peaks.items() if now and trait in traits)])
        volume = lift * (1 + drift * day / 400) * chance.lognormvariate(0, noise)
        jumped = [trait for trait, when in jumps.items() if trait in traits and day >= when]
        code = f"{day if 'daily jar' in traits else day // 30}{'+' * ('jump with a release' in jumped)}"
        speed = chance.lognormvariate(0, noise)
        bound_by_cpu = "busy nights" in traits and chance.random() < 0.01
        collects = "heavy driver" in traits and (peaks["month end"] or peaks["heavy nights"])
        tonight = [replace(each, cpu=1) if bound_by_cpu else each for each in stages]
        yield Night(
            context=RunContext(
                logical_date=time,
                input=Input(volume * 50 * GIB, "s3") if "measured" in traits else None,
                traits={
                    "code": code,
                    "tenant": str(tenant),
                    "id": str(number * ("ids" in traits)),
                    "days": str(span),
                },
                date_range_days=span if "date ranges" in traits else None,
            ),
            code=code,
            volume=volume,
            # More input gives a scan more tasks. Behind a shuffle the tasks stay as many, and grow.
            stages=(
                replace(
                    tonight[0], tasks=math.ceil(stages[0].tasks * volume), mean_s=stages[0].mean_s * speed
                ),
                *(replace(each, mean_s=each.mean_s * volume * speed) for each in tonight[1:]),
            ),
            task_mib=task_mib * volume**follows * max([1, *(lifts[trait] * 0.8 for trait in jumped)]),
            outside_mib=outside_mib * volume ** (follows / 2),
            peak_noise=chance.lognormvariate(0, 0.06),
            pod_start_s=chance.uniform(60, 300),
            driver_mib=driver_mib * (10 if collects else 1),
            fails_anyway="flaky" in traits and chance.random() < 0.03,
        )
