import json
from pathlib import Path

import pytest

from rightsizer.config.loading import load_config
from rightsizer.config.model import Config

EXAMPLE = (Path(__file__).parents[2] / "rightsizer.yaml").read_text().replace("# schedule", "schedule")


@pytest.fixture
def edited(tmp_path):
    def edit(old="", new=""):
        assert old in EXAMPLE
        path = tmp_path / "rightsizer.yaml"
        path.write_text(EXAMPLE.replace(old, new, 1))
        return path

    return edit


def test_the_example_is_valid(cli, edited):
    assert json.loads(cli("validate", edited(), "--json").stdout)["scheduled"] == ["pi"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rerunnable", "rerunable", "jobs.pi.policy.rerunable: unknown key; did you mean rerunnable?"),
        ("max_slowdown: 10%", "max_slowdown: 10", "defaults.max_slowdown: write a percentage with its sign"),
        ("max_slowdown: 10%", "deadline: 30", "defaults.deadline: write a duration with its unit"),
        ("cron(30 2 * * ? *)", "30 2 * * *", "jobs.pi.schedule: write cron(minute hour"),
        ("cron(30 2 * * ? *)", "cron(30 2 * * * *)", "must be ?"),
        ("cron(30 2 * * ? *)", "cron(30 2 ? * 0 *)", "day-of-week field is 0, but takes values from 1 to 7"),
        ("Europe/London", "London", "jobs.pi.timezone: write an IANA time zone"),
        ("virtualClusterId: *cluster", "virtualClusterId: other", "add this cluster to virtual_clusters"),
        (
            "releaseLabel",
            "ReleaseLabel",
            "jobs.pi.request.ReleaseLabel: unknown key; did you mean releaseLabel?",
        ),
        ("memory 4g", "memory 1.5g", "jobs.pi.request.jobDriver.sparkSubmitJobDriver.sparkSubmitParameters"),
        ("memory 4g", "memory 4g --conf 'a=b", "never closed"),
        ("{{ date }}", "{{ ds }}", "jobs.pi.request: {{ ds }} is not a placeholder"),
        ('"{{ date }}"', "{{ date }}", "Put quotes around"),
        ("    timezone:", "    schedule: rate(1 day)\n    timezone:", "schedule is given twice"),
        ("    timezone:", "\ttimezone:", "line 15"),
        ("\n      rerunnable: true", " {mode:off}", "line 16: a key in { } has no value"),
        ("max_slowdown: 10%", "bounds: {max: {executors: 1,000}}", "write numbers without commas"),
        ("policy:\n      rerunnable", "rerunnable", "jobs.pi.rerunnable: indent it under `policy:`"),
        ("version: 1", "mode: shadow", "mode: indent it under `defaults:`"),
        ("    timezone:", "\ttimezone:", "Indent with spaces"),
        ("version: 1", "version:\u00a01", "a plain space follows each colon"),
        ('["8"]', '["\\ud83d"]', "half a character"),
        ("max_slowdown: 10%", "deadline: 9999999999d", "at most 36500d"),
        ("version: 1", "version: 2", "Upgrade Rightsizer"),
    ],
)
def test_a_mistake_is_reported_once_with_its_key_and_fix(cli, edited, old, new, message):
    result = cli("validate", edited(old, new), "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.count(message) == 1
    assert len(result.stderr.splitlines()) <= 2


def test_yaml_guesses_nothing(edited):
    config = load_config(edited('["8"]', "[007, no, 2026-12-30, 1:30]"))
    arguments = config.jobs["pi"].request["jobDriver"]["sparkSubmitJobDriver"]["entryPointArguments"]
    assert arguments == ["007", "no", "2026-12-30", "1:30"]
    assert load_config(edited("rerunnable: true", "mode: off")).jobs["pi"].policy.mode == "off"


def test_a_job_inherits_defaults_also_in_what_the_lambdas_read(edited):
    defaults = "deadline: 1h30m\n  bounds: {max: {heap: 6g, executors: 9}}"
    path = edited("max_slowdown: 10%", defaults)
    path.write_text(
        path.read_text().replace("rerunnable: true", "mode: apply\n      bounds: {max: {heap: 12g}}")
    )
    config = load_config(path)
    assert Config.model_validate_json(config.as_json()).model_dump() == config.model_dump()
    policy = config.policy_for("pi")
    assert (policy.mode, policy.deadline, policy.bounds.max.heap, policy.bounds.max.executors) == (
        "apply",
        5400,
        12288,
        9,
    )


def test_a_request_may_be_the_cli_s_json_file(edited, tmp_path):
    request = load_config(edited()).jobs["pi"].request
    (tmp_path / "pi.json").write_text(json.dumps(request, indent="\t"))
    path = edited(EXAMPLE[EXAMPLE.index("    request:") :], "    request: pi.json\n")
    assert load_config(path).jobs["pi"].request == request


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 30)),
            "expands to more than",
        ),
        ("a: " + "[" * 5000, "nested more than"),
        ("", "should hold `key: value` lines"),
        ("- x", "should hold `key: value` lines"),
    ],
    ids=["expanding", "deep", "empty", "list"],
)
def test_a_file_past_the_limits_is_refused(cli, tmp_path, text, message):
    (tmp_path / "bad.yaml").write_text(text)
    result = cli("validate", tmp_path / "bad.yaml")
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("--driver-memory 400m", "driver memory under 450m"),
        ("--conf spark.task.cpus=64", "spark.task.cpus"),
        ("--conf spark.executor.extraJavaOptions=-Xmx4g", "-Xmx"),
        ("--conf spark.executor.extraJavaOptions=-Xms5g", "-Xms"),
        ("--conf spark.memory.offHeap.enabled=true", "offHeap.size"),
        ("--conf spark.kubernetes.executor.limit.cores=500m", "limit.cores"),
        (
            " ".join(
                f"--conf spark.dynamicAllocation.{each}"
                for each in ("enabled=true", "minExecutors=9", "maxExecutors=4")
            ),
            "minExecutors",
        ),
    ],
)
def test_a_size_that_spark_would_refuse_is_refused(cli, edited, settings, words):
    result = cli("validate", edited("memory 4g", f"memory 4g {settings}"))
    assert result.exit_code == 2 and words in result.stderr


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("spark.executors.memory", "spark.executor.memory"),
        ("spark.executor.instance", "spark.executor.instances"),
        ("spark.executor.memoryoverhead", "spark.executor.memoryOverhead"),
        ("spark.dirver.memory", "spark.driver.memory"),
        ("spark.dynamicAllocation.max_Executors", "spark.dynamicAllocation.maxExecutors"),
        ("spark.executor.memoryOverheadFactor", None),
        ("spark.executorEnv.memory", None),
    ],
)
def test_a_key_one_slip_from_a_sizing_key_is_pointed_out(cli, edited, key, meant):
    path = edited("memory 4g", f"memory 4g --conf {key}=1 --conf spark.day={{{{ date }}}}")
    found = json.loads(cli("validate", path, "--json").stdout)["misspelt"]
    assert found == ([{"job": "pi", "key": key, "meant": meant}] if meant else [])
    assert (f"Did you mean {meant}?" in cli("validate", path).stdout) == bool(meant)
