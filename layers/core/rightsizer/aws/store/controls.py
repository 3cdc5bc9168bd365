"""What an operator has set without a redeploy. It overrides the configuration at the next decision."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from rightsizer.aws import deployment
from rightsizer.aws.store.table import Record, listed
from rightsizer.config.model import Config
from rightsizer.sizing.policy import Mode, Policy

Scope = Literal["everything", "job", "flow"]
_LIST = "controls"


class Controls(Struct, frozen=True, kw_only=True):
    scope: Scope
    name: str = ""
    paused: bool = False
    mode: Mode | None = None
    mode_from_group: bool = False
    """The mode was set for a team or a pattern, and not for this job by its name."""
    pins: dict[str, str] = {}
    """For a job: values as `pins` takes them in a policy."""
    tuning: dict[str, dict[str, float]] = {}
    """For a flow: controller settings by layer."""

    def under(self, config: Config) -> "Controls":
        """A group's mode never reaches a job that the configuration switches off by name, even later."""
        spared = self.mode_from_group and is_off_by_name(self.name, config)
        return replace(self, mode=None, mode_from_group=False) if spared else self

    def over(self, policy: Policy) -> Policy:
        pins = type(policy.pins).model_validate(policy.pins.model_dump(exclude_none=True) | self.pins)
        return policy.model_copy(update={"mode": self.mode or policy.mode, "pins": pins})

    def described(self) -> list[str]:
        return [
            *(["paused"] if self.paused else []),
            *([f"mode {self.mode}"] if self.mode else []),
            *(f"{key} pinned at {value}" for key, value in self.pins.items()),
            *(
                f"{layer} {key} {value:g}"
                for layer, values in self.tuning.items()
                for key, value in values.items()
            ),
        ]


def is_off_by_name(job: str, config: Config) -> bool:
    return job in config.off_by_name


def controls_record(scope: Scope, name: str = "") -> Record[Controls]:
    return Record(
        Controls, f"controls#{scope}#{name}", "controls", listed_as=lambda _: (_LIST, f"{scope}#{name}")
    )


def set_controls(scope: Scope, name: str = "", **fields: Any) -> Controls:
    """Leaves the other fields as they are."""
    return controls_record(scope, name).revise(
        lambda stored: replace(stored or Controls(scope=scope, name=name), **fields)
    )


def all_controls() -> Iterator[Controls]:
    return listed(Controls, _LIST)


def controls_for_job(name: str) -> Controls:
    controls = _in_force("job", name)
    return controls.under(deployment.current().config) if controls.mode_from_group else controls


def controls_for_flow(name: str) -> Controls:
    return _in_force("flow", name)


def _in_force(scope: Scope, name: str) -> Controls:
    own = controls_record(scope, name).read() or Controls(scope=scope, name=name)
    everything = controls_record("everything").read()
    return replace(own, paused=True) if everything and everything.paused else own
