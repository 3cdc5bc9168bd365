"""What is recorded. The held-out third was declared before the first run."""

TUNING_JOBS = ("aggregate", "merge_join", "broadcast", "collect_list", "cache", "python_udf")
HELD_OUT_JOBS = ("skew", "hash_join", "multi_query")
SWEEP_JOBS = ("waves", "stragglers", "tight_cache")

HEAPS_MIB = (512, 768, 1024, 1536, 2048, 3072, 4096, 8192)
SWEEP_EXECUTORS = (2, 3, 4, 6)
CORES = 2
