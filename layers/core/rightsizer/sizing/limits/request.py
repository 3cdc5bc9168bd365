"""What the request itself fixes, or leaves to something other than Rightsizer."""

from collections.abc import Iterator

from msgspec.structs import asdict

from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.limits.limit import Limit, Strength, largest, values_of
from rightsizer.sizing.reasons import Reason, because
from rightsizer.spark.dimensions import DIMENSIONS, MEMORY
from rightsizer.spark.properties import local_dirs_in_memory
from rightsizer.spark.size import Request, keys_of

_POD = ("cores", "cpu_millicores", *MEMORY["executor"])
_PODS = (*_POD, *MEMORY["driver"])


def left_alone(evidence: Evidence) -> Iterator[Limit]:
    asked, request, stated = evidence.asked, evidence.request, evidence.request.stated
    if stated.unread_templates:  # it may limit the disk, or reserve a gang for pods of one size
        reason = because("unread template", uri=stated.unread_templates[0])
        worked = largest([asked, *(run.size for run in evidence.history if run.outcome == "succeeded")])
        yield Limit(reason, asdict(asked))
        yield Limit(reason, {}, values_of(worked, _PODS), Strength.DECIDED_ELSEWHERE)
    if stated.fewest_executors:
        fewest = {"executors": min(asked.executors, stated.fewest_executors)}
        yield Limit(because("reserved executors", amounts=fewest), fewest, {}, Strength.DECIDED_ELSEWHERE)
    if stated.fixed_by_job_template and not (evidence.context.for_person or cannot_be_changed(request)):
        yield _fixed(missing_parameters(request), values_of(asked, stated.fixed_by_job_template))
    if stated.disk_in_memory or local_dirs_in_memory(request.properties):
        yield Limit(because("disk.in_memory"), values_of(asked, MEMORY["executor"]))
    if any(run.usage and run.usage.jdbc for run in evidence.history[-10:]):
        yield Limit(because("jdbc"), {}, values_of(asked, ("executors", "cores")), Strength.DECIDED_ELSEWHERE)
    if stated.gang:
        yield _fixed(because("gang"), values_of(asked, _PODS))
    scaling = {
        key.rpartition("/")[2]: value.lower() for key, value in request.properties.items() if "/" in key
    }
    if scaling.get("dynamic.sizing") == "true" and scaling.get("dynamic.sizing.mode") != "off":
        yield _fixed(because("vertical autoscaling"), values_of(asked, _POD))
    in_code = {field: getattr(run.size, field) for run in evidence.same_request for field in run.overridden}
    for field, value in in_code.items():
        reason = because("set in code", key=keys_of(request)[field], value=DIMENSIONS[field].spell(value))
        yield _fixed(reason, {field: value})


def cannot_be_changed(request: Request) -> Reason | None:
    """Why a request gets advice only."""
    if request.stated.size_hidden:
        return because("hidden size")
    fixed = request.stated.fixed_by_job_template or []
    return missing_parameters(request) if len(fixed) == len(DIMENSIONS) else None


def missing_parameters(request: Request) -> Reason:
    """The CPU request is left out, since it is never cut without the plugin, which a template can't carry."""
    fixed = request.stated.fixed_by_job_template or []
    keys = [key for field, key in keys_of(request).items() if field in fixed and field != "cpu_millicores"]
    return because("job template", keys=", ".join(keys))


def _fixed(reason: Reason, values: dict[str, int]) -> Limit:
    return Limit(reason, values, values, Strength.DECIDED_ELSEWHERE)
