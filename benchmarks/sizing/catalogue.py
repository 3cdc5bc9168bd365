"""What is recorded. No rule or constant of the strategy was chosen from a held-out job."""

TUNING_JOBS = ("aggregate", "merge_join", "broadcast", "collect_list", "cache", "python_udf", "hash_join")
HELD_OUT_JOBS = ("skew", "multi_query", "window", "percentile")
TUNING_SWEEPS = dict.fromkeys(("waves", "stragglers", "tight_cache"), (2, 3, 4, 6))
HELD_OUT_SWEEPS = {"warm_up": (1, 2, 3), "small_cache": (1, 2, 3, 4)}
SWEEP_JOBS = TUNING_SWEEPS | HELD_OUT_SWEEPS
"""Each job's executor counts."""

HEAPS_MIB = (512, 768, 1024, 1536, 2048, 3072, 4096, 8192)
CORES = 2
