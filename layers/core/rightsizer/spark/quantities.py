"""Amounts of CPU, memory and storage, as Kubernetes writes them."""

import re

from rightsizer.spark.properties import MIB

_UNITS = {"": 1, "m": 1e-3} | {
    suffix: base**power
    for base, suffixes in ((1000, ("k", "M", "G", "T", "P")), (1024, ("Ki", "Mi", "Gi", "Ti", "Pi")))
    for power, suffix in enumerate(suffixes, 1)
}
_QUANTITY = re.compile(
    r"\+?((?:[0-9]{1,18}(?:\.[0-9]{0,15})?|\.[0-9]{1,15})(?:[eE][+-]?[0-9]{1,2})?)([a-zA-Z]*)"
)


def quantity(value: object) -> float:
    """In cores or bytes. What Kubernetes would refuse gives 0."""
    found = _QUANTITY.fullmatch(str(value).strip())
    return float(found[1]) * _UNITS.get(found[2], 0) if found else 0


def quantity_mib(value: object) -> float:
    return quantity(value) / MIB
