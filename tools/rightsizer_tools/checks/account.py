"""What the stack needs of the account around it."""

import json
from collections.abc import Iterator
from functools import partial

from botocore.exceptions import ClientError

from rightsizer.aws import deployment
from rightsizer.aws.clients import client, error_code
from rightsizer.aws.s3.objects import split
from rightsizer.config.model import Config
from rightsizer_tools.checks.finding import CheckResult, attempted
from rightsizer_tools.checks.safety_net import role_findings


def account_findings(config: Config) -> Iterator[CheckResult]:
    for cluster in config.virtual_clusters:
        yield from attempted("cluster", partial(_cluster, cluster))
    for role in config.execution_roles:
        yield from attempted("role", partial(_role, role, config))
        if any(policy.safety_net for policy in (config.defaults, *map(config.policy_for, config.jobs))):
            yield from attempted("plugin", partial(role_findings, role))
    yield from attempted("alerts", _alerts)


def _cluster(cluster: str) -> Iterator[CheckResult]:
    try:
        state = client("emr-containers").describe_virtual_cluster(id=cluster)["virtualCluster"]["state"]
    except ClientError as error:
        if error_code(error) not in ("ResourceNotFoundException", "ValidationException"):
            raise
        state = "not in this account and region"
    if state == "RUNNING":
        yield CheckResult("cluster", "ok", f"{cluster} is running.")
    else:
        fix = "Put an id from `aws emr-containers list-virtual-clusters` in virtual_clusters, and deploy."
        yield CheckResult("cluster", "failed", f"{cluster} is {state.lower()}.", fix)


def _role(arn: str, config: Config) -> Iterator[CheckResult]:
    name = arn.rpartition("/")[2]
    try:
        trust = json.dumps(client("iam").get_role(RoleName=name)["Role"]["AssumeRolePolicyDocument"])
    except ClientError as error:
        if error_code(error) != "NoSuchEntity":
            raise
        yield CheckResult(
            "role", "failed", f"There is no role {name}.", "Correct execution_roles, and deploy."
        )
        return
    if "AssumeRoleWithWebIdentity" in trust or "pods.eks.amazonaws.com" in trust:
        yield CheckResult("role", "ok", f"{name} trusts pods on EKS.")
    else:
        fix = (
            "aws emr-containers update-role-trust-policy "
            f"--cluster-name EKS_CLUSTER --namespace NAMESPACE --role-name {name}"
        )
        yield CheckResult("role", "failed", f"No pod on EKS can assume {name}.", fix)
    if config.bucket:  # The stack's own bucket has a policy that lets the role in.
        yield _may_write_logs(arn)


def _may_write_logs(arn: str) -> CheckResult:
    name, logs = arn.rpartition("/")[2], "/".join(split(deployment.current().logs_uri(arn)))
    objects = f"arn:{arn.split(':')[1]}:s3:::{logs}/*"
    results = client("iam").simulate_principal_policy(
        PolicySourceArn=arn, ActionNames=["s3:PutObject"], ResourceArns=[objects]
    )["EvaluationResults"]
    if all(result["EvalDecision"] == "allowed" for result in results):
        return CheckResult("role", "ok", f"{name} may write its logs.")
    fix = f"Allow it s3:PutObject and s3:GetObject on {objects}, unless the bucket's policy does."
    return CheckResult("role", "warning", f"The policies of {name} don't let it write its logs.", fix)


def _alerts() -> Iterator[CheckResult]:
    found = client("sns").list_subscriptions_by_topic(TopicArn=deployment.current().topic)["Subscriptions"]
    if any(each["SubscriptionArn"].startswith("arn:") for each in found):
        yield CheckResult("alerts", "ok", "The alerts topic has a subscriber.")
    else:
        fix = "Confirm the email from AWS Notifications." if found else "Set alert_emails, and deploy."
        yield CheckResult("alerts", "warning", "Alerts reach nobody.", fix)
