"""Simulates EventBridge, SQS and SNS, since moto holds their resources but delivers nothing to a Lambda."""

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from moto.events.models import EventPattern

from rightsizer_tools.local.cloudformation import Deployed
from rightsizer_tools.local.lambdas import FunctionError, Lambdas
from rightsizer_tools.local.timeline import Timeline

_SECONDS = {"minute": 60, "hour": 3600, "day": 86400}


class EventBus:
    def __init__(self, deployed: Deployed, lambdas: Lambdas, timeline: Timeline) -> None:
        self._lambdas, self._timeline = lambdas, timeline
        self.delays: Callable[[dict[str, Any]], Sequence[float]] = lambda event: [1]
        """Seconds until each delivery of an event. Give none to lose it, or two to repeat it."""
        self._rules = []
        for rule in deployed.resources("Events::Rule"):
            for target in rule["Targets"]:
                if rate := re.fullmatch(r"rate\((\d+) (\w+?)s?\)", rule.get("ScheduleExpression", "")):
                    timeline.every(int(rate[1]) * _SECONDS[rate[2]], partial(self._tick, target))
                else:
                    self._rules.append((EventPattern.load(json.dumps(rule["EventPattern"])), target["Arn"]))

    def put(self, source: str, detail_type: str, detail: dict[str, Any]) -> None:
        event = self._event(source, detail_type, detail)
        for pattern, target in self._rules:
            if pattern.matches_event(event):
                for delay in self.delays(event):
                    self._timeline.after(delay, partial(self._lambdas.call_later, target, event))

    def _tick(self, target: dict[str, Any]) -> None:
        event = (
            json.loads(target["Input"])
            if "Input" in target
            else self._event("aws.events", "Scheduled Event", {})
        )
        self._lambdas.call_later(target["Arn"], event)

    def _event(self, source: str, detail_type: str, detail: dict[str, Any]) -> dict[str, Any]:
        return {
            "source": source,
            "detail-type": detail_type,
            "time": f"{self._timeline.now():%FT%TZ}",
            "detail": detail,
        }


class Queue:
    """The queue of runs to record, with its delay, redelivery and dead letters."""

    def __init__(self, deployed: Deployed, lambdas: Lambdas, timeline: Timeline) -> None:
        self._lambdas, self._timeline = lambdas, timeline
        (self._settings,) = (queue for queue in deployed.resources("SQS::Queue") if "RedrivePolicy" in queue)
        (self._consumer,) = (
            each["FunctionName"] for each in deployed.resources("Lambda::EventSourceMapping")
        )

    def send_message(self, QueueUrl: str, MessageBody: str) -> dict[str, str]:
        self._timeline.after(self._settings["DelaySeconds"], partial(self._receive, MessageBody, 1))
        return {"MessageId": "local"}

    def _receive(self, body: str, count: int) -> None:
        if count > self._settings["RedrivePolicy"]["maxReceiveCount"]:
            self._lambdas.dead_letters.append(body)
            return
        message = {"messageId": "local", "body": body, "attributes": {"ApproximateReceiveCount": str(count)}}
        try:
            failed = self._lambdas.call(self._consumer, {"Records": [message]})["batchItemFailures"]
        except FunctionError:
            failed = True
        if failed:
            self._timeline.after(self._settings["VisibilityTimeout"], partial(self._receive, body, count + 1))


class Topic:
    def __init__(self) -> None:
        self.alerts: list[str] = []

    def publish(self, TopicArn: str, Subject: str, Message: str) -> dict[str, str]:
        self.alerts.append(f"{Subject}\n{Message}")
        return {"MessageId": "local"}
