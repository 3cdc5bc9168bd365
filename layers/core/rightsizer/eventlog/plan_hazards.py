"""Finds user code, nondeterministic expressions and writes outside Spark's commit in a query's plan."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec.json import Decoder

from rightsizer.eventlog import events, trim
from rightsizer.eventlog.profile import Hazard
from rightsizer.spark.builtin_functions import BUILTIN_FUNCTIONS
from rightsizer.spark.task_code import CONNECTOR_WRITES, OUTSIDE_SINKS, PLAN_SIGNS, TABLE_FORMATS

_SINKS = [sink.encode() for sink in OUTSIDE_SINKS]
_ITS_ARGUMENTS = r'\w{0,20}(?: |(?:\\nInput [^\\]*)?\\nArguments: )[^\\"]{0,400}?'
_TO_TABLES = {
    operator.encode(): re.compile((operator + _ITS_ARGUMENTS + TABLE_FORMATS).encode())
    for operator in CONNECTOR_WRITES
}
"""By write operator: the pattern that shows its target to be a table format."""
_SIGNS = [(sign.hazard, re.compile(sign.word), re.compile(sign.pattern)) for sign in PLAN_SIGNS]
_SEPARATORS = bytes(byte if re.match(rb"[\w(]", bytes([byte])) else 32 for byte in range(256))
_DELTA_LOG = ("DeltaLogFileIndex", "Delta Table State")
"""A query that reads Delta's log is Delta's own."""
_SHUFFLES = re.compile(r"(?<!Broadcast)(?<!Reused)Exchange")
_HUDI_WRITE = re.compile(r"hudi\.\w*DefaultSource@|HoodieTable\w*Command")
"""Hudi runs its input with no physical plan, and shuffles it. The command shows the logical one."""
_CUT_PROJECT = re.compile(r"Project(\nArguments:)? \[.{0,20000} more fields\]$", re.MULTILINE)
_MOST_WORDS = 200
"""Each suspect word costs a pass over the plan, so a plan with more is assumed to hold user code."""
_plan = Decoder(events.QueryPlan).decode


def writes_outside(query_start: bytes) -> bool:
    return any(sink in query_start for sink in _SINKS) or any(
        operator in query_start and not to_table.search(query_start)
        for operator, to_table in _TO_TABLES.items()
    )


def hides_expressions(plan: str) -> bool:
    """Spark can be set to cut a plan's text short, and shows only 25 columns of a logical projection."""
    if plan.startswith("Truncated plan") or plan[-100:].rstrip().endswith(" more characters"):
        return True
    return " more fields]" in plan and bool(_HUDI_WRITE.search(plan) and _CUT_PROJECT.search(plan))


def hazards_of_plan(plan: str, query_start: bytes, known: set[Hazard]) -> set[Hazard]:
    if known >= {"user_code", "nondeterministic"} or any(mark in plan for mark in _DELTA_LOG):
        return set()
    found = _hazards_in(plan[max(0, plan.find("== Physical Plan ==")) :])
    if "nondeterministic" in found - known and not (
        _HUDI_WRITE.search(plan) or _shuffles_nondeterministic_rows(query_start)
    ):
        found.remove("nondeterministic")
    return found


def _shuffles_nondeterministic_rows(query_start: bytes) -> bool:
    """Whether a nondeterministic expression, which the plan is known to have, comes before a shuffle."""
    nodes = list(_nodes(_plan(trim.plan(query_start)).spark_plan_info, shuffled=False))
    # A node's own line shows only its first 25 expressions, and none of an aggregate's results.
    seen = [shuffled for text, shuffled in nodes if "nondeterministic" in _hazards_in(text)]
    cut = [shuffled for text, shuffled in nodes if "more fields" in text]
    results = [shuffled for text, shuffled in nodes if "Aggregate" in text and "partial_" not in text]
    return any(seen + cut + results or [shuffled for _, shuffled in nodes])


def _nodes(node: events.PlanNode, shuffled: bool) -> Iterator[tuple[str, bool]]:
    """Each node's text, and whether its rows go on into a shuffle."""
    shuffled = shuffled or bool(_SHUFFLES.search(node.node_name))
    yield node.simple_string, shuffled
    for child in node.children:
        yield from _nodes(child, shuffled)


def _hazards_in(plan: str) -> set[Hazard]:
    """Splitting a plan into words is many times quicker than searching it for each sign."""
    text = plan.lower()
    words = set(text.encode().translate(_SEPARATORS).replace(b"(", b"( ").split())
    suspects = [each for word in words if not word[:1].isdigit() for each in _signs_with(word[:100])]
    if len(suspects) > _MOST_WORDS:
        return {"user_code"}
    lines = text.split("\n") if suspects else []
    return {
        hazard for hazard, word, sign in suspects if any(word in line and sign.search(line) for line in lines)
    }


@lru_cache(16_384)
def _signs_with(token: bytes) -> list[tuple[Hazard, str, re.Pattern[str]]]:
    word = token.decode().removesuffix("(")
    signs: list[tuple[Hazard, str, re.Pattern[str]]] = [
        (hazard, word, sign) for hazard, words, sign in _SIGNS if words.fullmatch(word)
    ]
    name = re.sub("^(partial|merge|finalmerge)_", "", word)
    if signs or not word or not token.endswith(b"(") or name in BUILTIN_FUNCTIONS or name.startswith("gpu"):
        return signs
    # A function that Spark doesn't have is a UDF, if it is given a column or nothing.
    return [("user_code", word, re.compile(rf"(?<![\w.]){word}\((?:[^)]{{0,1000}}#\d|\)(?!#))"))]
