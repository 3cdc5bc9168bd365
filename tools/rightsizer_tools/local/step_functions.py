"""Simulates the Step Functions API."""

import json
import re
import uuid
from typing import Any

from rightsizer_tools.local.calls import refuse
from rightsizer_tools.local.cloudformation import Deployed
from rightsizer_tools.local.delivery import EventBus
from rightsizer_tools.local.execution import Execution
from rightsizer_tools.local.iam import arn
from rightsizer_tools.local.lambdas import Lambdas
from rightsizer_tools.local.timeline import Timeline

Reply = dict[str, Any]


class StepFunctions:
    def __init__(self, deployed: Deployed, lambdas: Lambdas, bus: EventBus, timeline: Timeline) -> None:
        (machine,) = deployed.resources("StepFunctions::StateMachine")
        self.arn = arn("states", f"stateMachine:{machine['StateMachineName']}")
        self.definition = json.loads(machine["DefinitionString"])
        self.executions: dict[str, Execution] = {}
        self._lambdas, self._bus, self._timeline = lambdas, bus, timeline

    def start_execution(self, stateMachineArn: str, input: str = "{}", name: str = "") -> Reply:
        name = name or str(uuid.uuid4())
        if stateMachineArn != self.arn:
            refuse("StateMachineDoesNotExist", stateMachineArn)
        if not re.fullmatch(r"[\w.@+=-]{1,80}", name):
            refuse("InvalidName", name)
        execution = f"{self.arn.replace(':stateMachine:', ':execution:')}:{name}"
        if execution in self.executions:
            refuse("ExecutionAlreadyExists", execution)
        self.executions[execution] = Execution(
            execution,
            self.arn,
            self.definition,
            json.loads(input),
            self._lambdas,
            self._timeline,
            self._announce,
        )
        return {"executionArn": execution, "startDate": self._timeline.now()}

    def describe_execution(self, executionArn: str) -> Reply:
        execution = self._execution(executionArn)
        reply = {"executionArn": execution.arn, "status": execution.status, "startDate": execution.started}
        if execution.status != "RUNNING":
            reply["stopDate"] = execution.stopped
        if execution.redriven:
            reply["redriveDate"] = execution.redriven
        if execution.error:
            cause = {"errorType": execution.error.name, "errorMessage": execution.error.message}
            reply |= {"error": execution.error.name, "cause": json.dumps(cause)}
        if execution.status == "SUCCEEDED":
            reply["output"] = json.dumps(execution.output)
        return reply

    def list_executions(self, stateMachineArn: str, statusFilter: str, **_: Any) -> Reply:
        found = [each for each in self.executions.values() if each.status == statusFilter]
        return {"executions": [self.describe_execution(each.arn) for each in found]}

    def stop_execution(self, executionArn: str, **_: Any) -> Reply:
        self._execution(executionArn).stop()
        return {"stopDate": self._timeline.now()}

    def redrive_execution(self, executionArn: str, **_: Any) -> Reply:
        execution = self._execution(executionArn)
        if execution.status in ("RUNNING", "SUCCEEDED"):
            refuse("ExecutionNotRedrivable", execution.status)
        execution.redrive()
        return {"redriveDate": execution.redriven}

    def send_task_success(self, taskToken: str, output: str) -> Reply:
        execution = self._execution(taskToken.split()[1])
        if execution.token != taskToken:
            refuse("TaskTimedOut", "Provided task does not exist anymore")
        execution.answer(json.loads(output))
        return {}

    def _execution(self, name: str) -> Execution:
        return self.executions.get(name) or refuse("ExecutionDoesNotExist", name)

    def _announce(self, execution: Execution) -> None:
        detail = {"executionArn": execution.arn, "stateMachineArn": self.arn, "status": execution.status}
        self._bus.put("aws.states", "Step Functions Execution Status Change", detail)
