import json
import shlex
import shutil

import msgspec
import pytest

from rightsizer.sizing.decide import decide
from rightsizer.sizing.from_logs import histories, next_context
from rightsizer.sizing.policy import Policy
from rightsizer.spark.size import size_of, within
from rightsizer_tools.logs import load_profiles
from tests.sizing.pretend import OVERSIZED, Job, asking


@pytest.fixture
def ask(cli):
    def ask(*arguments):
        result = cli(*arguments, "--json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return ask


def log_of(job, properties, folder, **fields):
    path = folder / f"{job.date:%m%d}.json"
    path.write_bytes(msgspec.json.encode(job.profile(properties, **fields)))
    job.date += job.step
    return path


def test_one_log_waits_for_min_runs_and_says_how_to_go_on(cli, ask, recorded):
    log = recorded / "heap/join/8192m.zstd"
    assert "--min-runs 1" in cli("recommend", log).stdout
    [advice] = ask("recommend", log, "--min-runs", 1)
    assert (advice["job"], advice["action"]) == ("join", "shrink")
    assert advice["conf"]["spark.executor.memory"] == "5g"  # 1.5 × 3,157 MiB, rounded up


def test_the_same_log_twice_is_one_run(ask, recorded, tmp_path):
    log = recorded / "heap/join/8192m.zstd"
    [advice] = ask("recommend", log, shutil.copy(log, tmp_path), log, "--min-runs", 2)
    assert (advice["runs"], advice["action"]) == (1, "keep")


def test_the_printed_settings_paste_into_a_shell(cli, ask, recorded):
    arguments = ("recommend", recorded / "executors/funnel/6.zstd", "--min-runs", 1)
    text = cli(*arguments).stdout
    words = shlex.split(text[text.index("--conf") :].replace("\\\n", ""))
    assert dict(word.split("=", 1) for word in words[1::2]) == ask(*arguments)[0]["conf"]


@pytest.mark.parametrize(
    ("log", "action", "key", "value"),
    [
        ("heap/broadcast/512m.zstd", "grow", "spark.executor.memory", "1g"),
        ("heap/collect/1024m.zstd", "grow", "spark.executor.memory", "2g"),
        ("failures/heap-oom-exit-137.zstd", "grow", "spark.executor.memory", "1g"),
        ("failures/driver-oom.zstd", "grow", "spark.driver.memory", "1g"),
        ("failures/python-exception.zstd", "keep", "spark.executor.memory", "1g"),
        ("failures/executor-sigterm.zstd", "keep", "spark.executor.instances", "3"),
        ("failures/driver-killed.zstd.inprogress", "keep", "spark.executor.instances", "2"),
    ],
)
def test_real_failures(ask, recorded, log, action, key, value):
    [advice] = ask("recommend", recorded / log, "--min-runs", 1)
    assert (advice["action"], advice["conf"][key]) == (action, value)


def test_pasting_the_advice_converges_as_the_stack_does(ask, tmp_path):
    job, conf = Job(), {}
    for expected in Job().runs(9, context={"for_person": True})[1:]:
        log_of(job, OVERSIZED | conf, tmp_path)
        [advice] = ask("recommend", tmp_path)
        conf = advice["conf"]
        assert advice["size"] == msgspec.to_builtins(expected.size)
    assert advice["action"] == "keep" and conf["spark.executor.memory"] == "6400m"


def test_a_sized_log_alone_still_knows_the_request(ask, tmp_path):
    job = Job(net=True)
    job.runs(4)
    log = log_of(job, OVERSIZED | job.decide().conf, tmp_path, outcome="failed", failure="sigkill")
    assert ask("recommend", log)[0]["conf"]["spark.executor.memory"] == "16g"


def test_of_hand_set_sizes_the_newest_is_the_request_and_old_failures_limit_shrinks(ask, tmp_path):
    job = Job(need_mib=4500, visible=0.1)
    for heap in ("30g", "4g", "10g"):
        log_of(job, asking(executor_memory=heap), tmp_path)
    assert ask("recommend", tmp_path, "--min-runs", 2)[0]["conf"]["spark.executor.memory"] == "10g"
    assert ask("recommend", tmp_path, "--min-runs", 1)[0]["conf"]["spark.executor.memory"] == "8g"


def test_a_log_without_metrics_is_told_how_to_get_them(ask, tmp_path):
    [advice] = ask("recommend", log_of(Job(), OVERSIZED, tmp_path, peak_heap_bytes=None), "--min-runs", 1)
    assert advice["conf"]["spark.executor.memory"] == "16g"
    assert advice["conf"]["spark.eventLog.logStageExecutorMetrics"] == "true"


def test_a_far_larger_input_gets_the_request(ask, recorded):
    [advice] = ask("recommend", recorded / "heap/join/8192m.zstd", "--min-runs", 1, "--input-bytes", "10GB")
    assert (advice["action"], advice["conf"]["spark.executor.memory"]) == ("keep", "8g")


def test_advice_to_keep_a_size_prints_no_settings(cli, recorded):
    assert "--conf" not in cli("recommend", recorded / "heap/join/8192m.zstd").stdout


def test_predict_follows_a_real_sweep(ask, recorded):
    sweep = recorded / "executors/funnel"
    for logs, executors in (((6, 3), 2), ((6, 3, 2), 1), ((2,), 1)):
        took = ask("profile", sweep / f"{executors}.zstd")["duration_s"]
        time = ask("predict", *(sweep / f"{count}.zstd" for count in logs), "--executors", executors)
        assert time["duration_s"] == pytest.approx(took, rel=0.15)
        assert time["low_s"] < took < time["high_s"] < 2.1 * time["low_s"]


def test_predict_stays_sane_far_from_what_ran(ask, recorded):
    assert ask("predict", recorded / "executors/funnel", "--executors", 1000)["duration_s"] < 120
    empty = ask("predict", recorded / "heap/join/8192m.zstd", "--executors", 2, "--input-bytes", 0)
    assert 1 < empty["low_s"] < empty["high_s"] < 62


def test_predict_allows_for_a_cache_that_stops_fitting(ask, tmp_path):
    log = log_of(Job(), OVERSIZED, tmp_path, peak_cached_bytes=100 * 2**30)
    fits, evicts = (ask("predict", log, "--executors", count) for count in (16, 8))
    assert fits["high_s"] < 1.5 * fits["duration_s"] and evicts["duration_s"] > 1.5 * fits["duration_s"]


def test_backtest_uses_only_the_past(cli, ask, tmp_path):
    job = Job()
    for _ in range(6):
        log_of(job, OVERSIZED, tmp_path)
    [before] = ask("backtest", tmp_path)
    log_of(job, OVERSIZED, tmp_path, volume=8)
    [after] = ask("backtest", tmp_path)
    assert after["steps"][:6] == before["steps"]
    assert before["median_error"] < 0.01 and 0 < before["estimated_saving"] < before["cost"] / 2
    assert after["steps"][6]["at_risk"] and after["steps"][6]["estimated_saving"] < 0
    assert "estimates" in cli("backtest", tmp_path).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("recommend", "heap/join", "--min-runs", 0), "--min-runs"),
        (("recommend", "heap/join", "--deadline", 45), "45m"),
        (("recommend", "heap/join", "--input-bytes", "lots"), "10GB"),
        (("backtest", "heap/join", "--max-slowdown", 20), "20%"),
        (("predict", "heap", "--executors", 2), "5 jobs"),
        (("predict", "failures/python-exception.zstd", "--executors", 2), "failed"),
        (("predict", "executors/funnel", "--executors", 2, "--input-bytes", 5), "no bytes read"),
    ],
)
def test_bad_usage_names_its_cause(cli, recorded, arguments, message):
    result = cli(arguments[0], recorded / arguments[1], *arguments[2:])
    assert result.exit_code == 2 and message in result.stderr


def test_every_public_log_gets_advice_that_its_evidence_supports(public_data):
    policy = Policy(min_runs=1)
    for profile in load_profiles([public_data / "eventlogs"]):
        [[run]] = histories([profile], policy).values()
        context = next_context([run])
        decision = decide(run.request, [run], policy, context, context.logical_date)
        assert {"spark.executor.memory", "spark.executor.cores"} <= set(decision.conf)
        if not profile.whole or profile.outcome != "succeeded" or run.usage.local:
            assert within(size_of(run.request), decision.size)
        assert decision.size.heap_mib >= min(
            run.size.heap_mib, 1.5 * (profile.peak_heap_bytes or 2**60) / 2**20
        )


def test_memory_moves_to_overhead_only_where_the_pod_then_shrinks(ask, recorded):
    [advice] = ask("recommend", recorded / "heap/join", "--min-runs", 1)
    pods = [size["heap_mib"] + size["overhead_mib"] for size in (advice["last_size"], advice["size"])]
    assert advice["size"] == advice["last_size"] or pods[1] < pods[0]


def test_a_job_that_grows_before_its_first_success_is_not_said_to_run_as_written(ask, recorded):
    [advice] = ask("recommend", recorded / "heap/collect/512m.zstd", "--min-runs", 1)
    assert advice["action"] == "grow" and "as written" not in " ".join(advice["reasons"])
