"""What is recorded. No rule or constant of the strategy was chosen from a held-out job."""

TUNING_JOBS = ("aggregate", "merge_join", "broadcast", "collect_list", "cache", "python_udf", "hash_join")
HELD_OUT_JOBS = ("skew", "multi_query", "window", "percentile")
SWEEP_JOBS = ("waves", "stragglers", "tight_cache")

HEAPS_MIB = (512, 768, 1024, 1536, 2048, 3072, 4096, 8192)
SWEEP_EXECUTORS = (2, 3, 4, 6)
CORES = 2
