"""One execution of a state machine, interpreted on the simulated clock.

It knows the part of the States Language that the stack uses, and raises on the rest. moto's interpreter
waits in real time, and can neither stop a task that waits for its token nor redrive.
"""

import json
import random
from collections.abc import Callable
from datetime import datetime
from functools import reduce
from typing import Any

from rightsizer_tools.local.lambdas import FunctionError, Lambdas
from rightsizer_tools.local.timeline import Timeline

MAX_HISTORY_EVENTS = 25_000
MAX_PAYLOAD_BYTES = 256 * 1024
_WAIT_FOR_TOKEN = ":lambda:invoke.waitForTaskToken"
# As Step Functions counts them: entering and leaving a state, and scheduling, starting and ending a call.
_EVENTS_PER_STATE, _EVENTS_PER_CALL = 2, 4


class Execution:
    def __init__(
        self,
        arn: str,
        machine: str,
        definition: dict[str, Any],
        input: Any,
        lambdas: Lambdas,
        timeline: Timeline,
        on_end: Callable[["Execution"], object],
    ) -> None:
        self.arn, self.input = arn, input
        self.status = "RUNNING"
        self.started = timeline.now()
        self.called_at = self.started
        self.stopped: datetime | None = None
        self.redriven: datetime | None = None
        self.output: Any = None
        self.error: FunctionError | None = None
        self.history: list[tuple[str, Any]] = []
        """Each state entered with its input, and each error."""
        self.history_events = 0
        self.token: str | None = None
        self._machine, self._states = machine, definition["States"]
        self._lambdas, self._timeline, self._on_end = lambdas, timeline, on_end
        self._random = random.Random(arn)
        self._step = 0
        self._then(0, lambda: self._enter(definition["StartAt"], input))
        self._name, self._data = definition["StartAt"], input

    def stop(self) -> None:
        if self.status == "RUNNING":
            self._end("ABORTED")

    def redrive(self) -> None:
        self.status, self.error, self.redriven = "RUNNING", None, self._timeline.now()
        self._then(0, lambda: self._enter(self._name, self._data))

    def answer(self, result: Any) -> None:
        self.token = None
        self._then(0, lambda: self._finish_task(result))

    def _then(self, seconds: float, action: Callable[[], None]) -> None:
        """Makes `action` the next step, in place of any that was due."""
        self._step += 1
        step = self._step
        self._timeline.after(seconds, lambda: action() if self._step == step else None)

    def _end(self, status: str) -> None:
        self.status, self.token, self.stopped = status, None, self._timeline.now()
        self._step += 1
        self._on_end(self)

    def _enter(self, name: str, data: Any) -> None:
        self._name, self._data, state = name, data, self._states[name]
        self._retries: dict[int, int] = {}
        self.history.append((name, data))
        self.history_events += _EVENTS_PER_STATE
        if self.history_events > MAX_HISTORY_EVENTS or len(json.dumps(data)) > MAX_PAYLOAD_BYTES:
            self.error = FunctionError("States.Runtime", "The history or the payload is past its limit.")
            self._end("FAILED")
        elif state["Type"] == "Task":
            self._call()
        elif state["Type"] == "Wait":
            self._then(_at(state["SecondsPath"], data), lambda: self._enter(state["Next"], data))
        elif state["Type"] == "Choice":
            chosen = (
                each["Next"]
                for each in state["Choices"]
                if _at(each["Variable"], data) == each["StringEquals"]
            )
            self._enter(next(chosen, state["Default"]), data)
        elif state["Type"] == "Succeed":
            self.output = data
            self._end("SUCCEEDED")
        else:
            raise NotImplementedError(state["Type"])

    def _call(self) -> None:
        state = self._states[self._name]
        self.history_events += _EVENTS_PER_CALL
        self.called_at = self._timeline.now()
        waits = state["Resource"].endswith(_WAIT_FOR_TOKEN)
        if waits:
            self._then(state["TimeoutSeconds"], lambda: self._fail(FunctionError("States.Timeout", "")))
            self.token = f"{self._machine} {self.arn} {self._step}"
        payload = self._filled(state["Parameters"]) if "Parameters" in state else self._data
        step = self._step  # a later one means that it was stopped or answered during the call
        try:
            if waits:
                self._lambdas.call(payload["FunctionName"], payload["Payload"])
            else:
                result = self._lambdas.call(state["Resource"], payload)
                if self._step == step:
                    self._then(0, lambda: self._finish_task(result))
        except FunctionError as error:
            if self._step == step:
                self._fail(error)

    def _filled(self, template: Any) -> Any:
        if not isinstance(template, dict):
            return template
        started = self.started.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        context = {
            "Execution": {"Id": self.arn, "Input": self.input, "StartTime": started},
            "Task": {"Token": self.token},
        }
        return {
            key.removesuffix(".$"): _at(value, context if value.startswith("$$") else self._data)
            if key.endswith(".$")
            else self._filled(value)
            for key, value in template.items()
        }

    def _finish_task(self, result: Any) -> None:
        state = self._states[self._name]
        self._enter(state["Next"], _placed(result, state.get("ResultPath", "$"), self._data))

    def _fail(self, error: FunctionError) -> None:
        state, self.token = self._states[self._name], None
        self.history.append((error.name, error.message))

        def handles(handler: dict[str, Any]) -> bool:
            return bool({error.name, "States.ALL"} & set(handler["ErrorEquals"]))

        retriers: list[dict[str, Any]] = state.get("Retry", [])
        index = next((i for i, each in enumerate(retriers) if handles(each)), -1)
        retry = retriers[index] if index >= 0 else {}
        tries = self._retries.get(index, 0)
        if retry and tries < retry.get("MaxAttempts", 3):
            self._retries[index] = tries + 1
            delay = retry.get("IntervalSeconds", 1) * retry.get("BackoffRate", 2) ** min(tries, 30)
            delay = min(delay, retry.get("MaxDelaySeconds", delay))
            self._then(
                delay * (self._random.random() if retry.get("JitterStrategy") == "FULL" else 1), self._call
            )
        elif catch := next(filter(handles, state.get("Catch", [])), None):
            caught = {"Error": error.name, "Cause": error.message}
            self._then(
                0,
                lambda: self._enter(catch["Next"], _placed(caught, catch.get("ResultPath", "$"), self._data)),
            )
        else:
            self.error = error
            self._end("FAILED")


def _at(path: str, data: Any) -> Any:
    return reduce(lambda value, key: value[key], path.split(".")[1:], data)


def _placed(result: Any, path: str | None, data: Any) -> Any:
    if path is None:
        return data
    return result if path == "$" else {**data, path.removeprefix("$."): result}
