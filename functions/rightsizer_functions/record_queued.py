"""The consumer of the queue of runs to record: others' runs, stopped runs and late logs."""

import json

from aws_lambda_powertools.utilities.typing import LambdaContext

from rightsizer import clock
from rightsizer.execution.record import record_run
from rightsizer_functions.invocation import Event, logged, logger
from rightsizer_functions.run_metrics import emit


@logged
def handler(event: Event, context: LambdaContext) -> Event:
    pending = []
    for message in event["Records"]:
        run = json.loads(message["body"])
        recording = record_run(run["cluster"], run["run_id"], clock.now())
        emit(recording)
        logger.info("Recorded", run_id=run["run_id"], log_pending=recording.log_pending)
        if recording.log_pending:
            pending.append({"itemIdentifier": message["messageId"]})
    return {"batchItemFailures": pending}
