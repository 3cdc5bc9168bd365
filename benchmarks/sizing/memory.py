"""How a simulated job's executors respond to their heap. Amounts are MiB, one for each day."""

from dataclasses import dataclass

import numpy as np

from benchmarks.sizing.stages import Floats

RESERVED_MIB = 300
UNIFIED_SHARE = 0.6


@dataclass(frozen=True)
class Appetite:
    fixed_mib: float
    """Held once per executor, like a broadcast table."""
    task_mib: Floats
    """Held by each running task, and cannot spill."""
    sort_mib: Floats
    """Wanted by each running task, and spills if it does not fit."""
    cache_mib: Floats
    """Across all executors. What does not fit is computed again."""
    recompute: float
    """Tasks take this much longer with nothing cached."""
    visible: float
    """The share of the heap needed that shows in the sampled peak."""
    garbage: float
    """The share of the heap given that shows in it."""
    native_mib: float
    """Outside the heap, for four cores."""


@dataclass(frozen=True)
class Response:
    pressure: Floats
    """Heap needed over heap given. Above 1 the job dies."""
    gc_share: Floats
    stretch: Floats
    """Of task time, against a roomy heap."""
    spill_mib: Floats
    """Per task."""
    cached_mib: Floats
    peak_mib: Floats


def respond(appetite: Appetite, executors: int, cores: int, heap_mib: int) -> Response:
    needed = appetite.fixed_mib + cores * appetite.task_mib
    pressure = needed / heap_mib
    gc_share = gc_share_at(pressure)
    unified = max(heap_mib - RESERVED_MIB, 1) * UNIFIED_SHARE
    cached = np.minimum(appetite.cache_mib, executors * unified * 0.9)
    missed = 1 - (cached + 1e-9) / (appetite.cache_mib + 1e-9)
    sorting = np.minimum(appetite.sort_mib, (unified - cached / executors) / cores)
    spilled = appetite.sort_mib - sorting
    stretch = (1 + 0.12 * spilled / appetite.sort_mib) * (1 + appetite.recompute * missed) / (1 - gc_share)
    held = appetite.visible * needed + cached / executors + 0.5 * cores * sorting
    return Response(pressure, gc_share, stretch, spilled, cached, peak_of(held, appetite.garbage, heap_mib))


def gc_share_at(pressure: Floats) -> Floats:
    """Flat until the heap is nearly full, so GC gives little warning."""
    share: Floats = 0.03 + 0.35 * np.minimum(pressure, 1) ** 6
    return share


def peak_of(held_mib: Floats, garbage: float, heap_mib: Floats | int) -> Floats:
    peak_mib: Floats = np.minimum(0.85 * heap_mib, held_mib + garbage * heap_mib)
    return peak_mib
