import csv
import json
import shutil
import signal
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from rightsizer.aws.store.controls import controls_for_flow
from rightsizer_tools.cli.source_options import open_source
from rightsizer_tools.console.app import create_app
from rightsizer_tools.local.saved import saved_stack
from rightsizer_tools.target import DEFAULT_CONFIG, DEMO_DATA, LOCAL_DATA, Target
from tests.console.rig import HOSTILE, ORIGIN, daily_logs
from tests.stack.rig import heap_replay


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LOCAL_DATA.parent.mkdir()


def rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def test_a_report_of_logs_has_the_figures_of_backtest_and_recommend(cli, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for job in ("join", "scan"):
        for name, body in daily_logs(f"heap/{job}/8192m", job, 4).items():
            (logs / name).write_bytes(body)
    given = (logs, "--min-runs", 2, "--json")
    written = json.loads(cli("report", *given, "--runs", 2).stdout)
    jobs, runs = rows(written["jobs_csv"]), rows(written["runs_csv"])
    advice = {each["job"]: each["size"]["heap_mib"] for each in json.loads(cli("recommend", *given).stdout)}
    assert {job["job"]: int(job["next_heap_mib"]) for job in jobs} == advice
    for key, column in (("cost", "cost"), ("estimated_saving", "shadow_saving")):
        expected = {each["job"]: each[key] for each in json.loads(cli("backtest", *given).stdout)}
        assert any(expected.values())
        assert {job["job"]: float(job[column]) for job in jobs} == pytest.approx(expected, abs=1e-8)
    assert len(runs) == 2 * len(jobs)
    assert all(run["reasons"] for run in runs)


def test_csv_cells_start_no_formula(cli, saved):
    shutil.copy(saved, DEMO_DATA)
    assert cli("report", "--demo", "-o", "out.html").exit_code == 0
    safe = HOSTILE.replace("=1", "'=1").replace("@", "'@")
    assert [job["job"] for job in rows("out-jobs.csv")] == [safe, "orders"]
    assert [rows("out-runs.csv")[0][key] for key in ("job", "run", "reasons")] == [safe] * 3


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["report", "logs", "--demo"], 2, "not both"),
        (["report", "--demo", "--min-runs", 1], 2, "--min-runs is for logs"),
        (["report", "logs", "-o", "app-1.zstd"], 2, "ends in .html"),
        (["report", "logs", "-o", "missing/out.html"], 2, "no folder missing"),
        (["report", "logs", "--month", "March"], 2, "is not a month"),
        (["console", "logs", "--port", 0], 2, "no such file or folder"),
        (["console", "--demo", "--port", 0], 1, "Nothing has run here yet"),
    ],
)
def test_bad_usage_is_named(cli, arguments, status, message):
    result = cli(*arguments)
    assert (result.exit_code, message in result.stderr) == (status, True)


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("console", "--demo", "--port", taken.getsockname()[1])
    assert (result.exit_code, "Choose another with --port" in result.stderr) == (1, True)


def test_the_console_serves_logs_on_loopback_until_interrupted(recorded):
    # A test run in the background inherits an ignored Ctrl-C.
    heed = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    program = [sys.executable, "-c", f"{heed}; from rightsizer_tools.cli.main import main; main()"]
    arguments = ["console", recorded / "heap/join", "--port", "0", "--json"]
    with subprocess.Popen([*program, *arguments], stdout=subprocess.PIPE, text=True) as console:
        try:
            url = urlsplit(json.loads("".join(console.stdout.readline() for _ in range(3)))["url"])
            connection = HTTPConnection(url.netloc, timeout=30)
            connection.request("GET", "/")
            page = connection.getresponse().read().decode()
            console.send_signal(signal.SIGINT)
            status = console.wait(30)
        finally:
            console.kill()
    assert (url.hostname, status) == ("127.0.0.1", 0)
    assert "5 event logs" in page


def test_a_local_console_sees_what_others_saved_and_saves_its_own_change_at_once(saved):
    shutil.copy(saved, LOCAL_DATA)
    with open_source((), Target(DEFAULT_CONFIG, None, local=True, demo=False)) as source:
        client = create_app(source).test_client()
        client.post("/flows", data={"layer": "table", "target": "50"}, headers=ORIGIN)
        with saved_stack(LOCAL_DATA, heap_replay("join")):
            assert controls_for_flow("clicks").tuning == {"table": {"target": 0.5}}
        tuned = LOCAL_DATA.read_bytes()
        assert "Overrides the configured target" in client.get("/flows").text
        shutil.copy(saved, LOCAL_DATA)
        assert "Overrides the configured target" not in client.get("/flows").text
    assert LOCAL_DATA.read_bytes() == saved.read_bytes() != tuned


def test_a_report_adds_up_after_forget(cli, saved):
    shutil.copy(saved, LOCAL_DATA)
    assert cli("forget", "orders", "--local").exit_code == 0
    assert cli("report", "--local", "-o", "out.html").exit_code == 0
    stated = json.loads(cli("statement", "--local", "--month", "2027-03", "--json").stdout)
    for column, key in (("cost", "cost"), ("net_saving", "saving")):
        sums = [sum(float(row[column] or 0) for row in rows(f"out-{kind}.csv")) for kind in ("jobs", "runs")]
        assert sums == pytest.approx([stated[key]] * 2, abs=1e-7)
