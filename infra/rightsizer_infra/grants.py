"""Each thing that a function may do, as the narrowest statements that allow it."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from os.path import commonprefix
from typing import Any

import aws_cdk as cdk
from aws_cdk import aws_iam as iam

from rightsizer.aws.emr.log_settings import container_log_dir, event_log_dir
from rightsizer.aws.emr.traits import code_uris
from rightsizer.aws.s3.objects import split
from rightsizer.aws.store.digest_key import KEY_PATH
from rightsizer.aws.store.table import INDEX
from rightsizer.config.model import Config
from rightsizer.config.pod_templates import readable_pod_templates
from rightsizer_infra.foundation import Foundation

Grant = list[iam.PolicyStatement]

_MOST_FOLDERS = 5


def allow(actions: str, resources: Iterable[str], conditions: dict[str, Any] | None = None) -> Grant:
    """Nothing where there are no resources, as an empty list of clusters would give."""
    resources = list(resources)
    return (
        [iam.PolicyStatement(actions=actions.split(), resources=resources, conditions=conditions)]
        if resources
        else []
    )


class Grants:
    def __init__(self, foundation: Foundation, config: Config) -> None:
        stack = cdk.Stack.of(foundation)
        table, data = foundation.table.table_arn, foundation.data_bucket
        s3 = f"arn:{stack.partition}:s3:::"
        emr = f"arn:{stack.partition}:emr-containers:{stack.region}:{stack.account}:"
        clusters = [f"{emr}/virtualclusters/{cluster}" for cluster in config.virtual_clusters]
        runs = [f"{cluster}/jobruns/*" for cluster in clusters]
        requests = config.requests().values()
        frozen = [foundation.private_bucket.arn_for_objects("requests/*")]
        profiles = [data.arn_for_objects(f"{foundation.data_prefix}profiles/*")]

        self.read_config = allow(
            "s3:GetObject",
            [foundation.config_file.bucket.arn_for_objects(foundation.config_file.s3_object_key)],
        )
        self.read_table = allow("dynamodb:GetItem dynamodb:Query", [table, f"{table}/index/{INDEX}"])
        self.write_table = self.read_table + allow("dynamodb:PutItem dynamodb:UpdateItem", [table])
        self.alert = allow("sns:Publish", [foundation.topic.topic_arn])
        self.enqueue = allow("sqs:SendMessage", [foundation.queue.queue_arn])
        self.freeze_requests = allow("s3:PutObject", frozen)
        self.thaw_requests = allow("s3:GetObject", frozen)
        self.use_digest_key = allow(
            "s3:GetObject s3:PutObject", [foundation.private_bucket.arn_for_objects(KEY_PATH)]
        )
        self.make_log_folders = allow(
            "s3:PutObject", [data.arn_for_objects(f"{foundation.data_prefix}logs/*/events/")]
        )
        self.save_profiles = allow("s3:PutObject", profiles)
        self.read_profiles = allow("s3:GetObject", profiles) + allow("s3:ListBucket", [data.bucket_arn])

        roles = {"ArnEquals": {"emr-containers:ExecutionRoleArn": config.execution_roles}}
        self.start_runs = allow(
            "emr-containers:StartJobRun", clusters if config.execution_roles else [], roles
        )
        self.start_runs += allow("emr-containers:TagResource", clusters + runs)
        # EMR reads a request's job template with the caller's rights.
        job_templates = allow("emr-containers:DescribeJobTemplate", [f"{emr}/jobtemplates/*"])
        self.start_runs += job_templates
        pod_templates = (s3 + "/".join(split(uri)) for uri in readable_pod_templates(config))
        self.read_templates = job_templates + allow("s3:GetObject", pod_templates)
        self.see_runs = allow("emr-containers:DescribeJobRun", runs) + allow(
            "emr-containers:ListJobRuns", clusters
        )
        self.see_clusters = allow("emr-containers:DescribeVirtualCluster", clusters) + allow(
            "emr-containers:DescribeSecurityConfiguration", [f"{emr}/securityconfigurations/*"]
        )
        self.cancel_runs = allow("emr-containers:CancelJobRun", runs)
        self.see_executions = allow("states:DescribeExecution", [foundation.executions_arn])
        self.list_executions = allow("states:ListExecutions", [foundation.state_machine_arn])
        self.wake_executions = allow("states:SendTaskSuccess", [foundation.state_machine_arn])

        code = [f"s3://{bucket}" for bucket in config.code_buckets] + [
            uri for each in requests for uri in code_uris(each)
        ]
        inputs = [prefix for job in config.jobs.values() for prefix in job.inputs]
        inputs += [prefix for keys in config.patterns.values() for prefix in keys.get("inputs", [])]
        self.list_code = allow("s3:ListBucket", (s3 + bucket for bucket in _prefixes(code)))
        self.list_inputs = allow("s3:ListBucket", (s3 + bucket for bucket in _prefixes(inputs)))

        own_logs = [folder for each in requests for folder in (event_log_dir(each), container_log_dir(each))]
        derived = _prefixes(f"{folder}/" for folder in own_logs if folder)
        named = [split(uri) for uri in (*config.log_prefixes, config.profile_prefix) if uri]
        logs = [(bucket, prefix) for bucket, prefixes in derived.items() for prefix in prefixes]
        logs += [*named, (data.bucket_name, f"{foundation.data_prefix}logs/")]
        self.read_logs = allow("s3:GetObject", (f"{s3}{bucket}/{prefix}*" for bucket, prefix in logs))
        self.read_logs += allow("s3:ListBucket", dict.fromkeys(s3 + bucket for bucket, _ in logs))


def _prefixes(uris: Iterable[str]) -> dict[str, list[str]]:
    """By bucket, up to any date in them."""
    keys = defaultdict(list)
    for uri in uris:
        bucket, key = split(uri)
        if uri.startswith(("s3://", "s3a://")) and "{{" not in bucket:
            keys[bucket].append(key.partition("{{")[0])
    return {bucket: _covering(sorted(keys[bucket])) for bucket in sorted(keys)}


def _covering(keys: list[str]) -> list[str]:
    """One prefix for each top folder, or one for them all, so that a thousand jobs still fit in a policy."""
    folders = [list(alike) for _, alike in groupby(keys, lambda key: key.partition("/")[0])]
    return list(map(commonprefix, folders if len(folders) <= _MOST_FOLDERS else [keys]))
