"""The consumer of the queue of runs to record: others' runs, stopped runs and late logs."""

import json

from rightsizer import clock
from rightsizer.execution.notify import notify
from rightsizer.execution.pager import tell_notices
from rightsizer.execution.record import record_run
from rightsizer_functions.invocation import Event, LambdaContext, logged, logger
from rightsizer_functions.run_metrics import emit

# The queue delivers a message ten times. The last two skip the log, in case it always crashes the reader.
_TRIES_WITH_LOGS = 8


@logged
def handler(event: Event, context: LambdaContext) -> Event:
    pending = []
    for message in event["Records"]:
        run = json.loads(message["body"])
        read_logs = int(message["attributes"]["ApproximateReceiveCount"]) <= _TRIES_WITH_LOGS
        recording = record_run(run["cluster"], run["run_id"], clock.now(), read_logs=read_logs)
        emit(recording)
        logger.info("Recorded", run_id=run["run_id"], log_pending=recording.log_pending)
        if notify(recording, run["cluster"], clock.now()):
            tell_notices(clock.now())
        if recording.log_pending:
            pending.append({"itemIdentifier": message["messageId"]})
    return {"batchItemFailures": pending}
