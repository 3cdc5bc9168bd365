"""The Amazon provider's EmrContainerOperator, sized. To switch a task over, change its import."""

import uuid
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from airflow.providers.amazon.aws.hooks.base_aws import AwsBaseHook
from airflow.providers.amazon.aws.operators import emr
from botocore.config import Config

from rightsizer import clock
from rightsizer.aws.emr.runs import ending_in_own_words
from rightsizer.client import TIMEOUT_S, Client

_CATCHING_UP = timedelta(days=2)
# XComs, since another process resumes a deferred task. Airflow clears them before each try.
_CHANGED_RUN = "rightsizer_changed_run"
_RAN_AS_WRITTEN = "rightsizer_ran_as_written"


class EmrContainerOperator(emr.EmrContainerOperator):  # type: ignore[misc]
    """Asks the stack for this run's size. On any error or time-out, the task's own settings run.

    :param rightsizer_job: The job's name in the stack. By default, the name under which its runs were
        observed, or else ``dag_id.task_id``. (templated)
    :param rightsizer_input_bytes: This run's input size. (templated)
    :param rightsizer_input_rows: The same, in rows. (templated)
    :param rightsizer_stack: The stack's name.
    :param rightsizer_timeout: Seconds to wait for the stack's answer.
    """

    template_fields: Sequence[str] = (
        *emr.EmrContainerOperator.template_fields,
        "rightsizer_job",
        "rightsizer_input_bytes",
        "rightsizer_input_rows",
    )

    def __init__(
        self,
        *,
        rightsizer_job: str | None = None,
        rightsizer_input_bytes: int | str | None = None,
        rightsizer_input_rows: int | str | None = None,
        rightsizer_stack: str = "rightsizer",
        rightsizer_timeout: float = TIMEOUT_S,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        # Older providers make one up here, which would pass for the user's own.
        self.client_request_token: str | None = kwargs.get("client_request_token")
        self.rightsizer_job = rightsizer_job
        self.rightsizer_input_bytes = rightsizer_input_bytes
        self.rightsizer_input_rows = rightsizer_input_rows
        self.rightsizer_stack = rightsizer_stack
        self.rightsizer_timeout = rightsizer_timeout

    def execute(self, context: Any) -> Any:
        client = self._client()
        connection, changed_run = self.hook.conn, None
        start_as_given = connection.start_job_run

        def start_sized(**request: Any) -> dict[str, Any]:
            nonlocal changed_run
            reply, changed = client.start(client.advise(request, **self._occasion(context)), start_as_given)
            changed_run = reply["id"] if changed else None
            if changed_run and self.deferrable:
                with suppress(Exception):  # The run has started, so the task must go on to watch it.
                    context["ti"].xcom_push(_CHANGED_RUN, changed_run)
            return reply

        # Sizing the call itself, not the task's fields, covers whatever the provider adds to the
        # request, and leaves nothing behind for a retry to mistake for the task's own settings.
        connection.start_job_run = start_sized
        try:
            return super().execute(context)
        except Exception:
            if not self._never_started(changed_run):
                raise
        finally:
            connection.start_job_run = start_as_given
        return self._execute_as_written(context)

    def resume_execution(self, next_method: str, next_kwargs: dict[str, Any] | None, context: Any) -> Any:
        """Older providers' triggers raise when a run fails, and then `execute_complete` is never called."""
        try:
            return super().resume_execution(next_method, next_kwargs, context)
        except Exception:
            attempt = context["ti"]
            changed_run, ran_as_written = (
                attempt.xcom_pull(task_ids=self.task_id, key=key, map_indexes=attempt.map_index)
                for key in (_CHANGED_RUN, _RAN_AS_WRITTEN)
            )
            if ran_as_written or not self._never_started(changed_run):
                raise
        return self._execute_as_written(context)

    def _never_started(self, run_id: str | None) -> bool:
        if run_id is None:
            return False
        reply = self.hook.conn.describe_job_run(virtualClusterId=self.virtual_cluster_id, id=run_id)
        run = reply["jobRun"]
        if not self._client().should_run_as_written(run):
            return False
        cause = ending_in_own_words(run)
        self.log.warning("The sized run could not start, so the request runs as written. %s", cause)
        return True

    def _client(self) -> Client:
        return Client(self.rightsizer_stack, self.rightsizer_timeout, self._connect, self.log)

    def _execute_as_written(self, context: Any) -> Any:
        if self.deferrable:
            context["ti"].xcom_push(_RAN_AS_WRITTEN, True)
        token = self.client_request_token
        # The user's own token would bring back the failed run. A derived one still starts just one more.
        self.client_request_token = token and str(uuid.uuid5(uuid.NAMESPACE_OID, token))
        try:
            return super().execute(context)
        finally:
            self.client_request_token = token

    def _occasion(self, context: Any) -> dict[str, Any]:
        attempt, logical_date = context["ti"], context.get("logical_date")
        # A monthly run's logical date can be a month old when it is due.
        due = context.get("data_interval_end") or logical_date or clock.now()
        is_mapped = attempt.map_index not in (None, -1)
        return {
            "job": self.rightsizer_job,
            # The instances of a mapped task are different jobs, which only their run names tell apart.
            "task": None if is_mapped else f"{self.dag_id}.{self.task_id}",
            "logical_date": logical_date,
            "retry": attempt.try_number > 1,
            "backfill": context["dag_run"].run_type == "backfill" or clock.now() - due > _CATCHING_UP,
            "input_bytes": self.rightsizer_input_bytes,
            "input_rows": self.rightsizer_input_rows,
        }

    def _connect(self, service: str, config: Config) -> Any:
        own = self.hook  # Before provider 9.7, the operator itself has none of these.
        hook = AwsBaseHook(
            own.aws_conn_id,
            client_type=service,
            region_name=own.region_name,
            verify=own.verify,
            config=own.config,
        )
        return hook.get_client_type(region_name=hook.region_name, config=hook.config.merge(config))
