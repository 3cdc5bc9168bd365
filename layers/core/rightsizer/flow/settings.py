"""One entry under `flows:` in rightsizer.yaml."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rightsizer.flow.constraints import parse_constraint
from rightsizer.flow.services import READ_UNIT_PRICE, SERVICES, ServiceName
from rightsizer.flow.shares import Space
from rightsizer.settings import Seconds, Settings, Share, text_like

LayerName = Annotated[str, text_like(r"[A-Za-z]\w{0,39}", "a letter, then up to 39 letters, digits and _")]
# No wildcards: these names go into IAM policies.
ResourceName = Annotated[str, text_like(r"[\w./#-][\w ./#-]{0,254}", "its name, not an ARN or a pattern")]
TUNABLE = ("target", "gain", "period")
DEFAULT_MAX_UNSERVED = 0.0001
DEFAULT_TARGET = 0.7
"""The utilisation to aim for where neither the user nor a replay has chosen one."""

_ONLY_FOR = {
    "cluster": "ecs",
    "index": "dynamodb",
    "capacity": "dynamodb",
    "min_interval": "flink",
    "daily_resizes": "flink",
    "duty": "spark",
    "window": "spark",
    "run_time": "spark",
}


class Layer(Settings):
    """One resource and its controller."""

    service: ServiceName
    """What the layer runs on."""
    resource: ResourceName
    """The name of the stream, group, ECS service, Flink application or table, or of a job under `jobs:`."""
    cluster: ResourceName = "default"
    """The ECS service's cluster."""
    index: ResourceName | None = None
    """A global secondary index, sized in place of its table."""
    capacity: Literal["write", "read"] = "write"
    """Which of a table's or index's two capacities this layer is."""
    min: int = Field(ge=1)
    """The fewest units: shards, instances, tasks, Flink parallelism, capacity units or executors."""
    max: int = Field(ge=1)
    """The most units."""
    safe: int | None = None
    """The size while the flow is paused. By default, the larger of its present size and its first."""
    share: int | None = None
    """The most units that the budget gives this layer: a point from `rightsizer flow shares`."""
    price: float | None = Field(default=None, gt=0)
    """Dollars per unit-hour. Kinesis, DynamoDB and Flink default to the us-east-1 list price."""
    controller: Literal["auto", "adaptive"] = "auto"
    """`auto` follows the rule that did best on the layer's history; `adaptive` is the published law."""
    max_unserved: Share = Field(default=DEFAULT_MAX_UNSERVED, lt=1)
    """The part of demand that may find no capacity. `auto` follows the cheapest rule that keeps to it."""
    target: Share | None = Field(default=None, gt=0, le=1)
    """The utilisation to aim for. By default `auto` chooses it, and `adaptive` takes 70%."""
    gain: float | None = Field(default=None, gt=0)
    """`adaptive`: the first gain (0.03). `auto`: the part of a surplus given back in one step (1)."""
    period: Seconds = Field(default=60, ge=60, le=3600)
    """The time between decisions."""
    lag: Seconds | None = Field(default=None, le=3600)
    """How long a resize takes. The default depends on the service."""
    upstream: LayerName | None = None
    """The layer whose demand leads this one's. By default, the flow's stream, if it has just one."""
    min_interval: Seconds = Field(default=1800, le=86400)
    """Flink: the least time between two resizes, each of which restarts the application."""
    daily_resizes: int = Field(default=8, ge=1, le=100)
    """Flink: the most resizes in 24 hours."""
    duty: Share = Field(default=1, gt=0, le=1)
    """Spark: the part of the time that the job runs, which is what its executors cost the budget."""
    window: Seconds = Field(default=3600, ge=60, le=7 * 86400)
    """Spark: how much of the stream one run reads. The volume in that time is the run's input size."""
    run_time: Seconds = Field(default=1800, le=86400)
    """Spark: for how long after a run is planned the table keeps the capacity raised for it."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.min <= self.max <= SERVICES[self.service].most:
            raise ValueError(f"max must lie between min and {SERVICES[self.service].most:,}")
        for key in ("safe", "share"):
            if getattr(self, key) is not None and not self.min <= getattr(self, key) <= self.max:
                raise ValueError(f"{key} must lie between min and max")
        if self.safe and self.share and self.safe > self.share:
            raise ValueError("safe must not be above share")
        for key, service in _ONLY_FOR.items():
            if self.service != service and getattr(self, key) != Layer.model_fields[key].default:
                raise ValueError(f"{key} is only for service: {service}")
        return self

    def tuned(self, tuning: dict[str, float]) -> "Layer":
        """With an operator's overrides. Raises ValueError for one that can't be used."""
        if unknown := set(tuning) - set(TUNABLE):
            raise ValueError(f"{min(unknown)} can't be tuned; {', '.join(TUNABLE)} can")
        return Layer.model_validate(self.model_dump() | tuning)

    @property
    def lag_s(self) -> float:
        return self.lag or SERVICES[self.service].lag_s

    @property
    def hourly_price(self) -> float | None:
        price = self.price or (READ_UNIT_PRICE if self.capacity == "read" else SERVICES[self.service].price)
        return price and price * self.duty

    @property
    def identity(self) -> str:
        """What the layer resizes. No two layers may share it."""
        parts = {"ecs": [self.cluster], "dynamodb": [self.index or "", self.capacity]}
        return "/".join([self.service, self.resource, *parts.get(self.service, [])])


class Budget(Settings):
    """What a flow's provisioned capacity may cost."""

    amount: float = Field(gt=0)
    """Dollars."""
    per: Seconds = 86400
    """The time window."""

    @model_validator(mode="after")
    def _check_window(self) -> Self:
        if self.per < 3600:  # `1m`, meant as a month, would lift the budget 43,200-fold.
            raise ValueError("per takes 1h or more; m is minutes, so write a month as 30d")
        return self


class Flow(Settings):
    """A stream, a compute tier and a table that are sized together."""

    mode: Literal["apply", "shadow", "off"] = "shadow"
    """`shadow` records what it would do, `apply` resizes, `off` does nothing."""
    layers: dict[LayerName, Layer] = Field(min_length=1, max_length=16)
    """The resources, by a name of your choice."""
    budget: Budget | None = None
    """Shared out between the layers. A layer never grows past its share."""
    constraints: list[Annotated[str, Field(max_length=200)]] = Field(default=[], max_length=64)
    """What the shares must satisfy, such as `5*workers >= stream`."""
    max_behind: Seconds = 60
    """Nothing shrinks while a stream's consumer is further behind than this."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        constraints = [parse_constraint(text) for text in self.constraints]
        named = {name for each in constraints for name in (each.layer, each.driver)}
        named |= {layer.upstream for layer in self.layers.values() if layer.upstream}
        if unknown := named - set(self.layers):
            raise ValueError(f"no layer is named {min(unknown)}; the layers are {', '.join(self.layers)}")
        if len({layer.identity for layer in self.layers.values()}) < len(self.layers):
            raise ValueError("two layers resize the same resource")
        for name, layer in self.layers.items():
            if self.budget and layer.hourly_price is None:
                raise ValueError(f"the budget needs a price for {name}, in dollars per unit-hour")
        self.upstream_first()
        self.ceilings()
        return self

    def upstream_first(self) -> list[str]:
        graph = {name: filter(None, [self.upstream_of(name)]) for name in self.layers}
        try:
            return list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            raise ValueError(f"{error.args[1][0]} is upstream of itself") from None

    def upstream_of(self, name: str) -> str | None:
        layer = self.layers[name]
        streams = [key for key, other in self.layers.items() if other.service == "kinesis"]
        return layer.upstream or (streams[0] if len(streams) == 1 and layer.service != "kinesis" else None)

    def space(self, *, picked: bool = False) -> Space:
        """The sizes that the layers can be given; with `picked`, each written share is fixed."""
        hours = self.budget.per / 3600 if self.budget else 0
        layers = self.layers.values()
        return Space(
            names=tuple(self.layers),
            low=tuple((picked and layer.share) or layer.safe or layer.min for layer in layers),
            high=tuple((picked and layer.share) or layer.max for layer in layers),
            costs=tuple((layer.hourly_price or 0) * hours for layer in layers),
            budget=self.budget.amount if self.budget else 0,
            constraints=tuple(map(parse_constraint, self.constraints)),
        )

    def ceilings(self) -> dict[str, int]:
        """The most units that each layer may have: its share, or the balanced one where none is written."""
        return dict(zip(self.layers, self.space(picked=True).balanced(), strict=True))
