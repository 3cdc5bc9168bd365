"""What it takes to list a fleet and state its month, as the fleet and its history grow."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from tempfile import TemporaryDirectory
from typing import Any

from click.testing import CliRunner
from msgspec.structs import replace

from benchmarks.faults.world import CLUSTER, ROLE, recorded
from benchmarks.load.fleet import MIDNIGHT, fire, local_stack
from rightsizer import clock
from rightsizer.aws.store.jobs import Totals, history_record, run_record, runs_of, summary_record
from rightsizer.aws.store.months import JobMonth, month_of, month_record, sums_of
from rightsizer.config.loading import parse_config
from rightsizer_tools.cli.main import main
from rightsizer_tools.cli.source_options import open_source
from rightsizer_tools.console.app import create_app
from rightsizer_tools.control.outlook import FleetOutlook
from rightsizer_tools.control.roster import member_of
from rightsizer_tools.local.calls import Call
from rightsizer_tools.target import DEFAULT_CONFIG, Target

_TEAMS, _MAIN_VIEWS = 20, 3


@dataclass
class Reads:
    calls: int = 0
    items: int = 0
    bytes: int = 0
    stand_in_s: float = 0
    """The CPU time of what stands in for AWS, whose queries scan the whole table."""

    def __call__(self, call: Call, proceed: Callable[[], Any]) -> Any:
        started = time.process_time()
        reply = proceed()
        self.stand_in_s += time.process_time() - started
        if call.service == "dynamodb":
            items = reply.get("Items", [reply["Item"]] if "Item" in reply else [])
            self.calls += 1
            self.items += len(items)
            self.bytes += sum(len(item["body"]["B"]) for item in items)
        return reply


Measures = dict[str, tuple[float, Reads]]
"""CPU-seconds and reads, by view."""


def growing_fleet(small: int, large: int, months: int, every_view: bool = False) -> Iterator[Measures]:
    """A small fleet, a large one, and the large one with a run in each of so many earlier months.

    The jobs are copies of one that ran on the local stack. Patterns give them their teams.
    """
    with local_stack(1, lambda run: recorded("success", run)) as stack:
        for hour in range(4):
            stack.finish(fire(stack, 0, MIDNIGHT + timedelta(hours=hour)))
        (stored,), summary = runs_of("job-0", 1), summary_record("job-0").require()
        stored, history = replace(stored, observed=True), history_record("job-0").require()
        teams = {f"team-{team}.*": {"team": f"team-{team}"} for team in range(_TEAMS)}
        stack.reconfigure(
            parse_config({"virtual_clusters": [CLUSTER], "execution_roles": [ROLE], "jobs": teams})
        )
        names = [f"team-{number % _TEAMS}.job-{number}" for number in range(large)]

        # The copies have another configuration than the original, and views work out stale advice anew.
        summary_record(names[0]).create(replace(summary, job=names[0], latest=stored))
        outlook = FleetOutlook(stack.config, clock.now()).outlook(member_of(names[0], stack.config))
        summary = replace(summary, advised_under=outlook.advised_under)
        summary_record(names[0]).delete()

        def add_run(job: str, months_ago: int) -> None:
            started_at = MIDNIGHT - timedelta(days=30.5 * months_ago - 10 * bool(months_ago))
            run = replace(stored.run, id=str(months_ago), started_at=started_at)
            run_record(job, run.id, 400).create(replace(stored, job=job, run=run))
            month_record(job, month_of(started_at)).create(JobMonth(job, sums_of(run, observed=True)))

        def measured(jobs: int) -> Measures:
            found = {}
            with open_source(
                (), Target(DEFAULT_CONFIG, stack.config.name, local=False, demo=False)
            ) as source:
                views = _views(stack.config.name, create_app(source).test_client())
                for name, view in views.items() if every_view else islice(views.items(), _MAIN_VIEWS):
                    # Every size does as much work in all, since the best of a few short tries flatters it.
                    seconds, tries = 0.0, 1 if every_view else 2 * large // jobs
                    assert jobs == large or view(), name  # The first try also imports and compiles.
                    for _ in range(tries):
                        gc.collect()
                        gc.freeze()  # or each collection would walk the stand-in's table too
                        stack.calls.interceptors.append(reads := Reads())
                        started = time.process_time()
                        assert view(), name
                        seconds += time.process_time() - started - reads.stand_in_s
                        stack.calls.interceptors.pop()
                    found[name] = seconds / tries, reads
            return found

        for first, last in ((0, small), (small, large)):
            for job in names[first:last]:
                latest, totals = replace(stored, job=job), Totals().plus(stored.run)
                summary_record(job).create(replace(summary, job=job, latest=latest, totals=totals))
                history_record(job).create(history)
                add_run(job, 0)
            yield measured(last)
        for job in names:
            for months_ago in range(1, months + 1):
                add_run(job, months_ago)
        yield measured(large)


def _views(stack: str, browser: Any) -> dict[str, Callable[[], bool]]:
    job = "team-1.job-1"

    def command(*words: str, shows: str = job) -> Callable[[], bool]:
        def run() -> bool:
            with TemporaryDirectory() as folder, chdir(folder):
                result = CliRunner().invoke(main, [*words, "--stack", stack], catch_exceptions=False)
            return result.exit_code == 0 and shows in result.output

        return run

    def page(path: str) -> Callable[[], bool]:
        return lambda: job in browser.get(path).text

    return {
        "jobs": command("jobs"),
        "statement": command("statement", "--month", month_of(MIDNIGHT)),
        "the fleet page": page("/"),
        "a job's page": page(f"/job?name={job}"),
        "the statement page": page(f"/statement?month={month_of(MIDNIGHT)}"),
        "jobs.csv": page("/jobs.csv"),
        "history": command("history", job),
        "explain": command("explain", job),
        "prewarm": command("prewarm", "--budget", "100", shows=""),
        "report": command("report", shows=""),
        "pause": command("pause", "--team", "team-1", shows=""),
        "resume": command("resume", "--team", "team-1", shows=""),
    }
