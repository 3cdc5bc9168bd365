"""Rightsizer as one construct, for its own stack or for yours."""

from pathlib import Path
from typing import cast

import aws_cdk as cdk
from aws_cdk import aws_events as events
from aws_cdk import aws_events_targets as targets
from aws_cdk import aws_iam as iam
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_lambda_event_sources as sources
from aws_cdk import aws_stepfunctions as sfn
from constructs import Construct

from rightsizer.aws.emr.runs import ENDED
from rightsizer.config.loading import load_config
from rightsizer.config.model import Config
from rightsizer_infra.alarms import Alarms
from rightsizer_infra.dashboard import add_dashboard
from rightsizer_infra.flows import Flows, spark_grant
from rightsizer_infra.foundation import Foundation
from rightsizer_infra.functions import Functions
from rightsizer_infra.grants import Grants
from rightsizer_infra.schedules import Schedules
from rightsizer_infra.state_machine import definition


class Rightsizer(Construct):
    """Start jobs through `state_machine`, or size your own through `advise`. Alerts go to `topic`."""

    def __init__(self, scope: Construct, id: str, config: Config | Path | str = "rightsizer.yaml") -> None:
        super().__init__(scope, id)
        self._config = config if isinstance(config, Config) else load_config(config)
        self._foundation = Foundation(self, self._config)
        self._may = Grants(self._foundation, self._config)
        self._functions = Functions(self, self._foundation)
        self.topic = self._foundation.topic
        self._alarms = Alarms(self, self.topic)
        self.state_machine = self._state_machine()
        self._react_to_events()
        add_dashboard(self, self._config.name, self.state_machine)
        if any(job.schedule for job in self._config.jobs.values()):
            Schedules(self, self._config, self.state_machine, self._foundation.dead_letters)
        if self._config.flows:
            Flows(self, self._config, self._functions, self._may, self._alarms)
        self._alarms.add(
            "DeadLetters",
            self._foundation.dead_letters.metric_approximate_number_of_messages_visible(),
            "A schedule, an event or a run's record could not be handled. See the dead-letter queue.",
        )

    def _state_machine(self) -> sfn.StateMachine:
        may, add = self._may, self._functions.add
        base = may.read_config + may.write_table
        planning = base + may.list_code + may.list_inputs + may.read_profiles + may.see_clusters + may.alert
        planning += may.use_digest_key + spark_grant(self, self._config, may)
        planning += may.make_log_folders + may.read_templates
        recording = base + may.see_runs + may.read_logs + may.list_code + may.save_profiles
        recording += may.see_clusters + may.alert + may.use_digest_key + may.enqueue + may.read_templates
        steps = {
            "Claim": add("claim", base + may.freeze_requests + may.see_executions),
            "Plan": add(
                "plan", planning + may.thaw_requests + may.freeze_requests, timeout_s=90, memory_mib=1024
            ),
            "Launch": add(
                "launch",
                may.write_table
                + may.thaw_requests
                + may.start_runs
                + may.see_runs
                + may.wake_executions
                + may.alert,
                timeout_s=120,
            ),
            # 1,769 MiB is where Lambda gives a whole core, which reading a large log needs.
            "Record": add("record", recording, timeout_s=900, memory_mib=1769),
            "Conclude": add("conclude", base + may.see_executions + may.alert),
        }
        add("record_queued", recording, timeout_s=900, memory_mib=1769).add_event_source(
            sources.SqsEventSource(
                self._foundation.queue, batch_size=1, max_concurrency=10, report_batch_item_failures=True
            )
        )
        # By a fixed name, so that a scheduler needs one permission and no look-up.
        self.advise = add(
            "advise",
            planning + may.see_runs + may.read_logs,
            timeout_s=90,
            memory_mib=1024,
            name=f"{self._config.name}-advise",
        )
        self._foundation.agent.allow_publishing(
            *(cast(iam.IRole, each.role) for each in (steps["Plan"], self.advise))
        )
        machine = sfn.StateMachine(
            self,
            "StateMachine",
            state_machine_name=self._config.name,
            definition_body=sfn.DefinitionBody.from_chainable(definition(self, steps)),
        )
        self._alarms.add(
            "JobFailed", machine.metric_failed(), "A job failed. See the state machine's executions."
        )
        self._alarms.add(
            "CannotClaim", steps["Claim"].metric_errors(), "Jobs are waiting to be claimed.", periods=3
        )
        self._alarms.add(
            "CannotLaunch", steps["Launch"].metric_errors(), "Jobs are waiting to start.", periods=3
        )
        return machine

    def _react_to_events(self) -> None:
        may, add = self._may, self._functions.add
        passing_on = may.see_runs + may.wake_executions + may.enqueue
        settling = passing_on + may.read_config + may.write_table + may.see_executions + may.cancel_runs
        if clusters := self._config.virtual_clusters:
            self._rule(
                "RunChanged",
                add("run_changed", passing_on + may.read_table, asynchronous=True),
                events.EventPattern(
                    source=["aws.emr-containers"],
                    detail_type=["EMR Job Run State Change"],
                    detail={"virtualClusterId": clusters, "state": list(ENDED)},
                ),
            )
        self._rule(
            "ExecutionEnded",
            add("execution_ended", settling, asynchronous=True),
            events.EventPattern(
                source=["aws.states"],
                detail_type=["Step Functions Execution Status Change"],
                detail={
                    "stateMachineArn": [self._foundation.state_machine_arn],
                    "status": ["ABORTED", "TIMED_OUT"],
                },
            ),
        )
        reconcile = add("reconcile", settling + may.list_executions + may.alert, timeout_s=280)
        reconcile.configure_async_invoke(retry_attempts=0)  # the next sweep is the retry
        self._rule("Reconcile", reconcile, schedule=events.Schedule.rate(cdk.Duration.minutes(5)))
        self._alarms.add(
            "CannotReconcile", reconcile.metric_errors(), "Lost events are not being made up for.", periods=3
        )

    def _rule(
        self,
        name: str,
        function: lambda_.IFunction,
        pattern: events.EventPattern | None = None,
        schedule: events.Schedule | None = None,
    ) -> None:
        target = targets.LambdaFunction(function, dead_letter_queue=self._foundation.dead_letters)
        events.Rule(self, name, event_pattern=pattern, schedule=schedule, targets=[target])
