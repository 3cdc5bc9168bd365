"""A stack together with the way to wait on it, since the local one's time is simulated."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rightsizer.config.model import Config
from rightsizer_tools.cli.target import DEMO_DATA, LOCAL_DATA, Target


@contextmanager
def connected_to_wait(target: Target) -> Iterator[tuple[Config, Callable[[float], None]]]:
    if target.local or target.demo:
        from rightsizer_tools.local.saved import saved_stack
        from rightsizer_tools.local.spark import RealSpark

        with saved_stack(DEMO_DATA if target.demo else LOCAL_DATA, RealSpark()) as stack:
            yield stack.config, stack.timeline.advance
    else:
        with target.connected() as config:
            yield config, time.sleep
