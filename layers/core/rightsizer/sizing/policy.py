"""What the user allows sizing to do."""

from typing import Literal

from pydantic import Field

from rightsizer.settings import Seconds, Settings, Share

Mode = Literal["apply", "shadow", "off"]


class Prices(Settings):
    vcpu_hour: float = Field(0.033 + 0.01012, ge=0)
    """Dollars per requested vCPU-hour: compute plus EMR's uplift."""
    gib_hour: float = Field(0.00375 + 0.00111125, ge=0)
    """Dollars per requested GiB-hour."""


class Policy(Settings):
    mode: Mode = "apply"
    """`shadow` decides and records, but runs the request's own size."""
    strategy: Literal["auto", "ratio"] = "auto"
    min_runs: int = Field(3, ge=1)
    """Successful runs before any shrink."""
    max_slowdown: Share = 0.1
    """Against the request's own size at the same input."""
    deadline: Seconds | None = None
    """The longest a run may take. It replaces `max_slowdown`."""
    rerunnable: bool = False
    """The job is safe to run again at once after a memory failure."""
    shaping: bool = False
    """Hand back executors during the run."""
    prices: Prices = Prices()
