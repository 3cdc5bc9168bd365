"""Made-up CUR 2.0 exports, in the form that AWS documents."""

import csv
import gzip
import io
import json

import duckdb

LABEL = "user_emr_containers_amazonaws_com_job_id"
AMOUNTS = (
    "line_item_unblended_cost",
    "line_item_net_unblended_cost",
    "savings_plan_savings_plan_effective_cost",
    "split_line_item_split_cost",
    "split_line_item_unused_cost",
    "split_line_item_net_split_cost",
    "split_line_item_net_unused_cost",
)


def row(operation, usage_type, resource, day="2027-03-01", kind="Usage", tags=None, **amounts):
    return {
        "line_item_line_item_type": kind,
        "line_item_operation": operation,
        "line_item_usage_type": f"USW2-{usage_type}",
        "line_item_resource_id": resource,
        "line_item_usage_start_date": f"{day}T00:00:00.000Z",
        "line_item_currency_code": "USD",
        "resource_tags": tags or {},
        **dict.fromkeys(AMOUNTS),
        **amounts,
    }


def uplift(run, dollars, unit="vCPU", **more):
    arn = run and f"arn:aws:emr-containers:us-west-2:111122223333:/virtualclusters/vc/jobruns/{run}"
    return row("StartJobRun", f"EMR-EKS-EC2-{unit}Hours", arn, line_item_unblended_cost=dollars, **more)


def pod(run, dollars, unit="vCPU", name="orders-8f-exec-1", **more):
    """A fifth of its cost is the node's idle room."""
    costs = {"split_line_item_split_cost": 0.8 * dollars, "split_line_item_unused_cost": 0.2 * dollars}
    arn = f"arn:aws:eks:us-west-2:111122223333:pod/data/spark/{name}/0d1e"
    tags = {"aws_eks_node": "ip-10-0-0-1"} | ({LABEL: run} if run else {})
    return row("EKSPod-EC2", f"EKS-EC2-{unit}-Hours", arn, tags=tags, **costs, **more)


def node(dollars, run):
    return row(
        "RunInstances", "BoxUsage:r5.4xlarge", "i-0a", tags={LABEL: run}, line_item_unblended_cost=dollars
    )


def write(path, rows, without=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    columns = [name for name in rows[0] if name not in without]
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(
        {k: json.dumps(v) if isinstance(v, dict) else v for k, v in each.items()} for each in rows
    )
    body = text.getvalue().encode()
    path.write_bytes(gzip.compress(body) if path.suffix == ".gz" else body)
    if path.suffix == ".parquet":
        types = {"line_item_usage_start_date": "TIMESTAMP", "resource_tags": "JSON::MAP(VARCHAR, VARCHAR)"}
        types |= dict.fromkeys(AMOUNTS, "DOUBLE")
        typed = ", ".join(f"{name}::{types.get(name, 'VARCHAR')} AS {name}" for name in columns)
        with duckdb.connect() as database:
            source = f"read_csv('{path}', all_varchar = true, hive_partitioning = false)"
            database.execute(f"CREATE TABLE bill AS SELECT {typed} FROM {source}")
            database.execute(f"COPY bill TO '{path}' (FORMAT parquet)")
    return path


def write_manifest(export, month, files):
    uris = [f"s3://bills/cur/{file.relative_to(export)}" for file in files]
    path = export / f"metadata/BILLING_PERIOD={month}/cur-Manifest.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"executionId": files[0].parent.name, "dataFiles": uris}))
    return path
