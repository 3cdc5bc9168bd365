"""Each handler's import time and resident memory, in a fresh interpreter. Nothing is called."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.faults.episode import assembly
from benchmarks.load.fleet import fleet

_PROGRAM = """
import importlib, sys, time
started = time.process_time()
importlib.import_module(sys.argv[1])
imported = time.process_time()
from pynamodb.connection import Connection
from rightsizer.aws.clients import client
from rightsizer.config.model import Config
held = [Connection().client, *map(client, ["s3", "emr-containers", "stepfunctions", "sns", "sqs"])]
held.append(Config.model_validate_json(open(sys.argv[2], "rb").read()))
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(imported - started, time.process_time() - imported, int(peak.split()[1]) / 1024)
"""


def cold_starts(jobs: int) -> Iterator[tuple[str, float, float, float, int]]:
    """The handler, CPU-seconds to import it and to make six clients and read the configuration, then the
    peak MiB and the function's MiB."""
    resources = assembly().template["Resources"].values()
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "config.json")
        settings.write_text(fleet(jobs).as_json())
        for function in (each["Properties"] for each in resources if each["Type"] == "AWS::Lambda::Function"):
            module = function["Handler"].removesuffix(".handler")
            command = [sys.executable, "-c", _PROGRAM, module, str(settings)]
            importing, preparing, peak = map(float, subprocess.check_output(command).split())
            yield module.rpartition(".")[2], importing, preparing, peak, function["MemorySize"]
