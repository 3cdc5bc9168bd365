"""python -m benchmarks.net.stack: the net on real Spark through the whole stack, from Plan to the history."""

import sys
from datetime import UTC, datetime

from benchmarks.faults.world import CLUSTER, ROLE, TEMPLATES
from rightsizer.aws.clients import client
from rightsizer.aws.s3.objects import split
from rightsizer.aws.store.jobs import runs_of
from rightsizer.config.loading import parse_config
from rightsizer.spark.job_request import properties_of
from rightsizer.spark.plugin import JARS
from rightsizer_tools.checks.safety_net import rescue_findings
from rightsizer_tools.local.cloudformation import synthesise
from rightsizer_tools.local.emr import upload
from rightsizer_tools.local.moto_shortcuts import FastStack
from rightsizer_tools.local.spark import RealSpark

PLACE = {
    "name": "orders",
    "virtualClusterId": CLUSTER,
    "executionRoleArn": ROLE,
    "releaseLabel": "emr-7.13.0-latest",
}
DRIVER = {"entryPoint": "s3://code/job.py", "sparkSubmitParameters": "--num-executors 1"}
CONFIG = parse_config(
    {
        "virtual_clusters": [CLUSTER],
        "execution_roles": [ROLE],
        "jobs": {"orders": {"request": PLACE | {"jobDriver": {"sparkSubmitJobDriver": DRIVER}}}},
    }
)
JOB = """
print("the job's code began")
from pyspark.sql import SparkSession
spark = SparkSession.builder.getOrCreate()
print(spark.range(9){}.count())
spark.stop()
"""


def one_night(stack, step=""):
    """Gives what the history says of the net in each attempt."""
    upload("s3://code/job.py", JOB.format(step).encode())
    assert stack.run({"job": "orders"}).status == "SUCCEEDED"
    assert sum(result.stdout.count(b"code began") for result in stack.emr.results.values()) == 1
    return " ".join(stored.net.reason for stored in runs_of("orders", 9))


def ready(stack):
    return one_night(stack), "reported ready"


def switched_off(stack):
    return one_night(stack, ".localCheckpoint()"), "switched itself off, because the job uses localCheckpoint"


def jar_unreadable(stack):
    spark = stack.emr.engine

    def without_the_jar(run):
        if jar := properties_of(run).get(JARS):
            client("s3").delete_object(**dict(zip(("Bucket", "Key"), split(jar), strict=True)))
        return spark(run)

    stack.emr.engine = without_the_jar
    return one_night(stack), "No safety net: its jar could not be downloaded"


def smoke_test(stack):
    def wait(done, longest):
        stack.timeline.advance(longest.total_seconds(), until=done)
        return bool(done())

    (finding,) = rescue_findings(PLACE, wait)
    return " ".join(
        [f"{finding.status}: {finding.detail}", finding.fix, *runs_of("orders", 1)[0].notes]
    ), "ok: "


def main(names):
    passed = True
    for check in (ready, switched_off, jar_unreadable, smoke_test):
        if not names or check.__name__ in names:
            with FastStack(CONFIG, RealSpark(), synthesise(CONFIG, TEMPLATES), datetime.now(UTC)) as stack:
                said, expected = check(stack)
            passed &= expected in said
            print(f"{check.__name__}: {'passed' if expected in said else 'FAILED'}. {said}", flush=True)
    return passed


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
