"""`rightsizer demo`: the made-up fleet's months, and then the story's nights, through one local stack."""

import shutil
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
from rich.progress import track

from rightsizer import clock
from rightsizer.aws.emr.runs import JobRun
from rightsizer.aws.store.jobs import StoredRun, runs_of
from rightsizer.config.loading import parse_config
from rightsizer.config.model import Config
from rightsizer.config.yaml_text import parse_yaml
from rightsizer.errors import WorkFailed
from rightsizer.execution.explain import Explanation, explain
from rightsizer_tools.demo import fleet
from rightsizer_tools.demo.story import FOLDER, NIGHTS, SALES, SESSIONS
from rightsizer_tools.local.emr import Engine, Result
from rightsizer_tools.local.saved import saved_stack
from rightsizer_tools.local.stack import LocalStack
from rightsizer_tools.target import DEMO_DATA, DEMO_PROFILES
from rightsizer_tools.terminal import err


class Demo(NamedTuple):
    jobs: dict[str, list[StoredRun]]
    heavy_night: Explanation


def run_demo(story: Engine, days: int) -> Demo:
    """The fleet runs for `days`, up to last night."""
    config = _config()

    def engine(run: JobRun) -> Result:
        if run["name"] not in fleet.JOBS:
            return story(run)
        result, profile = fleet.simulate(run, config.profile_prefix or "")
        (DEMO_PROFILES / f"{profile.app_id}.json").write_bytes(msgspec.json.encode(profile))
        return result

    DEMO_DATA.unlink(missing_ok=True)
    shutil.rmtree(DEMO_PROFILES, ignore_errors=True)
    DEMO_PROFILES.mkdir(parents=True)
    midnight = clock.now().replace(hour=0, minute=0, second=0, microsecond=0)
    nights = [midnight - timedelta(days=ago) for ago in range(max(days, NIGHTS), 0, -1)]
    err.print("Synthesising the stack, and deploying it on this machine ...")
    with saved_stack(DEMO_DATA, engine, config, nights[0]) as stack:
        earlier = track(nights[:-NIGHTS], "Simulating a fleet's history", console=err, transient=True)
        for night in earlier:
            _run_night(stack, night, [])
        for night in nights[-NIGHTS:]:
            _run_night(stack, night, [SESSIONS, SALES] if night == nights[-NIGHTS] else [SALES])
        jobs = {job: runs_of(job, 20) for job in (SALES, SESSIONS)}
        heavy_night = explain(jobs[SALES][-1], clock.now())
        return Demo(jobs, msgspec.structs.replace(heavy_night, undo=f"{heavy_night.undo} --demo"))


def _config() -> Config:
    path = FOLDER / "rightsizer.yaml"
    document = parse_yaml(path.read_text(), str(path))
    document["jobs"] |= fleet.configured(document["jobs"][SALES]["request"])
    return parse_config(document)


def _run_night(stack: LocalStack, night: datetime, more: list[str]) -> None:
    stack.timeline.skip((night - stack.timeline.now()).total_seconds())
    due = [name for name, job in fleet.JOBS.items() if night.toordinal() % job.every_days == 0]
    # The jobs run at the same time, since the stack's timers do some work in every simulated minute.
    for execution in [stack.start({"job": name}) for name in due]:
        stack.finish(execution)
    for name in more:
        if error := stack.run({"job": name}).error:
            raise WorkFailed(error.message)
