"""The consumer of the queue of runs to record: others' runs, stopped runs and late logs."""

import json

from aws_lambda_powertools.utilities.typing import LambdaContext

from rightsizer import clock
from rightsizer.execution.record import LogPending, record_run
from rightsizer_functions.invocation import Event, logged, logger


@logged
def handler(event: Event, context: LambdaContext) -> Event:
    pending = []
    for message in event["Records"]:
        run = json.loads(message["body"])
        try:
            record_run(run["cluster"], run["run_id"], clock.now())
        except LogPending:
            logger.info("The log has not arrived", run_id=run["run_id"])
            pending.append({"itemIdentifier": message["messageId"]})
    return {"batchItemFailures": pending}
