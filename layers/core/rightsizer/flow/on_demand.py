"""Whether a stream or table would cost less on demand, at the us-east-1 list prices."""

from typing import NamedTuple

from rightsizer.flow.services import ServiceName

_WRITES, _READS = 3600 * 0.625e-6, 3600 * 0.125e-6
"""Dollars for the requests that one capacity unit serves in an hour."""
_SHARD = 3.6 * (0.08 + 0.04)
"""Dollars for the gigabytes that one shard takes in an hour, written and read once."""
_STREAM_HOUR = 0.04


class DailyPrices(NamedTuple):
    """Dollars a day."""

    provisioned: float
    on_demand: float

    @property
    def advice(self) -> str:
        if self.provisioned <= self.on_demand:
            return ""
        return (
            f"On-demand capacity would serve this for ${self.on_demand:,.2f} a day, "
            f"against ${self.provisioned:,.2f} provisioned."
        )


def daily_prices(
    service: ServiceName, mean_units: float, mean_demand: float, unit_price: float, reads: bool = False
) -> DailyPrices | None:
    """None for a service with no on-demand mode."""
    hourly = {
        "kinesis": _STREAM_HOUR + mean_demand * _SHARD,
        "dynamodb": mean_demand * (_READS if reads else _WRITES),
    }
    return DailyPrices(24 * mean_units * unit_price, 24 * hourly[service]) if service in hourly else None
