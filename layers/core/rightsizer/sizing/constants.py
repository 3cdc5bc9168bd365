"""The numbers that several of sizing's rules share, each with its reason. A rule's own are in its file."""

from datetime import timedelta

RECENT_RUNS = 30
"""Enough to tell a job's ordinary runs from its heavy ones, and few enough for one quick read."""
ORDINARY_RUNS = 14
"""Those that a size must suit. One run in fifteen is heavier than all of them, mostly by little."""
PEER_RUNS = 7
"""What a run is compared with: a week of a daily job, so that a lasting change is soon the usual."""
NEEDS_KEPT = timedelta(days=400)
"""A year's close, even if it comes a month late."""
FLOOR_KEPT = timedelta(days=100)
"""How long a size that went wrong is avoided. It covers a quarter's close."""
HEAVY = 1.3
"""Times the usual. Repeats of one real run differ in their peaks by nearly this much."""
ALIKE = 1.25
"""Inputs, peaks and slot counts within this factor need about the same."""
CLOSE_MARGIN, WIDE_MARGIN = 1.25, 1.5
"""Over a sampled peak: where a shortage would be caught, and in advice that a person pastes."""
USABLE_STORAGE = 0.75
"""The share of storage memory that cached blocks can fill. The rest goes to unrolling them, and to gaps."""
MORE_WORK = 1.5
"""Times the heaviest expected run, past which the net gives executors back."""

# Time and cost
NOISE = 0.1
"""The standard deviation of a run's log duration, until the job's own runs say otherwise."""
