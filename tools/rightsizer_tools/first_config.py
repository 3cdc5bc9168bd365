"""A first rightsizer.yaml, from recent runs. It holds names and places, and no part of any request."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from rightsizer.aws.clients import client
from rightsizer.aws.emr import runs
from rightsizer.aws.emr.log_settings import container_log_dir, event_log_dir
from rightsizer.aws.emr.traits import code_uris
from rightsizer.aws.s3.objects import split
from rightsizer.config.loading import MAX_JOBS
from rightsizer.config.model import Bucket, JobName, Prefix, Role
from rightsizer.config.pod_templates import few_patterns
from rightsizer.config.yaml_text import read_limited
from rightsizer.errors import BadInput
from rightsizer.eventlog.job_key import job_key
from rightsizer.spark.job_request import properties_of
from rightsizer.spark.pod_template import template_uris

# Each becomes a resource in an IAM policy, which holds 10,240 characters.
_PREFIXES_PER_BUCKET = 8
_REPEATABLE_TASKS = (
    "Less executor memory, or Spot nodes, can make a task run twice. So a job gets them only where its",
    "logs or its request show that this is harmless. If your tasks are safe to repeat, UDFs and",
    "mapPartitions included, say so here or for one job, and it saves more. false forbids it.",
    "repeatable_tasks: true",
)
_EXAMPLE_DIGEST = "9a0bdde9090a3bf9"


class Seen(NamedTuple):
    """What a job's newest run shows."""

    job: str
    role: str
    event_logs: str | None = None
    container_logs: str | None = None
    code: Sequence[str] = ()
    pod_templates: Sequence[str] = ()


def is_unedited_example(path: Path) -> bool:
    """The checkout's own rightsizer.yaml, whatever line ends git gave it."""
    return hashlib.sha256(b"".join(read_limited(path).split())).hexdigest().startswith(_EXAMPLE_DIGEST)


def running_clusters() -> list[str]:
    pages = client("emr-containers").get_paginator("list_virtual_clusters").paginate(states=["RUNNING"])
    return [cluster["id"] for page in pages for cluster in page.get("virtualClusters", [])]


def newest_runs(clusters: Iterable[str], since: datetime) -> list[runs.JobRun]:
    """One for each job and role, as ListJobRuns gives them."""
    found = [run for cluster in clusters for run in runs.listed(cluster, createdAfter=since)]
    found.sort(key=lambda run: run["createdAt"])
    return list({(runs.job_of(run), run.get("executionRoleArn")): run for run in found}.values())


def look_at(listed: runs.JobRun) -> Seen:
    run = runs.describe(listed["virtualClusterId"], listed["id"])
    job, role = runs.job_of(run), run.get("executionRoleArn", "")
    try:
        templates = list(template_uris(properties_of(run)).values())
        return Seen(job, role, event_log_dir(run), container_log_dir(run), code_uris(run), templates)
    except BadInput:  # parameters that Spark would refuse too
        return Seen(job, role)


def first_document(clusters: Sequence[str], seen: Sequence[Seen]) -> dict[str, Any]:
    logs = _valid(Prefix, (folder for each in seen for folder in (each.event_logs, each.container_logs)))
    return {
        "virtual_clusters": list(clusters),
        "execution_roles": _valid(Role, (each.role for each in seen)),
        "log_prefixes": _lasting_prefixes(logs),
        "code_buckets": _valid(Bucket, (split(uri)[0] for each in seen for uri in each.code)),
        "pod_templates": few_patterns(_lasting_file(uri) for each in seen for uri in each.pod_templates),
        "defaults": {"mode": "shadow"},
        "jobs": {name: {} for name in _valid(JobName, (each.job for each in seen))[:MAX_JOBS]},
    }


def as_yaml(document: dict[str, Any]) -> str:
    return "\n".join(_lines(document)) + "\n"


def _lines(document: dict[str, Any]) -> Iterator[str]:
    yield "# Written by `rightsizer init`. Every key is in docs/configuration.md."
    yield "version: 1"
    for key, comment in (
        ("virtual_clusters", "Runs on these are recorded and advised on."),
        ("execution_roles", "Only runs with these roles are sized."),
        ("log_prefixes", "Where jobs write their logs. The stack may read what is under these."),
        ("code_buckets", "The stack lists these, to notice a new release of a job's code."),
        ("pod_templates", "The stack reads these files, for the limits in them. * stands for any text."),
    ):
        yield f"\n# {comment}\n{key}:{'' if document[key] else ' []'}"
        yield from (f"  - {json.dumps(value)}" for value in document[key])
    yield "\n# In shadow mode no size is changed.\ndefaults:\n  mode: shadow"
    yield from (f"  # {line}" for line in _REPEATABLE_TASKS)
    yield "\n# To switch a job on, run `rightsizer mode JOB apply`, or give it {policy: {mode: apply}}."
    yield "jobs:" if document["jobs"] else "jobs: {}"
    yield from (f"  {json.dumps(name)}: {{}}" for name in document["jobs"])


def _valid(kind: Any, values: Iterable[str | None]) -> list[str]:
    """This also drops a URI with credentials in it, which are no part of a bucket's name."""
    adapter, valid = TypeAdapter(kind), []
    for value in set(values):
        try:
            valid.append(adapter.validate_python(value))
        except ValidationError:
            continue
    return sorted(valid)


def _lasting_prefixes(folders: Iterable[str]) -> list[str]:
    """Cut before any date or run id, and shortened until each bucket has only a few."""
    paths: dict[str, set[tuple[str, ...]]] = {}
    for bucket, key in map(split, folders):
        paths.setdefault(bucket, set()).add(tuple(takewhile(_lasts, key.split("/"))))
    prefixes = []
    for bucket, found in paths.items():
        while len(found) > _PREFIXES_PER_BUCKET:
            depth = max(map(len, found)) - 1
            found = {path[:depth] for path in found}
        outermost = (path for path in found if not any(path[:end] in found for end in range(len(path))))
        prefixes += ["/".join((f"s3://{bucket}", *path, "")) for path in outermost]
    return sorted(prefixes)


def _lasting_file(uri: str) -> str:
    """With `*` for each folder that is named by a date or an id."""
    parts = uri.split("/")
    return "/".join([*parts[:3], *(each if _lasts(each) else "*" for each in parts[3:-1]), *parts[3:][-1:]])


def _lasts(folder: str) -> bool:
    plain = f"x {folder}"
    is_year = folder.rpartition("=")[2].isdecimal() and len(folder.rpartition("=")[2]) == 4
    return bool(folder) and not is_year and "?" not in folder and job_key(plain) == plain
