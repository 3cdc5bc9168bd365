import json
from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

from rightsizer_tools.logs import load_profiles
from rightsizer_tools.wording import dollars
from tests.sizing.pretend import Job, asking
from tests.stack.rig import MIDNIGHT, RECORDED

JOIN, FUNNEL = "heap/join/8192m", "executors/funnel/6"


@pytest.fixture
def bring(tmp_path):
    """bring(name, hours) writes a log for each of those hours, and gives the folder."""

    def bring(name, hours, recording=JOIN):
        (log,) = load_profiles([RECORDED / f"{recording}.zstd"])
        for hour in hours:
            started_at = MIDNIGHT + timedelta(hours=hour)
            run = replace(log, app_name=name, app_id=f"spark-{name}-{hour}", started_at=started_at)
            (tmp_path / f"{name}-{hour}.json").write_bytes(msgspec.json.encode(run))
        return tmp_path

    return bring


def days(count):
    return range(0, 24 * count, 24)


def words(result):
    assert result.exit_code == 0, result.output
    return " ".join(result.stdout.split())


@pytest.mark.parametrize(
    ("hours", "a_month"),
    [
        ([0], None),
        ([0, 0.2, 0.5, 3], None),
        (days(2), 30),
        ([0, 25, 47, 72], 30),
        (range(25), 720),
        ([0, 168, 336], 30 / 7),
        ([day + hour for day in days(2) for hour in (0, 1, 2)], 90),
        ([-24 * 400, *days(3)], 30),
    ],
)
def test_the_monthly_cost_follows_the_rate_of_runs(cli, bring, hours, a_month):
    logs = bring("orders", hours)
    [advice] = json.loads(cli("recommend", logs, "--json").stdout)
    [past] = json.loads(cli("backtest", logs, "--json").stdout)
    assert advice["monthly_cost"] == (a_month and pytest.approx(a_month * past["steps"][0]["cost"]))
    assert (advice["monthly_saving"] is None) == (a_month is None)


def test_jobs_are_ranked_by_money_and_the_end_adds_them_up(cli, bring):
    bring("a-daily", days(4), FUNNEL)
    bring("b-once", [0])
    logs = bring("c-often", range(0, 48, 2))
    often, daily, _ = advice = json.loads(cli("recommend", logs, "--json").stdout)
    assert [each["job"] for each in advice] == ["c-often", "a-daily", "b-once"]
    last_step = json.loads(cli("backtest", logs, "--json").stdout)[2]["steps"][-1]
    assert often["monthly_saving"] == pytest.approx(360 * last_step["estimated_saving"], rel=0.02)
    assert often["monthly_saving_by_lever"]["executor_memory"] > 0
    assert daily["monthly_saving_by_lever"]["executors"] == pytest.approx(daily["monthly_saving"])

    end = words(cli("recommend", logs)).partition("A month, by job")[2]
    cost, saving = (dollars(often[key] + daily[key]) for key in ("monthly_cost", "monthly_saving"))
    conclusions = [
        f"cost of 2 jobs is about {cost} a month",
        f"would save about {saving} a month",
        "2 of 3 jobs",
    ]
    conclusions += ["No monthly figure for b-once", "Under five weeks of logs for c-often and 1 other job"]
    assert all(each in end for each in (*conclusions, "CPU requests only a deployment", "would cost about $"))
    cli("report", logs, "-o", report := logs / "report.html")
    opening = report.read_text().partition("<h1>Fleet</h1>")[0]
    assert all(each in opening for each in conclusions)


def test_a_job_that_gives_up_cores_saves_what_they_cost(cli, tmp_path):
    job = Job(properties=asking(executor_instances=1, executor_cores=32), scan_tasks=4, narrow_tasks=4)
    for day in range(4):
        job.date += job.step
        (tmp_path / f"{day}.json").write_bytes(msgspec.json.encode(job.profile(job.properties)))
    [advice] = json.loads(cli("recommend", tmp_path, "--json").stdout)
    last_step = json.loads(cli("backtest", tmp_path, "--json").stdout)[0]["steps"][-1]
    assert advice["size"]["cores"] == 16
    assert advice["monthly_saving"] == pytest.approx(30 * last_step["estimated_saving"])
    assert advice["monthly_saving_by_lever"]["executors"] > 0.4 * advice["monthly_cost"]


def test_runs_that_share_a_default_name_get_no_advice(cli, bring):
    [advice] = json.loads(cli("recommend", logs := bring("Spark shell", days(5)), "--json").stdout)
    assert (advice["action"], advice["conf"], advice["monthly_cost"]) == ("keep", {}, None)
    assert "spark.app.name" in advice["reasons"][0]
    assert json.loads(cli("backtest", logs, "--json").stdout)[0]["estimated_saving"] == 0


def test_backtest_has_a_total(cli, bring):
    bring("orders", days(5))
    logs = bring("funnel", days(4), FUNNEL)
    jobs = json.loads(cli("backtest", logs, "--json").stdout)
    cost, saving = (dollars(sum(job[key] for job in jobs)) for key in ("cost", "estimated_saving"))
    total = words(cli("backtest", logs)).partition("(all) ")[2]
    assert total.startswith("9 7 ") and f"{cost} {saving} (" in total


def test_a_job_that_stopped_is_pointed_out(cli, bring):
    bring("old", days(3))
    assert "count old as still running" in words(cli("recommend", bring("new", [24 * 60, 24 * 61])))


def test_skipped_files_are_one_line_unless_the_list_is_asked_for(cli, bring):
    logs = bring("orders", [0])
    for name in "abc":
        (logs / f"{name}.txt").write_text("notes")
    assert cli("recommend", logs).stderr.splitlines() == [
        "Skipped 3 files that can't be used. To list them, add --list-skipped."
    ]
    assert cli("recommend", logs, "--list-skipped").stderr.count("not a Spark event log") == 3
