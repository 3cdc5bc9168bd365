"""What in a job makes it unsafe to replace its executors, or to repeat its tasks."""

import re
from contextlib import suppress
from functools import lru_cache

from msgspec import DecodeError
from msgspec.json import Decoder

from rightsizer.eventlog import events, trim
from rightsizer.eventlog.plan_hazards import hazards_of_plan, hides_expressions, writes_outside
from rightsizer.eventlog.profile import Hazard
from rightsizer.spark.task_code import STAGE_SIGNS

_STAGE_SIGNS = [(hazard, re.compile(pattern)) for hazard, pattern in STAGE_SIGNS]
_SCOPE = re.compile(r'"name": ?"([^"]*)')
_LONGEST_PART = 200
_SCHEMA_JOBS = ("load at ", "csv at ", "json at ", "xml at ")
"""To infer a schema, Spark scans text files outside any query."""
_query_start = Decoder(events.QueryStart).decode


class Hazards:
    def __init__(self) -> None:
        self.found: set[Hazard] = set()
        self._planned: set[int] = set()
        """The queries whose whole plan was examined."""
        self._needed: set[int | None] = set()
        """The queries that stages belonged to. None stands for one that the log doesn't name."""

    @property
    def saw_every_plan(self) -> bool:
        return self._needed <= self._planned

    def query_started(self, line: bytes) -> None:
        if writes_outside(line):
            self.found.add("outside_effects")
        # An unreadable plan doesn't mark the log as damaged. It only leaves its stages unchecked.
        with suppress(DecodeError, UnicodeDecodeError, RecursionError):
            query = _query_start(trim.plan_text(line))
            if plan := query.physical_plan_description:
                self.found |= hazards_of_plan(plan, line, self.found)
                if not hides_expressions(plan):
                    self._planned.add(query.execution_id)

    def stage_submitted(self, stage: events.StageInfo, rdd_names: set[str], query: int | None) -> None:
        rdds = {(rdd.name, _scope_name(rdd.scope), rdd.callsite) for rdd in stage.rdd_info}
        self.found.update(_hazards_of_stage(stage.stage_name), *[_hazards_of_rdd(*rdd) for rdd in rdds])
        if "LocalCheckpointRDD" in rdd_names:
            self.found.add("local_checkpoint")
        if True in [rdd.barrier for rdd in stage.rdd_info]:
            self.found.add("barrier_stage")
        # SQL operators' scopes begin with a capital. Only their plan shows the expressions in them.
        if query is not None or not rdds:
            self._needed.add(query)
        elif any(scope[:1].isupper() and not site.startswith(_SCHEMA_JOBS) for _, scope, site in rdds):
            self._needed.add(None)


@lru_cache(1024)
def _scope_name(scope: str) -> str:
    named = _SCOPE.search(scope)
    return named[1] if named else ""


@lru_cache(1024)
def _hazards_of_stage(name: str) -> tuple[Hazard, ...]:
    return _hazards_in(f"stage {name[:_LONGEST_PART]}", name)


@lru_cache(1024)
def _hazards_of_rdd(name: str, scope: str, site: str) -> tuple[Hazard, ...]:
    return _hazards_in("rdd " + " | ".join(part[:_LONGEST_PART] for part in (name, scope, site)), site)


def _hazards_in(line: str, call_site: str) -> tuple[Hazard, ...]:
    if call_site.startswith("localCheckpoint at "):
        return ("local_checkpoint",)
    line = line.lower().replace("\n", " ")
    hazard = next((hazard for hazard, sign in _STAGE_SIGNS if sign.search(line)), None)
    return (hazard,) if hazard else ()
