"""What the user allows sizing to do."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rightsizer.settings import Seconds, Settings, Share
from rightsizer.spark.dimensions import DIMENSIONS, SMALLEST_HEAP_MIB
from rightsizer.spark.nodes import Nodes
from rightsizer.spark.placement import Requirement, demands_spot, rules_out_spot
from rightsizer.spark.prices import Prices
from rightsizer.spark.properties import UNBOUNDED
from rightsizer.spark.quantities import quantity

Mode = Literal["apply", "shadow", "off"]


def _mib(value: object) -> object:
    if isinstance(value, int):  # as the stack stores it; what people type is text
        return value
    if match := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([mgt])i?b?", str(value).strip().lower()):
        return round(float(match[1]) * 1024 ** "mgt".index(match[2]))
    raise ValueError("write a size with its unit, such as 512m or 4g")


def _off(value: object) -> object:
    """Other readers of YAML than Rightsizer's own take a bare `off` for false."""
    return "off" if str(value).lower() == "false" else value


Mebibytes = Annotated[int, BeforeValidator(_mib), Field(gt=0)]
"""`512m`, `4g`, `1.5GiB`, or a number of MiB."""


def _cores(value: object) -> object:
    if cores := quantity(value):
        return cores
    raise ValueError("write a number of cores, such as 2.5 or 2500m")


Cores = Annotated[float, BeforeValidator(_cores), Field(ge=0.1, le=1000)]


class Resources(Settings):
    executors: int | None = Field(None, ge=1, le=UNBOUNDED)
    """The count, or the upper bound under dynamic allocation."""
    cores: int | None = Field(None, ge=1, le=UNBOUNDED)
    """Per executor."""
    heap: Mebibytes | None = Field(None, ge=SMALLEST_HEAP_MIB)
    """`spark.executor.memory`."""
    overhead: Mebibytes | None = None
    """`spark.executor.memoryOverhead`."""
    driver_heap: Mebibytes | None = Field(None, ge=SMALLEST_HEAP_MIB)
    """`spark.driver.memory`."""
    driver_overhead: Mebibytes | None = None
    """`spark.driver.memoryOverhead`."""

    cpu: Cores | None = None
    """`spark.kubernetes.executor.request.cores`, such as `2.5` or `2500m`."""

    def given(self) -> dict[str, int]:
        """The values that are set, under the names of `Size`'s fields."""
        values = {field: getattr(self, dimension.name) for field, dimension in DIMENSIONS.items()}
        values["cpu_millicores"] = self.cpu and round(1000 * self.cpu)
        return {field: value for field, value in values.items() if value is not None}


class Bounds(Settings):
    min: Resources = Resources()
    """The least of each resource."""
    max: Resources = Resources()
    """The most of each resource. One that is not set may grow to twice the request."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        for key, least in self.min:
            most = getattr(self.max, key)
            if least and most and least > most:
                raise ValueError(f"min.{key} ({least}) is above max.{key} ({most})")
        return self


class LargestPod(Settings):
    cores: int | None = Field(None, ge=1)
    """The most cores that a node can give one pod."""
    memory: Mebibytes | None = Field(None, ge=1024)
    """The most memory that a node can give one pod. If not set, pods grow to no more than 56 GiB."""


class Node(Settings):
    cores: float = Field(gt=0)
    """Its vCPUs."""
    memory: Mebibytes
    """What it offers to pods."""


class Ratio(Settings):
    memory_weight: float = Field(0.7, ge=0, le=1)
    """The weight of peak memory. The input's weight is the rest."""
    threshold: Share = Field(0.6, le=1)
    """Below this ratio the job is scaled down."""
    step: Share = Field(0.25, gt=0, lt=1)
    """The share of the heap and of the executors that one step takes away."""
    gc_limit: Share = 0.1
    """No step is taken while more than this share of task time goes to garbage collection."""


class Policy(Settings):
    mode: Mode = "apply"
    """`shadow` decides and records, but runs the request's own size."""
    strategy: Literal["auto", "ratio"] = "auto"
    """`auto` picks the cheapest safe size. `ratio` is Halodoc's published rule."""
    min_runs: int = Field(3, ge=1, le=100)
    """Successful runs before any shrink."""
    max_slowdown: Share = 0.1
    """Against the request's own size at the same input."""
    deadline: Seconds | None = None
    """The longest a run may take. It replaces `max_slowdown`."""
    rerunnable: bool = False
    """The whole job is safe to run twice. Its driver may shrink, and a memory failure reruns it at once."""
    repeatable_tasks: bool | None = None
    """Running a task twice does no harm, so memory may shrink. If not set, the job's own runs decide."""
    safety_net: bool = True
    """Carry the driver plugin that gives a shrunk run its memory and executors back when it needs them."""
    control_runs: bool = True
    """One in 25 runs of a sized job gets its request, so that the statement can measure the saving."""
    shaping: bool = False
    """Hand back executors during the run."""
    spot: Annotated[Literal["off", "auto"], BeforeValidator(_off)] = "off"
    """`auto` puts executors [on Spot](spot.md) where that pays, with a way back in the same run."""
    spot_nodes: Nodes = Nodes()
    """Where executors on Spot go."""
    on_demand_nodes: Nodes = Nodes()
    """Where they go after leaving Spot."""
    pins: Resources = Resources()
    """Values that every run gets, whatever its history says."""
    bounds: Bounds = Bounds()
    """The range of each resource."""
    largest_pod: LargestPod = LargestPod()
    """What fits on a node, after its daemons and the pod's sidecars."""
    nodes: list[Node] = []
    """The kinds of node that run the pods, such as `[{cores: 16, memory: 128g}]`. A pod pays for the cores
    or memory that it strands there. If not set, nodes offer 2 to 8 GiB for each core."""
    fargate: bool = False
    """Pods run on Fargate, which rounds them up to its own shapes."""
    disk: Mebibytes | None = None
    """Local disk per executor, for shuffle and spill. If not set, 5 GiB or the most that has fitted."""
    ratio: Ratio = Ratio()
    """Settings of `strategy: ratio`."""
    prices: Prices = Prices()
    """What costs and savings are reckoned in."""

    @property
    def gib_per_vcpu(self) -> tuple[float, float]:
        offers = [node.memory / 1024 / node.cores for node in self.nodes] or [2, 8]
        return min(offers), max(offers)

    @model_validator(mode="after")
    def _nodes_are_of_their_kind(self) -> Self:
        for key, value in self.spot_nodes.selector.items():
            if rules_out_spot(Requirement(key, "In", [value])) and "spot" not in value.lower():
                raise ValueError(f"spot_nodes selects {key}={value}, which is not Spot")
        for key, value in self.on_demand_nodes.selector.items():
            if demands_spot(Requirement(key, "In", [value])):
                raise ValueError(f"on_demand_nodes selects {key}={value}, which is Spot")
        return self

    @model_validator(mode="after")
    def _fits_a_node(self) -> Self:
        pod = self.largest_pod
        for name, given in (("pins", self.pins), ("bounds.min", self.bounds.min)):
            for heap, overhead in ((given.heap, given.overhead), (given.driver_heap, given.driver_overhead)):
                if pod.memory and (total := (heap or SMALLEST_HEAP_MIB) + (overhead or 384)) > pod.memory:
                    raise ValueError(
                        f"{name} needs a pod of {total} MiB, above largest_pod.memory ({pod.memory})"
                    )
            if pod.cores and (cores := max(given.cores or 0, given.cpu or 0)) > pod.cores:
                raise ValueError(f"{name}.cores ({cores:g}) is above largest_pod.cores ({pod.cores})")
        return self
