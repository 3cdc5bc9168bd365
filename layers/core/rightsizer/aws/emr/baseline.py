"""A request as sizing sees it: its size, and what else it states."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from rightsizer.aws.emr.sidecars import sidecars_of, submitter_of
from rightsizer.sizing.records import Run
from rightsizer.spark.dimensions import DIMENSIONS
from rightsizer.spark.job_request import is_python
from rightsizer.spark.job_template import size_parameters
from rightsizer.spark.parsed import Parsed
from rightsizer.spark.partitions import SQL_PARTITIONING, own_partitioning
from rightsizer.spark.plugin import without_plugin
from rightsizer.spark.properties import DYNAMIC, INSTANCES, count, sizing_properties
from rightsizer.spark.size import Request, is_dynamic
from rightsizer.spark.stated import stated_in
from rightsizer.spark.yunikorn import gang_in


def baseline_of(parsed: Parsed, history: Sequence[Run] = ()) -> Request:
    """Only an earlier run can show what the job's code says of partitions."""
    properties = without_plugin(parsed.properties)
    stated = stated_in(properties, parsed.pod_templates)
    request = Request(
        properties=size_properties(properties),
        python=is_python(parsed.request),
        sidecars=sidecars_of(parsed),
        partitioning=(history[-1].request.partitioning if history else {}) | own_partitioning(properties),
        submitter=submitter_of(parsed.request),
        stated=replace(
            stated, unread_templates=list(parsed.unread_templates), size_hidden=bool(parsed.hidden_by)
        ),
    )
    return _through_job_template(request, parsed) if parsed.job_template else request


def size_properties(properties: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in sizing_properties(properties).items() if key not in SQL_PARTITIONING}


def _through_job_template(request: Request, parsed: Parsed) -> Request:
    """Only parameters can be changed. So the count can't fall below a gang, or the executors that start."""
    assert parsed.job_template
    parameters = size_parameters(parsed.written, parsed.job_template, request)
    gang = gang_in(parsed.properties, parsed.pod_templates)
    starting = (
        (DYNAMIC + "minExecutors", DYNAMIC + "initialExecutors", INSTANCES) if is_dynamic(request) else ()
    )
    fewest = max(
        [gang.members if gang else 0, *(count(request.properties, key, 0, least=0) for key in starting)]
    )
    fixed = [field for field in DIMENSIONS if field not in parameters]
    if fixed == ["cpu_millicores"]:  # which is never cut without the plugin
        fixed = []
    return replace(
        request, stated=replace(request.stated, fixed_by_job_template=fixed, fewest_executors=fewest)
    )
