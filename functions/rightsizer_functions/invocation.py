"""What every handler shares. Events are never logged, because a caller's request can hold secrets."""

from typing import Any

from aws_lambda_powertools import Logger
from aws_lambda_powertools.utilities.typing import LambdaContext as LambdaContext

Event = dict[str, Any]
logger = Logger(service="rightsizer")
logged = logger.inject_lambda_context(log_event=False, clear_state=True)
