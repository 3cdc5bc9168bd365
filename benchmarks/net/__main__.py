"""python -m benchmarks.net: the safety net's campaign, which resumes where it stopped."""

import json
import math
import re
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median

import click

from benchmarks.net import checks, cpu, hand_overs, spot
from benchmarks.net.rescues import CASES, outcome
from benchmarks.net.runs import JAR, broken_jars, digest
from benchmarks.pods.sparks import CACHE, RELEASES
from rightsizer_tools.local.isolation import isolate

REPEATS = 2


def trials(kubernetes: Path | None) -> dict[str, Callable[[], dict]]:
    """By name, breadth first. The jar's digest is in the names of those that a new jar has to repeat."""

    def rescues(repeat):
        for version in RELEASES:
            for name, case in CASES.items():
                yield _rescue(name, version, repeat), partial(_ran, case.with_net, version)
                yield _request(name, version), partial(_ran, case.as_requested, version)

    found = dict(rescues(0))
    promises = [
        (check.__name__, check, version)
        for module in (checks, hand_overs, cpu, spot)
        for check in module.ON_EVERY_SPARK + module.ON_ONE_SPARK
        for version in (RELEASES if check in module.ON_EVERY_SPARK else ["3.5"])
    ]
    promises += [(name, check, "3.5") for name, check in (hand_overs.PAST_THE_REQUEST | spot.LOSSES).items()]
    if kubernetes:
        scheduled = spot.the_real_scheduler_leaves_spot_pods_pending_and_places_the_fallback
        promises.append((scheduled.__name__, partial(scheduled, kubernetes), "3.5"))
    for name, check, version in promises:
        found[f"{name} | {version} | check {digest(JAR)}"] = partial(_checked, check, version)
    for version in RELEASES:
        for name, case in CASES.items():
            found[f"{name} | {version} | shrunk"] = partial(_ran, case.shrunk, version)
    for repeat in range(1, REPEATS):
        found |= rescues(repeat)
    return found


def _rescue(name, version, repeat):
    return f"{name} | {version} | net {digest(JAR)} {repeat}"


def _request(name, version):
    """Cases that differ only in their cluster share one."""
    same = (CASES[name].job, CASES[name].settings)
    first = next(other for other, case in CASES.items() if (case.job, case.settings) == same)
    return f"{first} | {version} | request"


def _ran(start, version):
    return outcome(start(version))


def _checked(check, version):
    try:
        return {"passed": True, "figures": check(version)}
    except AssertionError:
        return {"passed": False, "figures": traceback.format_exc(limit=-1)}


def report(done: dict[str, dict]) -> bool:
    """Prints what has been run so far, and says whether all of it went as it should."""
    print(f"{'Case':22} Fail without  Rescued  Request  Added")
    every, verdicts = [], []
    for name in CASES:
        shrunk = [not done[key]["succeeded"] for v in RELEASES if (key := f"{name} | {v} | shrunk") in done]
        pairs = [
            (done[_rescue(name, version, repeat)], done[_request(name, version)])
            for version in RELEASES
            for repeat in range(REPEATS)
            if {_rescue(name, version, repeat), _request(name, version)} <= done.keys()
        ]
        print(_row(name, shrunk, pairs))
        every += pairs
        verdicts += shrunk
    print(_row("All", verdicts, every))
    if every:
        print(f"A pod started in a median of {median(net['pod_start_s'] for net, _ in every):.1f} s.\n")
    verdicts += [_is_rescued(*pair) for pair in every]
    for name, record in done.items():
        if "passed" in record:
            verdicts.append(record["passed"])
            print(
                "ok    " if record["passed"] else "FAILED", name.rpartition(" |")[0], record["figures"] or ""
            )
    return all(verdicts)


def _is_rescued(net, request):
    whats = [each.split()[0] for each in net["reports"]]
    same_output = request["result"] and net["result"] == request["result"]
    return bool(net["succeeded"] and same_output and whats == ["ready", "rescued"])


def _row(name, failed_without, pairs):
    rescued = [(net["seconds"], request["seconds"]) for net, request in pairs if _is_rescued(net, request)]
    row = f"{name:22} {sum(failed_without):6} of {len(failed_without):<2} {len(rescued):2} of {len(pairs):<2}"
    if not rescued:
        return row
    return f"{row} {median(s for _, s in rescued):6.0f} s {median(net - s for net, s in rescued):+4.0f} s"


@click.command()
@click.option("--results", type=Path, default=CACHE / "net.jsonl", show_default=True)
@click.option("--only", default="", help="Run the trials whose names match this regular expression.")
@click.option("--minutes", default=math.inf, help="Start no trial after this long. With 0, only report.")
@click.option("--at-once", default=1, show_default=True, help="A trial keeps about one core busy.")
@click.option("--kubernetes", type=Path, help="The folder with kube-apiserver and etcd, for one more trial.")
def main(results: Path, only: str, minutes: float, at_once: int, kubernetes: Path | None) -> None:
    isolate()
    results.parent.mkdir(parents=True, exist_ok=True)
    results.touch()
    planned = trials(kubernetes)
    kept = dict(json.loads(line) for line in results.read_text().splitlines())
    done = {name: kept[name] for name in planned if name in kept}
    deadline = time.monotonic() + 60 * minutes

    def attempt(name):
        if time.monotonic() < deadline:
            print(f"Running {name}", file=sys.stderr)
            done[name] = planned[name]()
            with results.open("a") as lines:
                lines.write(json.dumps([name, done[name]]) + "\n")

    broken_jars()
    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(attempt, [name for name in planned if name not in done and re.search(only, name)]))
    went_well = report(done)
    print(f"\n{len(done)} of {len(planned)} trials have been run.")
    sys.exit(not went_well)


main()
