"""The demo's story: an oversized job shrinks, meets a heavy night, and is rescued."""

import time
from dataclasses import dataclass
from pathlib import Path

from rightsizer.aws.emr.runs import JobRun
from rightsizer.spark.job_request import is_python, properties_of
from rightsizer.spark.size import Request, describe, size_of
from rightsizer_tools.local.emr import Engine, Result
from rightsizer_tools.local.replay import Replay, replay
from rightsizer_tools.local.spark import RealSpark
from rightsizer_tools.terminal import err

FOLDER = Path(__file__).parent
SALES, SESSIONS = "daily-sales", "sessions"
NIGHTS = 5
"""The last is the heavy one."""
_USUAL_ORDERS, _HEAVY_ORDERS = 200_000, 4_000_000


def recording_of(night: int) -> Path:
    return FOLDER / "recordings" / SALES / f"night-{night}.zstd"


def on_pods(run: JobRun, night: int) -> Result:
    """The number of orders is added after the stack has planned the run, so the heavy night is a surprise."""
    orders = _HEAVY_ORDERS if night == NIGHTS else _USUAL_ORDERS
    driver = run["jobDriver"]["sparkSubmitJobDriver"] | {"entryPointArguments": [str(orders)]}
    return RealSpark(FOLDER)(run | {"jobDriver": {"sparkSubmitJobDriver": driver}})


@dataclass
class Story:
    """An engine for the two real jobs."""

    real_nights: tuple[int, ...]
    night: int = 0

    def __call__(self, run: JobRun) -> Result:
        sales, started = run["name"] == SALES, time.monotonic()
        self.night += 1 if sales else 0
        real = sales and self.night in self.real_nights
        size = size_of(Request(properties=properties_of(run), python=is_python(run)))
        when = f"Night {self.night}, " if sales else ""
        heavy = ", with 20 times the orders" if sales and self.night == NIGHTS else ""
        err.print(f"{when}{run['name']} on {describe(size)}{heavy} ... ", end="")
        result = self._engine(sales, real)(run)
        how = f"on real pods, {time.monotonic() - started:.0f} s" if real else "replayed"
        err.print(f"{'succeeded' if result.succeeded else 'failed'} ({how})")
        return result

    def _engine(self, sales: bool, real: bool) -> Engine:
        if not sales:
            return Replay(FOLDER / "recordings" / SESSIONS)
        return lambda run: on_pods(run, self.night) if real else replay(recording_of(self.night), run)
