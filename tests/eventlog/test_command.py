import gzip
import json
import os
import shutil
import subprocess
import sys
from cProfile import Profile
from pathlib import Path

import boto3
import pytest
from moto import mock_aws

import rightsizer_tools
from rightsizer.aws.clients import client
from rightsizer_tools import logs
from tests.eventlog.writing import START, Log

DRIVER_OOM = gzip.compress(b'Exception in thread "main" java.lang.OutOfMemoryError: Java heap space\n')
EMR_JOB = "logs/cluster/jobs/1"
EMR_FILES = {
    f"{EMR_JOB}/sparklogs/eventlog_v2_spark-1/events_1_spark-1": Log().job().end().text,
    f"{EMR_JOB}/containers/spark-1/spark-1-driver/stderr.gz": DRIVER_OOM,
    f"{EMR_JOB}/containers/spark-1/spark-1-driver/stdout.gz": b"",
    f"{EMR_JOB}/containers/spark-1/spark-1-exec-1/stderr.gz": b"",
    "plain/app-1": Log(app_id="app-1").job().end().text,
    "plain/app-1.stderr.gz": DRIVER_OOM,
    "plain/app-10": Log(app_id="app-10").job().end().text,
}
SOURCES = ["logs", f"{EMR_JOB}/sparklogs/", f"{EMR_JOB}/sparklogs/eventlog_v2_spark-1", "plain/app-1"]


def test_one_application_is_one_object_with_the_fixed_keys(cli, recorded):
    result = cli("profile", recorded / "heap/collect/512m.zstd", "--json")
    profile = json.loads(result.stdout)
    expected = {
        "app_name": "collect",
        "spark_version": "3.5.10",
        "complete": True,
        "outcome": "failed",
        "failure": "heap_oom",
        "tasks": 6,
        "executors_peak": 1,
    }
    assert result.exit_code == 0 and expected.items() <= profile.items()
    for key in (
        "app_id",
        "duration_s",
        "executor_run_time_ms",
        "gc_time_ms",
        "input_bytes",
        "peak_heap_bytes",
    ):
        assert profile[key]


def test_a_folder_is_a_list_in_start_order_and_a_stray_file_gets_one_line(cli, recorded, tmp_path):
    shutil.copytree(recorded / "heap/scan", tmp_path / "deep/er")
    (tmp_path / "notes.txt").write_text("hello")
    result = cli("profile", tmp_path, "--json")
    starts = [profile["started_at"] for profile in json.loads(result.stdout)]
    assert len(starts) == 5 and starts == sorted(starts)
    assert result.stderr == f"Skipped {tmp_path}/notes.txt: not a Spark event log\n"


def test_several_processes_give_the_same(recorded, monkeypatch):
    alone = logs.load_profiles([str(recorded / "failures")])
    monkeypatch.setattr(logs, "_WORTH_PROCESSES_BYTES", 0)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    assert logs.load_profiles([str(recorded / "failures")]) == alone


@pytest.mark.parametrize(
    ("name", "message"), [("notes", "not a Spark event log"), ("gone", "no such file"), ("empty", "no Spark")]
)
def test_bad_input_exits_with_2_and_one_line(cli, tmp_path, name, message):
    (tmp_path / "notes").write_text("hello")
    (tmp_path / "empty").mkdir()
    result = cli("profile", tmp_path / name, "--json")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr


def test_people_get_the_cause_and_the_stages(cli, recorded):
    assert "the driver ran out of memory" in cli("profile", recorded / "failures/driver-oom.zstd").stdout
    assert "Heaviest stages" in cli("profile", recorded / "formats/join.lz4").stdout
    assert "sigkill" in cli("profile", recorded / "failures").stdout


def test_a_name_cannot_drive_the_terminal(cli, tmp_path):
    (tmp_path / "app").write_bytes(Log(name="[red]\x1b[2J").text)
    assert "[red]?[2J" in cli("profile", tmp_path / "app").stdout


@pytest.mark.parametrize("source", SOURCES)
def test_a_local_drivers_stderr_is_found(tmp_path, source):
    for key, data in EMR_FILES.items():
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / key).write_bytes(data)
    assert [run.failure for run in logs.load_profiles([str(tmp_path / source)])] == ["driver_oom"]


def test_a_bare_stderr_belongs_only_to_a_log_that_lies_alone(tmp_path):
    (tmp_path / "stderr.gz").write_bytes(DRIVER_OOM)
    (tmp_path / "d").write_bytes(EMR_FILES["plain/app-1"])
    assert logs.load_profiles([str(tmp_path / "d")])[0].failure == "driver_oom"
    (tmp_path / "e").write_bytes(EMR_FILES["plain/app-10"])
    for source in (tmp_path, tmp_path / "d"):
        assert {run.failure for run in logs.load_profiles([str(source)])} == {None}


def test_naming_every_file_of_a_folder_takes_work_in_proportion_to_their_number(tmp_path):
    def calls(count):
        (folder := tmp_path / str(count)).mkdir()
        for number in range(count):
            (folder / f"app-{number}").write_bytes(Log(app_id=f"app-{number}").job().end().text)
            (folder / f"app-{number}.stderr.gz").write_bytes(DRIVER_OOM)
        with Profile() as profile:
            runs = logs.load_profiles([str(path) for path in folder.iterdir()])
        assert [run.failure for run in runs] == ["driver_oom"] * count
        return sum(entry.callcount for entry in profile.getstats())

    calls(1)  # What happens only once is not counted.
    assert calls(100) < 11 * calls(10)


def test_s3():
    client.cache_clear()
    with mock_aws():
        s3 = boto3.client("s3", region_name="us-east-1")
        s3.create_bucket(Bucket="bucket")
        for key, data in EMR_FILES.items():
            s3.put_object(Bucket="bucket", Key=key, Body=data)
        for source in SOURCES:
            assert [run.failure for run in logs.load_profiles([f"s3://bucket/{source}"])] == ["driver_oom"]
        assert len(logs.load_profiles(["s3a://bucket/plain/app-"])) == 2
    client.cache_clear()


def test_a_tar_of_logs_is_not_read_as_one_run(cli, tmp_path):
    (tmp_path / "logs").mkdir()
    for app_id in ("app-1", "app-2"):
        (tmp_path / "logs" / app_id).write_bytes(Log(app_id=app_id).job().end().text)
    result = cli("profile", shutil.make_archive(tmp_path / "all", "gztar", tmp_path / "logs"))
    assert result.exit_code == 2 and "tar archive. Unpack it" in result.stderr


def test_joined_logs_are_not_read_as_one_run(cli, tmp_path):
    (tmp_path / "both").write_bytes(b"".join(Log(app_id=name).job().end().text for name in ("a-1", "a-2")))
    result = cli("profile", tmp_path / "both")
    assert result.exit_code == 2 and "joined together" in result.stderr


def test_an_attempt_that_yarn_repeated_did_not_succeed(tmp_path):
    for attempt in (1, 2):
        log = Log(start=START + attempt * 60_000).job().end()
        [start] = [event for event in log.events if "App ID" in event]
        start["App Attempt ID"] = str(attempt)
        (tmp_path / f"spark-1_{attempt}").write_bytes(log.text)
    assert [run.outcome for run in logs.load_profiles([str(tmp_path)])] == ["failed", "succeeded"]


@pytest.mark.parametrize("words", [["--help"], ["profile"], ["recommend"], ["findings"]])
def test_a_command_imports_only_what_it_needs(words):
    log = Path(rightsizer_tools.__file__).parent / "demo/recordings/daily-sales/night-1.zstd"
    program = (
        "import sys, rightsizer_tools.cli.entry as entry\ntry: entry.run()\nfinally: print(*sys.modules)"
    )
    arguments, unwanted = (words, "click") if words == ["--help"] else ([*words, log], "botocore")
    printed = subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)
    assert "rightsizer_tools" in printed.split() and unwanted not in printed.split()
