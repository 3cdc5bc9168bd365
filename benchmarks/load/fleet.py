"""A fleet of scheduled jobs on the local stack."""

from datetime import UTC, datetime

from benchmarks.faults.episode import assembly
from benchmarks.faults.world import CLUSTER, ROLE, config, request
from rightsizer.config.loading import parse_config
from rightsizer.config.model import Config
from rightsizer_tools.local.emr import Engine
from rightsizer_tools.local.execution import Execution
from rightsizer_tools.local.moto_shortcuts import FastStack
from rightsizer_tools.local.stack import LocalStack

MIDNIGHT = datetime(2027, 3, 1, tzinfo=UTC)


def fleet(jobs: int, teams: int = 0) -> Config:
    """Each of `teams` has a role, a cluster and buckets of its own, which its jobs add to the policies."""
    roles = [f"{ROLE}-of-team-{team}" for team in range(teams)] or [ROLE]
    clusters = [f"{team:025}" for team in range(teams)] or [CLUSTER]

    def job(number: int) -> dict[str, object]:
        team = number % len(roles)
        own = request(f"job-{number}") | {"executionRoleArn": roles[team], "virtualClusterId": clusters[team]}
        if not teams:
            return {"schedule": "cron(0 0 * * ? *)", "request": own}
        driver = own["jobDriver"]["sparkSubmitJobDriver"]
        driver["entryPoint"] = f"s3://code-of-team-{team}/job-{number}.py"
        driver["sparkSubmitParameters"] += (
            f" --conf spark.eventLog.dir=s3://logs-of-team-{team}/job-{number}/"
        )
        return {
            "schedule": "cron(0 0 * * ? *)",
            "request": own,
            "inputs": [f"s3://lake-of-team-{team}/{number}/"],
        }

    listed = {f"job-{number}": job(number) for number in range(jobs)}
    return parse_config({"virtual_clusters": clusters, "execution_roles": roles, "jobs": listed})


def local_stack(jobs: int, engine: Engine) -> LocalStack:
    """On the campaign's template, with its flow switched off."""
    settings = fleet(jobs).model_copy(update={"flows": config("off").flows})
    return FastStack(settings, engine, assembly(), MIDNIGHT)


def fire(stack: LocalStack, number: int, due: datetime = MIDNIGHT, name: str = "") -> Execution:
    return stack.start({"job": f"job-{number}", "scheduled_time": due.isoformat()}, name)
