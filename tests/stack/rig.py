"""The configuration and engines that tests of the local stack share."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from rightsizer.config.loading import parse_config
from rightsizer.spark.job_request import properties_of
from rightsizer_tools.local.calls import refuse
from rightsizer_tools.local.cloudformation import synthesise
from rightsizer_tools.local.emr import Result
from rightsizer_tools.local.moto_shortcuts import FastStack
from rightsizer_tools.local.replay import Replay, replay
from tests.safety_net.rig import with_net

RECORDED = Path(__file__).parent.parent / "data/recorded"
TEMPLATES = RECORDED.parents[2] / ".pytest_cache/templates"
CLUSTER = "cluster1"
ROLE = "arn:aws:iam::123456789012:role/jobs"
MIDNIGHT = datetime(2027, 3, 1, tzinfo=UTC)
HOUR, DAY = 3600, 86400


def request(memory="8g", more="", **fields):
    parameters = f"--num-executors 1 --executor-cores 2 --executor-memory {memory} {more}".strip()
    driver = {"entryPoint": "s3://code/orders.py", "sparkSubmitParameters": parameters}
    return {
        "name": "orders",
        "virtualClusterId": CLUSTER,
        "executionRoleArn": ROLE,
        "releaseLabel": "emr-7.13.0-latest",
        "jobDriver": {"sparkSubmitJobDriver": driver},
        **fields,
    }


def config(**orders):
    """One scheduled job, `orders`, with any of its keys replaced."""
    job = {"schedule": "cron(0 0 * * ? *)", "request": request(), "inputs": [], **orders}
    return parse_config(
        {
            "virtual_clusters": [CLUSTER],
            "execution_roles": [ROLE],
            "log_prefixes": ["s3://own-logs/spark/"],
            "pod_templates": ["s3://code/pods/*.yaml"],
            "profile_prefix": "s3://own-profiles/spark/",
            "jobs": {"orders": job, "measured": {"inputs": ["s3://lake/orders/"]}},
        }
    )


@cache
def assembly():
    return synthesise(config(), TEMPLATES)


def local_stack(engine=None, **orders):
    return FastStack(config(**orders), engine or with_net(heap_replay("join")), assembly(), MIDNIGHT)


def heap_replay(job, **changes):
    return lambda run: replace(Replay(RECORDED / "heap" / job)(run), **changes)


def failure_replay(name, **changes):
    return lambda run: replace(replay(RECORDED / "failures" / f"{name}.zstd", run), **changes)


def no_log(succeeded=True, duration_s=60, **fields):
    return lambda run: Result(succeeded, duration_s, **fields)


def heaps(stack):
    return [properties_of(run)["spark.executor.memory"] for run in stack.emr.runs.values()]


def submitted(run):
    """The request that a run was started with."""
    return {key: run[key] for key in (*request(), "configurationOverrides") if key in run}


def fail_calls(stack, code, times=10**9, **match):
    """Refuses calls whose service, operation or caller match. Gives the list of those refused."""
    refused = []

    def intercept(call, proceed):
        if len(refused) < times and all(getattr(call, key) == value for key, value in match.items()):
            refused.append(call)
            refuse(code, "injected", call.operation)
        return proceed()

    stack.calls.interceptors.append(intercept)
    return refused
