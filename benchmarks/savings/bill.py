"""Memory and time to read made-up bills of growing size: python -m benchmarks.savings.bill [ROWS]

Each is read in a process of its own, and its total is checked. The rows follow AWS's documentation.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from rightsizer_tools.statement.bill_files import export_at
from rightsizer_tools.statement.bill_rows import charges_in

MONTH = "2027-03"
ROWS_A_RUN = 200
"""Two are the uplift, 38 are nodes, and the rest are pods. One run in ten is not on record."""
MATCHED_DOLLARS_A_RUN = 2 * 0.05 + 160 * (0.01 + 0.002)
FORMATS = {"snappy.parquet": "FORMAT parquet", "csv.gz": "FORMAT csv, COMPRESSION gzip"}


def write(path: Path, rows: int, ending: str) -> None:
    """One file, which is harder on memory than an export's chunks."""
    tags = "MAP {'aws_eks_node': 'node-' || i % 997, 'user_emr_containers_amazonaws_com_job_id': run}"
    duckdb.execute(f"""
        COPY (
            SELECT
                'Usage' AS line_item_line_item_type,
                CASE WHEN k < 2 THEN 'StartJobRun' WHEN k < 40 THEN 'RunInstances' ELSE 'EKSPod-EC2' END
                    AS line_item_operation,
                CASE
                    WHEN k < 2 THEN ['USW2-EMR-EKS-EC2-vCPUHours', 'USW2-EMR-EKS-EC2-GBHours'][k + 1]
                    WHEN k < 40 THEN 'USW2-BoxUsage:r5.4xlarge'
                    ELSE ['USW2-EKS-EC2-vCPU-Hours', 'USW2-EKS-EC2-GB-Hours'][k % 2 + 1]
                END AS line_item_usage_type,
                CASE
                    WHEN k < 2 THEN 'arn:aws:emr-containers:us-west-2:1:/virtualclusters/v/jobruns/' || run
                    WHEN k < 40 THEN 'i-' || i % 997
                    ELSE 'arn:aws:eks:us-west-2:1:pod/data/spark/job-exec-' || k // 2 || '/' || hash(i // 2)
                END AS line_item_resource_id,
                TIMESTAMP '{MONTH}-01' + INTERVAL (i * 744 // {rows}) HOUR AS line_item_usage_start_date,
                CASE WHEN k < 2 THEN 0.05 WHEN k < 40 THEN 1 ELSE 0 END::DOUBLE AS line_item_unblended_cost,
                CASE WHEN k >= 40 THEN 0.01::DOUBLE END AS split_line_item_split_cost,
                CASE WHEN k >= 40 THEN 0.002::DOUBLE END AS split_line_item_unused_cost,
                CASE WHEN k >= 40 THEN {f"to_json({tags})" if "csv" in ending else tags} END AS resource_tags
            FROM (
                SELECT i, i % {ROWS_A_RUN} AS k, printf('%019d', i // {ROWS_A_RUN}) AS run
                FROM range({rows}) AS numbers(i)
            )
        ) TO '{path}' ({FORMATS[ending]})
    """)


def read(path: str, rows: int) -> dict[str, float]:
    runs = [f"{number:019}" for number in range(rows // ROWS_A_RUN) if number % 10]
    started = time.process_time()
    billed = sum(charges_in(export_at(path, MONTH).files, runs, MONTH).matched.values())
    assert abs(billed / (len(runs) * MATCHED_DOLLARS_A_RUN) - 1) < 1e-9, billed
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"cpu_s": time.process_time() - started, "peak_mb": peak / 1e6}


def in_own_process(*arguments: object) -> str:
    """The writer too, since a child starts with its parent's peak memory."""
    command = [sys.executable, "-m", __spec__.name, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def main(most: int) -> None:
    print("Format          Rows        Peak MB  CPU time a row, against the smallest bill")
    for ending in FORMATS:
        first = None
        for rows in (most // 10, most):
            with TemporaryDirectory() as folder:
                path = Path(folder, f"cur-00001.{ending}")
                in_own_process("write", path, rows, ending)
                found = json.loads(in_own_process("read", path, rows))
            first = first or found["cpu_s"] / rows
            ratio = found["cpu_s"] / rows / first
            print(f"{ending:15} {rows:<11,} {found['peak_mb']:<8.0f} {ratio:.2f} ({found['cpu_s']:.0f} s)")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", path, rows, ending]:
            write(Path(path), int(rows), ending)
        case ["read", path, rows]:
            print(json.dumps(read(path, int(rows))))
        case arguments:
            main(int(arguments[0]) if arguments else 20_000_000)
