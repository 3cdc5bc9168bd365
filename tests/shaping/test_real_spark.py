"""Two nights of one job, through the local stack on real Spark. benchmarks/shaping/on_pods.py has more."""

import pytest

from benchmarks.net.runs import JOBS
from benchmarks.pods.sparks import spark_home
from benchmarks.shaping.on_pods import THREE
from rightsizer.aws.store.jobs import runs_of
from rightsizer.aws.store.profiles import load_profile
from rightsizer_tools.local.emr import upload
from rightsizer_tools.local.spark import RealSpark
from tests.stack.rig import HOUR, local_stack, request

pytestmark = pytest.mark.spark


def test_a_narrowing_job_hands_back_executors_and_is_otherwise_the_same():
    parameters = " ".join(f"--conf {key}={value}" for key, value in THREE.items())
    driver = {"entryPoint": "s3://code/orders.py", "sparkSubmitParameters": parameters}
    job = {"request": request(jobDriver={"sparkSubmitJobDriver": driver})}
    spark = RealSpark(home=spark_home("3.5"))
    with local_stack(spark, **job, policy={"shaping": True, "min_runs": 99}) as stack:
        upload(driver["entryPoint"], (JOBS / "narrowing.py").read_bytes())
        for _ in range(2):
            assert stack.run({"job": "orders"}).status == "SUCCEEDED"
            stack.timeline.advance(HOUR)
        first, second = nights = runs_of("orders", 2)
        before, after = (load_profile("orders", night.run.id) for night in nights)
        assert [stack.emr.results[night.run.id].stdout for night in nights] == [
            b"RESULT [17997000, 600, 3]\n"
        ] * 2
        assert stack.iam.denied == []
    assert (first.shaped, second.shaped) == (False, True)
    assert sum(len(report.executors) for report in after.reports if report.what == "released") == 2
    assert (after.tasks, after.trouble, len(after.executors)) == (before.tasks, [], 3)
    assert second.run.released_executor_s > 0
    assert second.run.saving > 0
    assert (second.run.size, second.run.overridden, second.run.uncertainty) == (first.run.size, [], None)
