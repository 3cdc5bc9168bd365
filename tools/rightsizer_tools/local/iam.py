"""Holding each handler to its synthesised role. moto's own enforcement denies valid grants."""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import product
from typing import Any

from rightsizer.aws.clients import client
from rightsizer.aws.emr.job_templates import describe_job_template
from rightsizer.spark.job_template import filled
from rightsizer_tools.local.calls import Call, refuse
from rightsizer_tools.local.cloudformation import Deployed
from rightsizer_tools.local.isolation import ACCOUNT, REGION

Params = dict[str, Any]
_PREFIXES = {"stepfunctions": "states", "kinesisanalyticsv2": "kinesisanalytics"}
_S3_ACTIONS = {"ListObjectsV2": "ListBucket", "HeadObject": "GetObject"}
_EMR_KINDS = {
    "DescribeVirtualCluster": "virtualclusters",
    "DescribeJobTemplate": "jobtemplates",
    "DescribeSecurityConfiguration": "securityconfigurations",
}
_CONDITION_KEYS = {"emr-containers:ExecutionRoleArn": "executionRoleArn", "s3:prefix": "Prefix"}


def arn(service: str, resource: str) -> str:
    return f"arn:aws:{service}:{REGION}:{ACCOUNT}:{resource}"


def _within(parent: str, kind: str, child: str | None) -> str:
    return f"{parent}/{kind}/{child}" if child else parent


RESOURCES: dict[str, Callable[[Params], str]] = {
    "s3": lambda p: "arn:aws:s3:::" + "/".join(filter(None, (p["Bucket"], p.get("Key")))),
    "dynamodb": lambda p: arn("dynamodb", _within(f"table/{p['TableName']}", "index", p.get("IndexName"))),
    "emr-containers": lambda p: arn(
        "emr-containers", _within(f"/virtualclusters/{p['virtualClusterId']}", "jobruns", p.get("id"))
    ),
    # The local task token starts with its state machine's ARN.
    "stepfunctions": lambda p: p.get("executionArn") or p.get("stateMachineArn") or p["taskToken"].split()[0],
    "sns": lambda p: p["TopicArn"],
    "sqs": lambda p: arn("sqs", p["QueueUrl"].rpartition("/")[2]),
}
"""By service, the resource that a call acts on. Other services' calls need a grant on `*`."""


class Iam:
    def __init__(self, statements: Mapping[str, list[Params]]) -> None:
        self._statements = statements
        self.denied: list[str] = []

    def __call__(self, call: Call, proceed: Callable[[], Any]) -> Any:
        if call.caller and call.operation == "TransactWriteItems":  # IAM judges each part by itself
            for part in call.params["TransactItems"]:
                ((kind, params),) = part.items()
                self(replace(call, operation=f"{kind}Item", params=params), lambda: None)
        elif call.caller:
            operation = _S3_ACTIONS.get(call.operation, call.operation)
            action = f"{_PREFIXES.get(call.service, call.service)}:{operation}"
            resource, params = _resource_of(call), _with_role(call)
            if not any(_allows(each, action, resource, params) for each in self._statements[call.caller]):
                self.denied.append(f"{call.caller} may not {action} on {resource}")
                refuse(
                    "AccessDenied" if call.service == "s3" else "AccessDeniedException",
                    self.denied[-1],
                    call.operation,
                )
        return proceed()


class PolicySimulator:
    """Stands in for IAM's, which moto lacks. It knows only a role's inline policies."""

    def simulate_principal_policy(
        self, PolicySourceArn: str, ActionNames: list[str], ResourceArns: list[str]
    ) -> Params:
        iam, role = client("iam"), PolicySourceArn.rpartition("/")[2]
        names = iam.list_role_policies(RoleName=role)["PolicyNames"]
        policies = [iam.get_role_policy(RoleName=role, PolicyName=name)["PolicyDocument"] for name in names]
        results = []
        for action, resource in product(ActionNames, ResourceArns):
            effects = {
                each["Effect"]
                for policy in policies
                for each in policy["Statement"]
                if _matches(action, each["Action"]) and _matches(resource, each["Resource"])
            }
            decision = "explicitDeny" if "Deny" in effects else "allowed" if effects else "implicitDeny"
            results.append({"EvalActionName": action, "EvalDecision": decision})
        return {"EvaluationResults": results}


class BucketPolicies:
    """Shows the template's, which moto skips."""

    def __init__(self, deployed: Deployed) -> None:
        self._deployed = deployed

    def get_bucket_policy(self, Bucket: str) -> Params:
        (policy,) = (
            each for each in self._deployed.resources("S3::BucketPolicy") if each["Bucket"] == Bucket
        )
        return {"Policy": json.dumps(policy["PolicyDocument"])}


def _resource_of(call: Call) -> str:
    if kind := _EMR_KINDS.get(call.operation):
        return arn("emr-containers", f"/{kind}/{call.params['id']}")
    return RESOURCES.get(call.service, lambda _: "*")(call.params)


def _with_role(call: Call) -> Params:
    """A run from a job template is judged by the role that the template gives it."""
    if call.operation != "StartJobRun" or "executionRoleArn" in call.params:
        return call.params
    return filled(call.params, describe_job_template(call.params.get("jobTemplateId", "")) or {})


def _allows(statement: Params, action: str, resource: str, params: Params) -> bool:
    return (
        statement["Effect"] == "Allow"
        and _matches(action, statement["Action"])
        and _matches(resource, statement["Resource"])
        and all(
            _matches(params.get(_CONDITION_KEYS[key], ""), allowed)
            for condition in statement.get("Condition", {}).values()
            for key, allowed in condition.items()
        )
    )


def _matches(value: str, patterns: str | list[str]) -> bool:
    return any(
        fnmatchcase(value, pattern) for pattern in ([patterns] if isinstance(patterns, str) else patterns)
    )
