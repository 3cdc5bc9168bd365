"""Called by Airflow and other schedulers, for the request to start. It starts nothing itself."""

from typing import Any

import msgspec

from rightsizer import clock
from rightsizer.execution.advise import advise
from rightsizer.execution.drill import drill
from rightsizer.execution.net_outcome import should_run_as_written
from rightsizer.execution.order import parse_order
from rightsizer_functions.invocation import Event, LambdaContext, logged, logger


@logged
def handler(event: Event, context: LambdaContext) -> Any:
    match event:
        case {"failed_run": {"virtualClusterId": str(cluster), "id": str(run_id)}}:
            return {"run_as_written": should_run_as_written(cluster, run_id, clock.now())}
        case {"drill": dict(place)}:
            return drill(place)
    advice = advise(parse_order(event), clock.now())
    logger.info("Advised", job=advice.job, requested=advice.requested_size, applied=advice.applied_size)
    return msgspec.to_builtins(advice)
