"""Simulates Lambda by calling the real handlers in this process."""

import importlib
import io
import json
import os
from collections.abc import Callable
from contextlib import redirect_stdout
from datetime import timedelta
from types import SimpleNamespace
from typing import Any

from rightsizer_tools.local.calls import Calls, refuse
from rightsizer_tools.local.cloudformation import Deployed
from rightsizer_tools.local.timeline import Timeline

_ASYNC_RETRIES_S = (60, 120)


class Crash(BaseException):
    """Raised by an interceptor to end a handler as a dying sandbox would, past every `except`."""


class FunctionError(Exception):
    def __init__(self, name: str, message: str) -> None:
        super().__init__(f"{name}: {message}")
        self.name, self.message = name, message


class Lambdas:
    def __init__(self, deployed: Deployed, calls: Calls, timeline: Timeline) -> None:
        self._calls, self._timeline = calls, timeline
        self._functions: dict[str, Any] = {
            function["Id"]: function for function in deployed.resources("Lambda::Function")
        }
        self._retries = {
            each["FunctionName"]: each["MaximumRetryAttempts"]
            for each in deployed.resources("Lambda::EventInvokeConfig")
        }
        self.statements: dict[str, list[Any]] = {
            _module(function): [] for function in self._functions.values()
        }
        """Each handler's IAM statements."""
        policies = list(deployed.resources("IAM::Policy"))
        for function in self._functions.values():
            # Handlers share this process's environment, and the template gives them all the same.
            os.environ.update(function.get("Environment", {}).get("Variables", {}))
            for policy in policies:
                if function["Role"].rpartition("/")[2] in policy["Roles"]:
                    self.statements[_module(function)] += policy["PolicyDocument"]["Statement"]
        self.deadline = timeline.now()
        """When the handler that is running would time out."""
        self.throttled: Callable[[], bool] = lambda: False
        self.errors: list[tuple[str, BaseException]] = []
        self.dead_letters: list[Any] = []
        self.output = io.StringIO()
        """What handlers print and log."""

    def name_of(self, module: str) -> str:
        return next(name for name, function in self._functions.items() if _module(function) == module)

    def module_of(self, name_or_arn: str) -> str:
        return _module(self._functions[name_or_arn.rpartition(":")[2]])

    def call(self, name_or_arn: str, event: Any) -> Any:
        name = name_or_arn.rpartition(":")[2]
        function = self._functions[name]
        if self.throttled():
            raise FunctionError("Lambda.TooManyRequestsException", "Rate Exceeded.")
        context = SimpleNamespace(
            function_name=name,
            memory_limit_in_mb=function.get("MemorySize"),
            invoked_function_arn=name_or_arn,
            aws_request_id="local",
        )
        module = _module(function)
        handler = importlib.import_module(f"rightsizer_functions.{module}").handler
        outer = self._calls.caller, self.deadline
        self._calls.caller, self.deadline = (
            module,
            self._timeline.now() + timedelta(seconds=function["Timeout"]),
        )
        try:
            with redirect_stdout(self.output):
                return json.loads(json.dumps(handler(json.loads(json.dumps(event)), context)))
        except (Exception, Crash) as error:
            self.errors.append((module, error))
            kind = "Sandbox.Timedout" if isinstance(error, Crash) else type(error).__name__
            raise FunctionError(kind, str(error)) from error
        finally:
            self._calls.caller, self.deadline = outer

    def call_later(self, name_or_arn: str, event: Any, failures: int = 0) -> None:
        """An asynchronous invocation, with Lambda's retries."""
        name = name_or_arn.rpartition(":")[2]
        try:
            self.call(name, event)
        except FunctionError:
            if failures < self._retries.get(name, len(_ASYNC_RETRIES_S)):
                self._timeline.after(
                    _ASYNC_RETRIES_S[failures], lambda: self.call_later(name, event, failures + 1)
                )
            elif "DeadLetterConfig" in self._functions[name]:
                self.dead_letters.append(event)

    def invoke(self, FunctionName: str, Payload: str | bytes = "{}", **_: Any) -> dict[str, Any]:
        if FunctionName.rpartition(":")[2] not in self._functions:
            refuse("ResourceNotFoundException", f"Function not found: {FunctionName}", "Invoke")
        reply: dict[str, Any] = {"StatusCode": 200}
        try:
            result = self.call(FunctionName, json.loads(Payload))
        except FunctionError as error:
            reply["FunctionError"] = "Unhandled"
            result = {"errorType": error.name, "errorMessage": error.message}
        return reply | {"Payload": io.BytesIO(json.dumps(result).encode())}


def _module(function: dict[str, Any]) -> str:
    return str(function["Handler"].split(".")[-2])
