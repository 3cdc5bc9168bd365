"""The nodes of each capacity type, as a user describes them in a policy."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rightsizer.settings import Settings, text_like

KARPENTER_LABEL, MANAGED_GROUP_LABEL = "karpenter.sh/capacity-type", "eks.amazonaws.com/capacityType"
# The API server refuses a pod with a malformed label, so it is refused here first.
_NAME = r"[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?"
LabelKey = Annotated[
    str, text_like(rf"([a-z0-9]([a-z0-9.-]{{0,251}}[a-z0-9])?/)?{_NAME}", f"a key such as {KARPENTER_LABEL}")
]
LabelValue = Annotated[str, text_like(f"({_NAME})?", "up to 63 letters, digits, _, . and -")]


class TaintToleration(Settings):
    key: LabelKey
    """The taint's."""
    operator: Literal["Equal", "Exists"] = "Equal"
    """`Exists` takes any value."""
    value: LabelValue | None = None
    """The taint's."""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] | None = None
    """If not set, any."""

    @model_validator(mode="after")
    def _valid(self) -> Self:
        if self.operator == "Exists" and self.value:
            raise ValueError("with operator: Exists, leave value out")
        return self


class Nodes(Settings):
    selector: dict[LabelKey, LabelValue] = Field({}, max_length=20)
    """Their labels. If not set, `karpenter.sh/capacity-type` is `spot` or `on-demand`."""
    tolerations: list[TaintToleration] = Field([], max_length=20)
    """For their taints."""
