"""What SQL plans say of stages: their operators, the source that they read, and the files involved.

A plan's text holds paths and literals. Only operators' class names and numbers leave this file.
"""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec import DecodeError
from msgspec.json import Decoder

from rightsizer.eventlog import events, limits, trim
from rightsizer.eventlog.stages import StageAttempt

_EXECUTION = re.compile(rb'"executionId": ?(\d{1,18})')
_OPERATOR = re.compile(
    r"Scan (parquet|orc|csv|json|text|avro|xml|hive|binaryFile|JDBCRelation|ExistingRDD)\b"
    r"|(Execute )?[A-Z][A-Za-z0-9]{1,50}"
)
_NOTABLE_OPERATOR = re.compile(
    "Scan|Range|Join|Cartesian|Aggregate|Window|Sort|Generate|Expand|Python|Pandas|Arrow|Coalesce|Limit|Map"
)
_NEW_STAGE = re.compile("Exchange|QueryStage|Subquery|InMemoryTableScan")
_EXPRESSION_ID = re.compile(r"#\d+")
_MOST_OPERATORS = 8
_plan = Decoder(events.QueryPlan).decode
_driver_updates = Decoder(events.DriverUpdates).decode
_accumulables = Decoder(list[events.AccumulableId]).decode


@dataclass(slots=True)
class _Query:
    plan: bytes = b""
    """Its newest line. Adaptive execution rewrites a plan many times, and only the last is decoded."""
    driver_metrics: dict[int, int] = field(default_factory=dict)
    """The metrics that the driver reported, by accumulator id."""
    updated: dict[int, list[StageAttempt]] = field(default_factory=lambda: defaultdict(list))
    """By accumulator id: the stages whose tasks updated it."""
    writer: StageAttempt | None = None


class Plans:
    def __init__(self) -> None:
        self.adaptive = False
        self._running: dict[int, _Query] = {}
        self._held_bytes = 0

    def plan(self, line: bytes) -> None:
        if not (execution := _EXECUTION.search(line)):
            return
        query = self._running.setdefault(int(execution[1]), _Query())
        self._held_bytes += len(line) - len(query.plan)
        query.plan = line
        while len(self._running) > limits.OPEN_PLANS or self._held_bytes > limits.OPEN_PLAN_BYTES:
            self.end(next(iter(self._running)))

    def count(self, line: bytes) -> None:
        with suppress(DecodeError):
            event = _driver_updates(line)
            if (query := self._running.get(event.execution_id)) and len(query.driver_metrics) < limits.STAGES:
                query.driver_metrics.update(event.accum_updates)

    def stage_completed(self, execution: int, attempt: StageAttempt, info: events.StageInfo) -> None:
        if query := self._running.get(execution):
            if attempt.tasks.output_bytes:
                query.writer = attempt
            with suppress(DecodeError):
                for each in _accumulables(info.accumulables):
                    query.updated[each.id].append(attempt)

    def end(self, execution: int) -> None:
        if query := self._running.pop(execution, None):
            self._held_bytes -= len(query.plan)
            if not query.updated:
                return
            # An unreadable plan doesn't mark the log as damaged. Its stages only lack operators.
            with suppress(DecodeError, UnicodeDecodeError, RecursionError):
                root = _plan(trim.plan(query.plan)).spark_plan_info
                self.adaptive |= root.node_name == "AdaptiveSparkPlan"
                _describe(root, root, query)

    def end_all(self) -> None:
        for execution in list(self._running):
            self.end(execution)


def _describe(node: events.PlanNode, above: events.PlanNode, query: _Query) -> list[StageAttempt]:
    """Names the node in the stages that ran it, and returns those that also ran its parent.

    `above` is the nearest node over it that computes something from its rows.
    """
    name, stages = node.node_name, []
    for child in node.children:
        stages += _describe(child, node if name in ("Project", "Filter") else above, query)
    if node.metrics:
        # Taking them out keeps a subtree that is reused from counting twice.
        updated = (query.updated.pop(metric.accumulator_id, None) for metric in node.metrics)
        stages = max(filter(None, updated), key=len, default=stages if node.children else [])
        if (
            query.writer
            and not _NEW_STAGE.search(name)
            and (files := _driver_metric(node, query, "written files"))
        ):
            query.writer.files_written = files
    if stages and _NOTABLE_OPERATOR.search(operator := operator_in(name)):
        for stage in stages:
            if operator not in stage.operators and len(stage.operators) < _MOST_OPERATORS:
                stage.operators += (operator,)
        if not node.children:
            _note_source(node, above, stages, query)
    return [] if _NEW_STAGE.search(name) else stages


def _note_source(
    leaf: events.PlanNode, above: events.PlanNode, stages: list[StageAttempt], query: _Query
) -> None:
    if place := leaf.metadata.location:
        text = f"{place} {leaf.metadata.partition_filters}"
    else:
        # Any two ranges of one length look alike, until something is made of their rows.
        text = leaf.simple_string + (above.simple_string if leaf.node_name == "Range" else "")
    source = hash(_EXPRESSION_ID.sub("", text))
    for stage in stages:
        stage.scans += (source,)
    if files := _driver_metric(leaf, query, "files read") or _driver_metric(leaf, query, "files"):
        stages[-1].files_read = (stages[-1].files_read or 0) + files


def _driver_metric(node: events.PlanNode, query: _Query, counted: str) -> int:
    name = f"number of {counted}"
    return sum(
        [query.driver_metrics.get(each.accumulator_id, 0) for each in node.metrics if each.name == name]
    )


def operator_in(node_name: str) -> str:
    """A scan's name goes on with its table, or with a JDBC query."""
    known = _OPERATOR.match(node_name)
    return known[0] if known else ""
