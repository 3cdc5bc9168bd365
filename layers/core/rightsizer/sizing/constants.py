"""Every figure that sizing's rules depend on, with its reason."""

from datetime import timedelta

# What is remembered
RECENT_RUNS = 30
"""Enough to tell a job's usual runs from its peaks, and few enough for one quick read."""
ORDINARY_RUNS = 14
"""Those that a size must suit. One run in fifteen is heavier than all of them, mostly by little."""
PEER_RUNS = 7
"""What a run is compared with: a week of a daily job, so that a lasting change is soon the usual."""
PEAK_RUNS = 40
"""Room for a peak at each hour of the day, and for the calendar's on top."""
PEAKS_KEPT = timedelta(days=400)
"""A year's close, even if it comes a month late."""
STANDS_OUT = 1.3
"""Repeats of one real run differ in their peaks by nearly this much."""
ALIKE = 1.25
"""Inputs, peaks and slot counts within this factor need about the same."""
NEAR_EMPTY = 0.02
"""Of the usual input. A holiday's run says nothing of a working day's."""

# Memory
CLOSE_MARGIN, WIDE_MARGIN, DRIVER_MARGIN = 1.25, 1.5, 2
"""Over a sampled peak: where a shortage would be caught, where it would fail the run, and for the driver,
which is sampled only at heartbeats."""
KEPT_MARGIN = 0.85
"""The share of its margin that a size needs to stay, so that noise in the peaks doesn't move it."""
FIRST_WEEK = timedelta(days=7, hours=-1)
"""With no net, memory waits until every weekday and hour has run. Starts vary by some minutes."""
SMALLEST_DRIVER_MIB = 2048
"""Planning a large query or listing many files takes this much, between samples."""
WORTH_A_DRIVER = 0.05
"""The share of a run's cost that a smaller driver must save, since nothing can rescue it."""
LONG_DRIVER_WORK_S = 60
"""Longer than a driver's start and stop. Peaks are logged only while a stage runs."""
USABLE_STORAGE = 0.75
"""The share of storage memory that cached blocks can fill. The rest goes to unrolling them, and to gaps."""
SPARE_DISK_MIB = 5 * 1024
"""What any node is taken to have free for an executor."""

# After a setback
CLEARLY_LATE = 0.1
"""Beyond the slowdown allowed. Less than this is within an ordinary run's noise."""
LATELY = timedelta(days=14)
"""A second shortage within this is a pattern, even where an hourly job has run many times in between."""
SUSPECT_RUNS = 3
"""The wait before a suspect size is tried again: long enough to see whether the request fails too."""
BLAME = timedelta(days=100)
"""For a size that went wrong twice. It covers a quarter's close, and each further time is four times that."""
MORE_WORK = 1.5
"""Times the heaviest expected run, past which the net gives executors back."""

# Time and cost
NOISE = 0.1
"""The standard deviation of a run's log duration, until the job's own runs say otherwise."""
HEADROOM = 0.15
"""The share of the slowdown budget that a new size leaves unused. It stays while a third of that is left."""
WORTH_A_CHANGE = 0.02
"""The least share of the cost for which a size is changed."""
