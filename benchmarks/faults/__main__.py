"""Runs seeds until enough executions have ended. Exits with 1 if an invariant broke."""

import gc
import itertools
import logging
import math
import sys
import time
from collections import Counter
from contextlib import suppress

import click

from benchmarks.faults.episode import play
from benchmarks.faults.faults import CALL_FAULTS
from benchmarks.faults.guards import GUARDS

_TRIGGERS = 200
_SEEDS_PER_FLOW = 15
_SEEDS_PER_GUARD = 10
_SEEDS_PER_UPGRADE = 2


@click.command()
@click.option("--executions", default=10_000, show_default=True)
@click.option("--cpu-minutes", default=math.inf, help="Stop sooner, after the seed that uses these up.")
@click.option("--seed", "first", default=0, help="The first seed. With --executions 1, it repeats that one.")
@click.option("--guards", is_flag=True, help="Remove each guard in turn, and expect a broken invariant.")
def main(executions: int, cpu_minutes: float, first: int, guards: bool) -> None:
    # Both only save time.
    logging.disable()
    gc.set_threshold(100_000)
    results = (
        [_is_caught(name, first) for name in GUARDS]
        if guards
        else [_campaign(executions, cpu_minutes, first)]
    )
    print(f"{time.process_time():.0f} CPU-seconds")
    sys.exit(not all(results))


def _campaign(executions: int, cpu_minutes: float, first: int) -> bool:
    counts, struck, broken, ended, last = Counter[str](), set(), 0, 0, first
    with suppress(KeyboardInterrupt):  # the seeds that have ended are still reported
        for seed in itertools.count(first):
            episode = play(seed, _TRIGGERS, seed % _SEEDS_PER_FLOW == 0, seed % _SEEDS_PER_UPGRADE == 1)
            for invariant, where in episode.broken:
                print(f"seed {seed} broke '{invariant}': {where}", flush=True)
            counts += episode.counts
            struck |= episode.struck
            broken, last = broken + len(episode.broken), seed
            ended = sum(count for name, count in counts.items() if name.startswith("execution: "))
            print(f"seed {seed}: {ended:,} executions in {time.process_time():.0f} CPU-s", file=sys.stderr)
            if ended >= executions or time.process_time() >= 60 * cpu_minutes:
                break
    for name, count in sorted(counts.items()):
        print(f"{count:8,}  {name}")
    calls = {(handler, operation) for handler, operation, _ in struck}
    print(
        f"{len(struck)} of {len(calls) * len(CALL_FAULTS)} pairs of a fault and a handler's call were tried"
    )
    print(f"Seeds {first} to {last}: {ended:,} executions, {broken} broken invariants")
    return not broken


def _is_caught(name: str, first: int) -> bool:
    guard = GUARDS[name]
    with guard.removed():
        for seed in range(first, first + _SEEDS_PER_GUARD):
            for invariant, where in play(seed, _TRIGGERS // 2, guard.needs_flow).broken:
                if invariant == guard.protects:
                    print(f"Without {name}, seed {seed} broke '{invariant}': {where}", flush=True)
                    return True
    print(f"Without {name}, nothing broke '{guard.protects}'")
    return False


main()
