"""A large configuration's templates, against CloudFormation's and IAM's limits."""

import json
from collections.abc import Iterator
from typing import Any

from benchmarks.load.fleet import fleet
from rightsizer_tools.local.cloudformation import synthesise

_POLICY_LIMITS = {
    "AWS::IAM::Policy": 10_240,
    "AWS::IAM::ManagedPolicy": 6_144,
    "AWS::S3::BucketPolicy": 20_480,
}
_ARN = "x" * 110


def template_limits(jobs: int, teams: int) -> Iterator[tuple[str, int, int]]:
    """Each measure, its largest value and its limit."""
    files = [body for body in synthesise(fleet(jobs, teams)).assets.values() if body.startswith(b"{")]
    templates = {body: template for body in files if "Resources" in (template := json.loads(body))}
    resources = [each for template in templates.values() for each in template["Resources"].values()]
    assert sum(each["Type"] == "AWS::Scheduler::Schedule" for each in resources) == jobs
    yield "resources in a template", max(len(each["Resources"]) for each in templates.values()), 500
    yield "resources in one deployment", len(resources), 2500
    yield "bytes in a template", max(map(len, templates)), 1_000_000
    yield "parameters of a template", max(len(each.get("Parameters", {})) for each in templates.values()), 200
    for kind, limit in _POLICY_LIMITS.items():
        policies = [each["Properties"]["PolicyDocument"] for each in resources if each["Type"] == kind]
        sizes = [len(json.dumps(_resolved(each), separators=(",", ":"))) for each in policies]
        if sizes:
            yield f"characters in an {kind}", max(sizes), limit


def _resolved(value: Any) -> Any:
    """With a long stand-in for each value that only a deployment knows."""
    match value:
        case {"Fn::Join": [separator, parts]}:
            return separator.join(map(_resolved, parts))
        case {"Ref": str(name)} if name.startswith("AWS::"):
            return {"AWS::Partition": "aws", "AWS::Region": "ap-southeast-2"}.get(name, "123456789012")
        case {"Ref": _} | {"Fn::GetAtt": _} | {"Fn::Sub": _}:
            return _ARN
        case dict():
            return {key: _resolved(each) for key, each in value.items()}
        case list():
            return list(map(_resolved, value))
    return value
