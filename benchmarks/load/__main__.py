"""Prints the load figures. Exits with 1 if one is past its limit."""

import sys
from collections import Counter
from itertools import islice

import click

from benchmarks.load.burst import burst
from benchmarks.load.cold_start import cold_starts
from benchmarks.load.commands import demo, start_up
from benchmarks.load.fleet_size import growing_fleet
from benchmarks.load.one_run import cost_of_a_run, handler_seconds, history_events
from benchmarks.load.template import template_limits
from rightsizer_tools.local.execution import MAX_HISTORY_EVENTS
from rightsizer_tools.local.isolation import isolate

_JOBS, _TEAMS = 1000, 20


def _burst() -> bool:
    passed = True
    for spread_s, paced in ((0, True), (60, True), (0, False)):
        result = burst(_JOBS, spread_s, paced)
        ratio = result.last_start_s / result.quota_allows_s
        print(f"Fired within {spread_s} s, {'paced' if paced else 'with retries alone'}:", end=" ")
        print(f"{result.started} started, the last at {result.last_start_s:.0f} s", end=" ")
        print(f"({ratio:.3f} of the quota's time), {result.throttled} calls throttled")
        passed &= not paced or (result.started == _JOBS and ratio <= 1.2)
    return passed


def _template() -> bool:
    measures = list(template_limits(_JOBS, _TEAMS))
    for name, most, limit in measures:
        print(f"{most:9,} of {limit:9,} {name}")
    return all(most <= limit for _, most, limit in measures)


def _history() -> bool:
    events = history_events(24)
    for name, count in events.items():
        print(f"{count:6,} of {MAX_HISTORY_EVENTS:,} history events for {name}")
    return max(events.values()) < MAX_HISTORY_EVENTS / 4


def _calls() -> bool:
    reads = set()
    for earlier_runs, jobs in ((30, 1), (130, 1), (260, 1), (30, _JOBS)):
        cost = cost_of_a_run(earlier_runs, jobs)
        by_service, deciding = Counter[str](), 0
        for (handler, service, operation), count in cost.calls.items():
            by_service[f"{service} {operation}"] += count
            deciding += count * (handler == "plan" and operation in ("GetItem", "Query", "Scan"))
        reads.add(deciding)
        print(f"{earlier_runs} runs, {jobs} jobs: Plan makes {deciding} reads, {cost.decision_bytes:,} bytes")
        print("  calls:", ", ".join(f"{count} {name}" for name, count in sorted(by_service.items())))
        print(
            "  MiB allocated:",
            ", ".join(f"{name} {most / 2**20:.1f}" for name, most in cost.allocated.items()),
        )
    return len(reads) == 1


def _handlers() -> bool:
    rows = list(cold_starts(_JOBS))
    for name, importing, preparing, peak, size in rows:
        print(f"{name:16} import {importing:.2f} s, set-up {preparing:.2f} s, {peak:.0f} of {size} MiB")
    return all(peak < size / 2 for *_, peak, size in rows)


def _fleet() -> bool:
    few, many, months = 300, 3000, 12
    small, large, older = growing_fleet(few, many, months)
    passed = True
    for view, (seconds, reads) in large.items():
        (small_s, small_reads), (older_s, older_reads) = small[view], older[view]
        print(f"{view}, {many:,} jobs: {seconds:.2f} CPU-s, {reads.items:,} items, {reads.bytes:,} bytes")
        for what, cpu, size in (
            (f"against {few} jobs", seconds / small_s, reads.bytes / small_reads.bytes),
            (f"with {months} more months", older_s / seconds, older_reads.bytes / reads.bytes),
        ):
            print(f"  {what}: {cpu:.2f}× the CPU time, {size:.2f}× the bytes")
        # A fifth is allowed for the noise in CPU time.
        passed &= seconds / small_s <= 1.2 * many / few and reads.items / small_reads.items <= many / few
        passed &= (older_reads.calls, older_reads.bytes) == (reads.calls, reads.bytes)
    return passed


def _views() -> bool:
    sizes = 300, 3000
    for jobs, measures in zip(sizes, islice(growing_fleet(*sizes, 0, every_view=True), 2), strict=True):
        for view, (seconds, reads) in measures.items():
            print(f"{view}, {jobs:,} jobs: {seconds:.2f} CPU-s, {reads.calls:,} calls to the table")
    return True


def _warm_handlers() -> bool:
    for name, seconds in handler_seconds(30, 300).items():
        print(f"{name:16} at most {seconds:.3f} CPU-s a call, on 300 jobs")
    return True


def _commands() -> bool:
    passed = True
    for name, seconds, of_release, of_boto3 in start_up(rounds=9):
        print(f"{name:10} {seconds:.3f} CPU-s: {of_release:.2f}× the release's, {of_boto3:.2f}× import boto3")
        passed &= of_release <= (0.5 if name == "--help" else 1)
    return passed


def _demo() -> bool:
    today, released = demo()
    print(f"demo --replay: {today:.1f} CPU-s, {today / released:.2f}× the release's {released:.1f}")
    return today <= released / 4


PARTS = {
    "burst": _burst,
    "template": _template,
    "history": _history,
    "calls": _calls,
    "handlers": _handlers,
    "warm-handlers": _warm_handlers,
    "fleet": _fleet,
    "views": _views,
    "commands": _commands,
    "demo": _demo,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts: tuple[str, ...]) -> None:
    isolate()
    failed = [name for name in parts or PARTS if not PARTS[name]()]
    sys.exit(f"Past a limit: {', '.join(failed)}" if failed else 0)


main()
