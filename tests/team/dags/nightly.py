"""The tasks of test_airflow.py. Each run's name says which task started it."""

from datetime import timedelta

from airflow.sdk import DAG

from rightsizer_tools.airflow import EmrContainerOperator
from tests.stack.rig import CLUSTER, ROLE

SECRET = "hunter2hunter2"
PARAMETERS = (
    "--num-executors 1 --executor-cores 2 --executor-memory 8g "
    f"--conf spark.eventLog.dir=s3://own-logs/spark --conf spark.db.password={SECRET}"
)
DRIVER = {"sparkSubmitJobDriver": {"entryPoint": "s3://code/orders.py", "sparkSubmitParameters": PARAMETERS}}
SHARED = {
    "virtual_cluster_id": CLUSTER,
    "execution_role_arn": ROLE,
    "release_label": "emr-7.13.0-latest",
    "job_driver": DRIVER,
    "poll_interval": 0,
}


def task(name, **settings):
    return EmrContainerOperator(task_id=name, name=name + "-{{ ds }}", **SHARED, **settings)


with DAG("nightly", default_args={"aws_conn_id": None}) as dag:
    sized = task("sized") >> task("deferred", deferrable=True, rightsizer_job="sized")
    sized >> task("retried", rightsizer_job="sized", retries=1, retry_delay=timedelta(0))
    task("new", rightsizer_input_rows="{{ 6 * 7 }}")
    task("unreachable", rightsizer_stack="gone")
    task("rejected")
    task("unstarted", client_request_token="the-user-s-own")
    task("unstarted_deferred", deferrable=True)
    task("broken")
    EmrContainerOperator.partial(task_id="mapped", **SHARED).expand(name=["mapped-a", "mapped-b"])
