"""The one place that reads the time, so that the local stack can simulate it."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

source: Callable[[], datetime] = partial(datetime.now, UTC)


def now() -> datetime:
    return source()
