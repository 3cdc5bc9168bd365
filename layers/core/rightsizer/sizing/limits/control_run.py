"""A control run gets the request, so that the saving can be measured (`savings/measurement.py`)."""

from collections.abc import Sequence

from msgspec.structs import asdict

from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.limits.bounds import largest_pod
from rightsizer.sizing.limits.limit import Limit, Strength, resolve, values_of
from rightsizer.sizing.reasons import because
from rightsizer.spark.dimensions import MEMORY, Size


def control_run(evidence: Evidence, size: Size, limits: Sequence[Limit]) -> Limit | None:
    """`size` is what the run would get otherwise. It never goes below growth, or past another limit."""
    asked, policy = evidence.asked, evidence.policy
    if not (evidence.context.control_turn and policy.control_runs and policy.mode == "apply"):
        return None
    grown = any(
        sum(values_of(size, fields).values()) > sum(values_of(asked, fields).values())
        for fields in (("executors",), *MEMORY.values())
    )
    # The largest pod's limit depends on the size, so the request has its own.
    firm = [each for each in (*limits, *largest_pod(evidence, asked)) if each.strength > Strength.NEED]
    if size == asked or grown or resolve(asked, firm) != asked:
        return None
    return Limit(because("control run"), asdict(asked), asdict(asked))
