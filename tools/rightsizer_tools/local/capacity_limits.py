"""The limits and delays of resizing, which moto lacks. Written from AWS's rules, apart from the quotas."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple, NoReturn

from rightsizer.aws.clients import client
from rightsizer_tools.local.calls import Call, refuse
from rightsizer_tools.local.timeline import Timeline

Params = dict[str, Any]
Proceed = Callable[[], Any]
DELAYS_S = {"kinesis": 270, "dynamodb": 90, "ecs": 90, "flink": 270}


class Change(NamedTuple):
    at: datetime
    service: str
    resource: str
    before: int
    after: int


class CapacityLimits:
    """An interceptor. A resize that it accepts reaches moto when the service would have finished it."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self.changes: list[Change] = []
        self.refusals: list[str] = []
        self._updating: set[tuple[str, str]] = set()
        self._decreases: dict[tuple[str, str | None], list[datetime]] = defaultdict(list)
        self._running: dict[str, int] = {}

    def __call__(self, call: Call, proceed: Proceed) -> Any:
        rule = getattr(self, f"_{call.service}_{call.operation}", None)
        return rule(call.params, proceed) if rule else proceed()

    def refuse(self, code: str, message: str) -> NoReturn:
        self.refusals.append(message)
        refuse(code, message)

    def begin(self, service: str, resource: str, before: int, after: int, finish: Proceed) -> Params:
        def done() -> None:
            self._updating.discard((service, resource))
            finish()

        self.changes.append(Change(self._timeline.now(), service, resource, before, after))
        self._updating.add((service, resource))
        self._timeline.after(DELAYS_S[service], done)
        return {}

    def _kinesis_DescribeStreamSummary(self, params: Params, proceed: Proceed) -> Any:
        reply = proceed()
        if ("kinesis", params["StreamName"]) in self._updating:
            # Shards are split before they are merged, so the count overshoots on the way.
            summary = reply["StreamDescriptionSummary"]
            summary.update(StreamStatus="UPDATING", OpenShardCount=2 * summary["OpenShardCount"])
        return reply

    def _kinesis_UpdateShardCount(self, params: Params, proceed: Proceed) -> Any:
        name, target = params["StreamName"], params["TargetShardCount"]
        stream = client("kinesis").describe_stream_summary(StreamName=name)["StreamDescriptionSummary"]
        shards, day_ago = stream["OpenShardCount"], self._timeline.now() - timedelta(days=1)
        if stream["StreamStatus"] != "ACTIVE":
            self.refuse("ResourceInUseException", f"Stream {name} is not ACTIVE")
        if stream["StreamModeDetails"]["StreamMode"] != "PROVISIONED":
            self.refuse("ValidationException", f"Stream {name} is on demand")
        if not shards / 2 <= target <= min(2 * shards, 10_000):
            self.refuse("LimitExceededException", f"{shards} shards can't become {target} in one step")
        if sum(each[1:3] == ("kinesis", name) and each.at > day_ago for each in self.changes) >= 10:
            self.refuse("LimitExceededException", f"Stream {name} was scaled ten times in 24 hours")
        return self.begin("kinesis", name, shards, target, proceed)

    def _dynamodb_DescribeTable(self, params: Params, proceed: Proceed) -> Any:
        reply, name = proceed(), params["TableName"]
        table = reply["Table"]
        if ("dynamodb", name) in self._updating:
            table["TableStatus"] = "UPDATING"
        for part in (table, *table.get("GlobalSecondaryIndexes", [])):
            if today := self._decreases_today(name, part.get("IndexName")):
                part["ProvisionedThroughput"].update(
                    NumberOfDecreasesToday=len(today), LastDecreaseDateTime=today[-1]
                )
        return reply

    def _dynamodb_UpdateTable(self, params: Params, proceed: Proceed) -> Any:
        name, update = (
            params["TableName"],
            params.get("GlobalSecondaryIndexUpdates", [{}])[0].get("Update", params),
        )
        if "ProvisionedThroughput" not in update:
            return proceed()
        table, index = client("dynamodb").describe_table(TableName=name)["Table"], update.get("IndexName")
        if table["TableStatus"] != "ACTIVE":
            self.refuse("ResourceInUseException", f"Table {name} is being updated")
        part = next(
            (each for each in table.get("GlobalSecondaryIndexes", []) if each["IndexName"] == index), table
        )
        sizes = [
            (part["ProvisionedThroughput"][key], units)
            for key, units in update["ProvisionedThroughput"].items()
        ]
        changed = [(before, after) for before, after in sizes if before != after]
        if not changed:
            self.refuse("ValidationException", "The provisioned throughput will not change")
        if any(after < before for before, after in changed):
            today, now = self._decreases_today(name, index), self._timeline.now()
            if len(today) >= 4 and now - today[-1] < timedelta(hours=1):
                self.refuse("LimitExceededException", f"Table {name} has no decrease left this hour")
            self._decreases[name, index].append(now)
        return self.begin("dynamodb", name, *changed[0], proceed)

    def _decreases_today(self, table: str, index: str | None) -> list[datetime]:
        today = self._timeline.now().timestamp() // 86400
        return [at for at in self._decreases[table, index] if at.timestamp() // 86400 == today]

    def _ecs_DescribeServices(self, params: Params, proceed: Proceed) -> Any:
        reply = proceed()
        for service in reply["services"]:
            running = self._running.setdefault(service["serviceName"], service["desiredCount"])
            service["runningCount"] = min(running, service["desiredCount"])
        return reply

    def _ecs_UpdateService(self, params: Params, proceed: Proceed) -> Any:
        name, target = params["service"], params["desiredCount"]
        (service,) = client("ecs").describe_services(cluster=params["cluster"], services=[name])["services"]
        self._running[name] = min(service["runningCount"], target)
        self.begin("ecs", name, service["desiredCount"], target, lambda: self._running.update({name: target}))
        return proceed()

    def _autoscaling_SetDesiredCapacity(self, params: Params, proceed: Proceed) -> Any:
        name, target = params["AutoScalingGroupName"], params["DesiredCapacity"]
        (group,) = client("autoscaling").describe_auto_scaling_groups(AutoScalingGroupNames=[name])[
            "AutoScalingGroups"
        ]
        if not group["MinSize"] <= target <= group["MaxSize"]:
            self.refuse("ValidationError", f"{target} is outside the group's limits")
        self.changes.append(
            Change(self._timeline.now(), "autoscaling", name, group["DesiredCapacity"], target)
        )
        return proceed()
