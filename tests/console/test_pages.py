"""What the fleet and job pages say about trouble, findings and overrides."""

import html
import re
import shutil
from dataclasses import replace as changed

import pytest
from msgspec.structs import replace

from rightsizer.sizing.policy import Policy
from rightsizer_tools.cli.source_options import open_source
from rightsizer_tools.console.app import create_app
from rightsizer_tools.console.job_charts import history_charts
from rightsizer_tools.console.log_source import LogSource
from rightsizer_tools.console.pages import job_page
from rightsizer_tools.logs import load_profiles
from rightsizer_tools.run_text import result_of
from rightsizer_tools.target import DEFAULT_CONFIG, DEMO_DATA, LOCAL_DATA, Target
from rightsizer_tools.wording import dollars
from tests.console.browsing import button, drawn
from tests.scripted.spark import Night, world
from tests.stack.rig import MIDNIGHT, RECORDED

SMALL = "--num-executors 8 --executor-cores 4 --executor-memory 4g --driver-memory 2g"


def get(source, path):
    return create_app(source).test_client().get(path)


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def notices(source):
    page = get(source, "/job?name=orders").text
    return " ".join(map(text_of, re.findall(r'<p class="notice.*?</p>', page)))


def on_stack():
    return open_source((), Target(DEFAULT_CONFIG, "rightsizer", local=False, demo=False))


def funnels(*names, **changes):
    """One run for each name, each with the same findings, and each cheaper than the one before."""
    (log,) = load_profiles([RECORDED / "executors/funnel/6.zstd"])

    def run(number, name):
        properties = log.properties | {"spark.executor.memory": f"{40 - 4 * number}g"}
        started_at = MIDNIGHT.replace(hour=number)
        return replace(log, app_name=name, app_id=f"a{number}", started_at=started_at, properties=properties)

    return LogSource([replace(run(*each), **changes) for each in enumerate(names)], Policy(min_runs=1))


def test_a_job_with_a_default_name_keeps_every_runs_findings():
    source = funnels(*["Spark shell"] * 3)
    (job,) = source.jobs()
    rows = job_page(source, job, source.runs(job.name))["findings"].rows
    assert len({each.key for each in job.findings}) < len(job.findings)
    assert sorted(row.recurring.cost for row in rows) == sorted(each.cost for each in job.findings)
    assert "Spark properties" not in get(source, "/job?name=Spark shell").text


def test_the_fleet_lists_every_finding_with_its_fix():
    source = funnels(*"abcdefg")
    found = [each for job in source.jobs() for each in job.findings]
    section = re.search(r'<section class="card findings">.*?</section>', get(source, "/").text, re.DOTALL)[0]
    assert section.count("<tr><td") == len(found) > 5
    for fix in {each.fix for each in found}:
        assert text_of(section).count(fix) == sum(each.fix == fix for each in found)


def test_a_run_is_found_beyond_those_listed_and_an_unknown_one_is_not_found():
    source = funnels("job", "job")
    first, last = source.runs("job")
    assert job_page(source, source.job("job"), [last], first.run.id)["shown"] == first
    response = get(source, "/job?name=job&run=<b>")
    assert (response.status_code, "no recorded run &lt;b&gt;" in response.text) == (404, True)


def test_a_run_with_no_log_is_not_given_another_runs_skyline():
    source = funnels("job", "job")
    first, last = source.runs("job")
    page = job_page(source, source.job("job"), [replace(first, has_profile=False), last], first.run.id)
    assert (page["shown"], page["skyline"]) == (None, None)


@pytest.mark.parametrize("field", ["driver_heap_mib", "driver_overhead_mib"])
def test_a_change_to_the_driver_alone_shows_in_the_fleets_sizes(field):
    source = funnels("job")
    (job,) = source.jobs()
    last = job.latest.run.size
    advice = replace(job.advice, action="grow", size=replace(last, **{field: 7168}))
    source.jobs = lambda: [changed(job, advice=advice)]
    cells = re.findall(r'data-label="(?:Last size|Next run)"[^>]*>(.*?)</td>', get(source, "/").text)
    assert [("driver" in cell, "7g" in cell) for cell in cells] == [(True, False), (True, True)]


def test_a_rescued_run_stands_out_with_its_cost_unless_no_pods_came():
    with world(repeatable_tasks=True) as made:
        made.nights(range(6))
        assert made.night(6, Night(heap_mib=20_000)).rescued
        with on_stack() as source:
            job, page = source.job("orders"), get(source, "/job?name=orders").text
            assert dollars(job.latest.run.cost) in notices(source)
            assert page.count('class="badge warn">rescued<') == 1
            assert page.count('class="badge succeeded"') == 6
    in_vain = replace(job.latest, run=replace(job.latest.run, rescue_given_up=True))
    assert "rescue" in result_of(job.latest) and "rescue" in job.concerns[0]
    assert "rescue" not in " ".join([result_of(in_vain), *changed(job, latest=in_vain).concerns])


def test_a_pin_below_what_the_runs_need_is_warned_of():
    def warned(*pin):
        with on_stack() as source:
            answers = {
                made.json("pin", "orders", "--clear", *pin)["may_fail"],
                "may fail" in made.text("pin", "orders", *pin),
                "may fail" in notices(source),
                "may fail" in get(source, "/").text,
            }
        (answer,) = answers
        return answer

    with world() as made:
        peak_mib = made.night(0).profile.peak_heap_bytes // 2**20
        assert warned("--heap", "1g") and warned("--driver-heap", "512m")
        assert not warned("--heap", "20g", "--driver-heap", "4g")
        made.text("pin", "orders", "--clear")
        made.nights((1, 2))
        assert warned("--heap", f"{peak_mib + 1}m"), "which leaves no margin"
        assert not warned("--heap", "20g")


@pytest.mark.parametrize(("heap_mib", "risky"), [(5000, True), (1000, False)])
def test_a_pause_that_takes_away_needed_memory_is_warned_of(heap_mib, risky):
    with world(rerunnable=True) as made:
        made.nights(range(2), Night(SMALL, heap_mib=heap_mib))
        with on_stack() as source:
            assert "may fail" not in notices(source)
            assert ("may fail" in made.text("pause", "orders")) == risky
            assert ("may fail" in notices(source)) == risky


@pytest.mark.parametrize(("path", "flag"), [(DEMO_DATA, "--demo"), (LOCAL_DATA, "--local")])
def test_commands_in_a_page_act_on_the_stack_that_it_shows(saved, tmp_path, monkeypatch, path, flag):
    monkeypatch.chdir(tmp_path)
    path.parent.mkdir()
    shutil.copy(saved, path)
    with open_source((), Target(DEFAULT_CONFIG, None, flag == "--local", flag == "--demo")) as source:
        job = source.job("orders")
        assert source.explanation(job.latest).undo == f"rightsizer pause orders {flag}"
        assert job.run_command == f"rightsizer run orders {flag}"


def test_the_cpu_chart_shows_the_request_falling_to_what_the_tasks_use():
    with world() as made:
        made.nights(range(7), Night(cpu=0.6))
        with on_stack() as source:
            charts = history_charts([each.run for each in source.runs("orders")])
    (chart,) = [each for each in charts if "CPU" in each.title]
    traces = {trace["name"]: trace["y"] for trace in chart.figure["data"]}
    assert traces["Requested"] == [4] * 7
    assert traces["Ran on"] == [played.size.cpu_millicores / 1000 for played in made.runs]
    assert traces["Ran on"][-1] < 4
    assert traces["Wanted in the busiest stage"][-1] == pytest.approx(2.4, abs=0.1)


def test_one_runs_chart_has_ticks_in_minutes_and_its_settings_can_be_copied(page, serve):
    source = funnels("job")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{serve(source)}/job?name=job")
    drawn(chart := page.get_by_role("img", name="Executor heap"))
    ticks = chart.locator(".xtick").all_text_contents()
    assert ticks and not any(re.search(r"\d:\d\d:\d\d", tick) for tick in ticks)
    page.locator(".next summary").click()
    button(page.locator(".next"), "Copy").click()
    button(page.locator(".next"), "Copied").wait_for()
    settings = [f"{key}={value}" for key, value in source.job("job").advice.conf.items()]
    assert settings and page.evaluate("navigator.clipboard.readText()").splitlines() == settings
