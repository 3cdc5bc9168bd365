"""What is known of the safety net: of one run, of a job, and of a platform."""

from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct, field

SWITCHED_OFF_FOR = timedelta(days=7)

Fault = Literal["download", "submit", "plugin"]
"""Why a run that carried the plugin failed. `download`: its jar could not be fetched. `submit`: spark-submit
failed without naming it. Both come before the job's code begins. `plugin`: a later error names it."""


class Platform(Struct, frozen=True, kw_only=True):
    """What a request alone says of carrying the plugin."""

    key: str = field(name="platform")
    """A digest of the release label, the image repositories, the role and the jar."""
    described: str
    obstacle: str | None = None
    cluster: str | None = None
    """It is no part of the key. Views look up its Spot conditions."""


class Net(Struct, frozen=True, kw_only=True):
    """Whether a run has the net."""

    state: Literal["ready", "proving", "assumed", "none"] = "none"
    """`proving`: it carries the plugin, but its size doesn't rely on that. `assumed`: only advice does."""
    reason: str = ""
    can_restore: bool = False
    can_rescue: bool = False
    checks_stages: bool = False
    """Only the job's past says that its tasks may repeat, so the plugin must watch for code that differs."""
    platform: Platform | None = field(default=None, name="site")
    fault: Fault | None = None
    tried_in_vain: bool = False
    """The run carried the plugin, which did not work to the end."""

    @property
    def carried(self) -> bool:
        return self.state in ("ready", "proving")


class NetRun(Struct, frozen=True, kw_only=True):
    id: str
    started_at: datetime
    carried: bool
    succeeded: bool
    has_log: bool = False
    ready: bool = False
    off: str | None = None
    """The cause for which the plugin switched itself off."""

    @property
    def suspect(self) -> bool:
        """The plugin may be what kept it from starting."""
        return self.carried and not (self.succeeded or self.ready or self.off)


class JobNet(Struct, frozen=True, kw_only=True):
    job: str
    platform: Platform | None = field(default=None, name="site")
    """Of its latest request."""
    runs: list[NetRun] = []
    """The latest that carried the plugin, and the first to go without it after any of them. Oldest first."""
    hazards: dict[str, datetime] = {}
    """When a run last showed each hazard of a profile, or `streaming`."""
    checked_releases: list[str] = []
    """Digests of its code's latest releases, whose runs all showed that tasks may repeat."""


class PluginTrial(Struct, frozen=True, kw_only=True):
    job: str
    holder: str | None
    """The client token of the run that has it. None once that run is recorded."""
    since: datetime
    wanted: bool = False
    """Another job was turned away."""


class PlatformState(Struct, frozen=True, kw_only=True):
    key: str
    described: str
    ready_at: datetime | None = None
    """The start of the run that proved it."""
    broke_at: datetime | None = None
    """When a run last failed with an error that names the plugin."""
    broke_run: str = ""
    trial: PluginTrial | None = field(default=None, name="turn")

    @property
    def off_until(self) -> datetime | None:
        return self.broke_at and self.broke_at + SWITCHED_OFF_FOR

    @property
    def proven(self) -> bool:
        """One that was switched off has to be proven again."""
        return self.ready_at is not None and (self.off_until is None or self.ready_at >= self.off_until)

    def is_off(self, now: datetime) -> bool:
        return self.off_until is not None and now < self.off_until
