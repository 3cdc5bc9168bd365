"""What a job's templates keep from being sized, and what to do about it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from rightsizer.aws.store.jobs import JobSummary
from rightsizer.sizing.limits.request import missing_parameters
from rightsizer_tools.checks.finding import CheckResult, some


def template_findings(summaries: Iterable[JobSummary]) -> Iterator[CheckResult]:
    unread, fixed = defaultdict(list), defaultdict(list)
    for summary in summaries:
        request = summary.latest.run.request
        for uri in request.stated.unread_templates:
            unread[uri].append(summary.job)
        if request.stated.fixed_by_job_template:
            fixed[str(missing_parameters(request))].append(summary.job)
    for uri, jobs in unread.items():
        fix = (
            "Add it to pod_templates and deploy, which grants s3:GetObject on it. Under a KMS key, also "
            "grant kms:Decrypt. If it is listed already, `rightsizer history JOB` says what went wrong."
            if uri.startswith(("s3://", "s3a://"))
            else "Move it to S3, and add it to pod_templates."
        )
        detail = f"Nothing is cut from {some(jobs)}, since the stack can't read the pod template {uri}."
        yield CheckResult("pod template", "warning", detail, fix)
    for fix, jobs in fixed.items():
        yield CheckResult("job template", "warning", f"Not all of the size can be set for {some(jobs)}.", fix)
