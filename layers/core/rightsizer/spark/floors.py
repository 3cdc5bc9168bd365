"""The settings that a heap must stay above, or its JVM won't start or can't work."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from rightsizer.errors import BadInput
from rightsizer.spark.properties import heap_options, memory

_FETCH_TO_MEMORY = ("spark.network.maxRemoteBlockSizeFetchToMem", "spark.maxRemoteBlockSizeFetchToMem")
"""Its name, and the older one that Spark still takes."""
_HEAP_PER_DIRECT_MEMORY = 9 / 8
"""Direct memory defaults to the usable heap, of which the parallel collector keeps a ninth for survivors."""
_HEAP_PER_YOUNG_GENERATION = 2
"""Lasting data needs the old generation, so HotSpot's tuning guide gives the young one half at most."""


def least_heap(properties: Mapping[str, str], role: str) -> tuple[int, str] | None:
    """In MiB, with the setting that demands it.

    It has some margin, so a request that works can lie below it. Hold a size at the lower of the two.
    """
    return max(_floors(properties, role), default=None)


def _floors(properties: Mapping[str, str], role: str) -> Iterator[tuple[int, str]]:
    given = (properties.get(f"spark.{role}.{kind}JavaOptions", "") for kind in ("default", "extra"))
    options = heap_options(" ".join(given))
    for option in options:
        if mib := memory(options, option, 0, bare="b"):
            yield mib * (_HEAP_PER_YOUNG_GENERATION if option == "-Xmn" else 1), option.removesuffix("=")
    # An executor exits at once if Netty's direct memory is below this. The driver doesn't check.
    key = next((key for key in _FETCH_TO_MEMORY if key in properties), None)
    if key and role == "executor":
        # A value that Spark can't read fails the run on any heap.
        with suppress(BadInput):
            yield math.ceil((memory(properties, key, 0, bare="b") + 1) * _HEAP_PER_DIRECT_MEMORY), key
