"""The stack's own choice of CPU, on real Spark with pods held to their requests.

Run it as `python -m benchmarks.sizing.live_cpu`. One Python UDF waits on a slow server, and one computes.
"""

import socketserver
import threading
import time
from pathlib import Path

from benchmarks.pods.failures import ON_EMR, assembly
from rightsizer.aws.store.jobs import runs_of
from rightsizer.config.loading import parse_config
from rightsizer.spark.size import describe
from rightsizer_tools.local.emr import upload
from rightsizer_tools.local.kubernetes.kubelet import Cluster
from rightsizer_tools.local.spark import RealSpark
from rightsizer_tools.local.stack import LocalStack

PROGRAM = Path(__file__).parents[1] / "net/jobs/python_jobs.py"
TASKS, ANSWER_S = 40, 2


class SlowAnswer(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        time.sleep(ANSWER_S)
        self.request.sendall(b"\0")


def two_nights(job: str, port: int) -> None:
    parameters = (
        f"--num-executors 1 --executor-cores 2 --executor-memory 1g --conf spark.executorEnv.SLOW_PORT={port}"
    )
    driver = {"entryPoint": "s3://code/jobs.py", "entryPointArguments": [job, str(TASKS)]}
    request = ON_EMR | {"jobDriver": {"sparkSubmitJobDriver": driver | {"sparkSubmitParameters": parameters}}}
    config = {
        "virtual_clusters": [ON_EMR["virtualClusterId"]],
        "execution_roles": [ON_EMR["executionRoleArn"]],
        "jobs": {"orders": {"request": request, "policy": {"min_runs": 1, "control_runs": False}}},
    }
    spark = RealSpark(cluster=Cluster(holds_cpu=True), time_limit_s=600)
    with LocalStack(parse_config(config), spark, assembly()) as stack:
        upload("s3://code/jobs.py", PROGRAM.read_bytes())
        for _ in range(2):
            stack.run({"job": "orders"})
            stack.timeline.advance(86400)
            run = runs_of("orders", 1)[0].run
            _, *executors = spark.pods[run.id]
            vcpu_s = sum(pod.cpu * (pod.ended_s - pod.started_s) for pod in executors if pod.started_s)
            print(
                f"{job}: {describe(run.size)} {run.outcome} in {run.duration_s:.0f} s, "
                f"{vcpu_s:.0f} vCPU-seconds, cores per busy slot {run.usage and run.usage.cpu_demand}",
                flush=True,
            )


if __name__ == "__main__":
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), SlowAnswer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for name in ("waits", "computes"):
            two_nights(name, server.server_address[1])
        server.shutdown()
