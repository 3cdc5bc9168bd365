"""Giving a size to a run that starts from a job template. Nothing but its parameters is changed."""

from collections.abc import Sequence

from msgspec.structs import replace

from rightsizer.aws.store.attempts import Plan
from rightsizer.sizing.evidence.history import requested_size
from rightsizer.sizing.records import Run
from rightsizer.spark.job_request import JobRequest, properties_of
from rightsizer.spark.job_template import filled, size_parameters, with_size
from rightsizer.spark.parsed import Parsed
from rightsizer.spark.size import keys_of, size_of


def through_template(parsed: Parsed, plan: Plan, history: Sequence[Run]) -> tuple[JobRequest, Plan]:
    """The plan that comes back holds the size that the parameters really give, and only their properties."""
    request, decision, template = plan.request, plan.decision, parsed.job_template
    if not (request and decision and decision.applied and template):
        return parsed.written, plan
    parameters = size_parameters(parsed.written, template, request)
    submitted = with_size(parsed.written, parameters, decision.size, request)
    properties, keys = properties_of(filled(submitted, template)), keys_of(request)
    conf = {keys[field]: properties[keys[field]] for field in parameters}
    given, asked = (
        size_of(replace(request, properties=request.properties | conf)),
        requested_size(request, history),
    )
    # Left unsaid, the CPU request follows the cores.
    fields = {*parameters, *(["cpu_millicores"] if "cores" in parameters else [])}
    size = replace(asked, **{field: getattr(given, field) for field in fields})
    changed = size != asked
    decision = replace(decision, size=size, conf=conf, applied=changed)
    return submitted if changed else parsed.written, replace(plan, decision=decision, changed=changed)
