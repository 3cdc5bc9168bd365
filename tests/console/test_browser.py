"""The fleet and job pages, in Chromium."""

import csv
import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from rightsizer.aws.clients import client
from rightsizer.aws.s3.objects import put_object
from rightsizer.aws.store.controls import set_controls
from rightsizer.config.loading import parse_config
from rightsizer.execution.backfill import load_logs
from rightsizer.sizing.policy import Policy
from rightsizer.spark.dimensions import DIMENSIONS
from rightsizer_tools.cli.source_options import open_source
from rightsizer_tools.console.log_source import LogSource
from rightsizer_tools.logs import load_profiles
from rightsizer_tools.target import DEFAULT_CONFIG, Target
from tests.console.browsing import button, drawn, press
from tests.console.rig import HOSTILE, Crowd, daily_logs
from tests.flow.rig import config
from tests.stack.rig import MIDNIGHT

ON_STACK = ("--stack", "rightsizer")


def configure(stack, source, **policy):
    """With teams, and this policy for `orders`."""
    settings = json.loads(config().as_json())
    settings["jobs"]["orders"] |= {"team": "sales", "policy": policy}
    settings["jobs"]["risk.*"] = {"team": "risk", "policy": {"rerunnable": True}}
    stack.reconfigure(parse_config(settings))
    source.disconnect()  # as it does by itself each minute


@pytest.fixture(scope="module")
def deployed(deployed, stack):
    """With logs in S3, a job that was backfilled from them, and two teams."""
    client("s3").create_bucket(Bucket="own-logs")
    for folder, logs in {
        "risk": daily_logs("heap/join/8192m", "risk.daily", 9),
        "long": daily_logs("executors/funnel-dynamic", "funnel", 32),
        "few": daily_logs("heap/join/8192m", "new", 3),
        "bare": daily_logs("heap/join/8192m", "unmeasured", 3, peak_heap_bytes=None),
    }.items():
        for name, body in logs.items():
            put_object(f"s3://own-logs/{folder}/{name}", body)
    configure(stack, deployed)
    list(load_logs(load_profiles(["s3://own-logs/risk/"]), None, MIDNIGHT))
    return deployed


def over_logs(uri):
    with open_source((uri,), Target(DEFAULT_CONFIG, None, local=False, demo=False)) as source:
        return source


def cells(within, row):
    return [
        " ".join(text.split())
        for text in within.locator("tr", has_text=row).first.locator("td").all_inner_texts()
    ]


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    return list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))


def test_a_thousand_jobs_can_be_searched_filtered_and_sorted(page, serve):
    page.goto(serve(Crowd(1000)))
    names = page.locator("#jobs tbody tr:not([hidden]) a")
    expect(page.locator(".tile").first).to_contain_text("$500,500")
    assert (names.count(), names.first.inner_text()) == (1000, "job-1000")
    page.locator("th button", has_text="Cost").press("Enter")
    assert names.all_text_contents()[:11] == [f"job-{n}" for n in range(1, 12)]
    page.locator("#search").fill("JOB-99")
    expect(page.locator("#matches")).to_have_text("11 of 1000")
    page.locator("#troubled").check()
    expect(page.locator("#no-match")).to_be_visible()
    page.locator("#search").fill("")
    assert names.all_text_contents() == [f"job-{n}" for n in range(100, 1001, 100)]


def test_a_job_shows_its_sizes_reasons_and_any_runs_skyline(page, serve, deployed):
    page.goto(serve(deployed))
    page.locator("#jobs").get_by_role("link", name="orders").click()
    runs = [stored.run for stored in deployed.runs("orders", 9)]
    heap = page.get_by_role("img", name="Executor heap")
    assert drawn(heap)["Ran on"]["y"] == pytest.approx([run.size.heap_mib / 1024 for run in runs], rel=1e-4)
    expect(page.locator(".js-plotly-plot")).to_have_count(7)
    heap.hover()
    expect(heap.locator(".hovertext").first).to_be_visible()
    expect(page.locator(".runs tbody tr").first).to_contain_text(runs[-1].decision.reasons[0])
    press(page, page.get_by_title("Show its skyline").last)
    expect(page.locator("#skyline h2")).to_contain_text(runs[0].id)
    assert max(drawn(page.locator("#skyline .chart"))["Held"]["y"]) == runs[0].usage.executors


def test_a_jobs_text_stays_text_in_the_console_and_in_the_report(page, serve, deployed, cli, tmp_path):
    report = tmp_path / "report.html"
    assert cli("report", "--stack", deployed.config.name, "-o", report).exit_code == 0
    for address in (serve(deployed), report.as_uri()):
        page.goto(address)
        expect(page.locator("#attention")).to_contain_text("the driver ran out of memory")
        page.locator("#attention a").first.click()
        expect(page.locator("h1:visible")).to_have_text(HOSTILE)
        expect(page.locator(".runs:visible .text").last).to_contain_text(HOSTILE)
        assert drawn(page.locator(".chart:visible").first)
        assert page.locator("img").count() == 0
        page.get_by_role("link", name="Fleet", exact=True).click()
        expect(page.locator("h1:visible")).to_have_text("Fleet")


def test_search_team_and_order_outlive_back_and_search_reads_the_outcome(page, serve, deployed):
    page.goto(serve(deployed))
    names = page.locator("#jobs tbody tr:not([hidden]) a")
    page.locator("#search").fill("succeeded")
    for _ in range(2):
        button(page, re.compile("^Job")).click()
    press(page, names.first)
    page.go_back()
    expect(names).to_have_text(["risk.daily", "orders"])
    page.get_by_label("Team").select_option("sales")
    page.goto(page.url)
    expect(names).to_have_text(["orders"])
    expect(page.locator("#search")).to_have_value("succeeded")


def test_the_next_size_is_the_one_that_the_next_run_gets(page, serve, deployed, stack):
    address = serve(deployed)

    def next_heap():
        page.goto(address)
        listed = cells(page.locator("#jobs"), "orders")[5]
        page.goto(f"{address}/job?name=orders")
        heap = cells(page.locator(".next"), "Heap")[2]
        assert f" {heap}+" in listed
        return heap

    for override in ({"paused": True}, {"paused": False, "mode": "off"}, {"mode": "shadow"}):
        set_controls("job", "orders", **override)
        assert next_heap() == "8g"
        assert page.locator(".next th", has_text="Advised").count() == (override.get("mode") == "shadow")
    set_controls("job", "orders", mode=None)
    configure(stack, deployed, pins={"heap": "7g"})
    assert next_heap() == "7g"
    configure(stack, deployed)
    promised = next_heap()
    stack.run({"job": "orders"})
    assert promised == DIMENSIONS["heap_mib"].show(deployed.runs("orders")[-1].run.size.heap_mib) != "8g"


def test_a_jobs_page_gives_the_verdict_of_explain_on_any_run(page, serve, deployed, cli):
    address, first = serve(deployed), deployed.runs("orders")[0].run.id
    for job, verdict, run in ((HOSTILE, "job", HOSTILE), ("orders", "healthy", first)):
        explained = json.loads(cli("explain", job, "--run", run, *ON_STACK, "--json").stdout)
        page.goto(f"{address}/job?{urlencode({'name': job})}")
        press(page, page.get_by_title("Show its verdict").last)
        expect(page.locator("#verdict h2")).to_contain_text(run)
        assert page.locator("#verdict .badge").inner_text() == explained["verdict"] == verdict
        expect(page.locator("#verdict li")).to_have_text(explained["reasons"])


def test_over_logs_in_s3_a_job_has_the_settings_and_warnings_of_recommend(page, serve, deployed, cli):
    (advice,) = json.loads(cli("recommend", "s3://own-logs/bare/", "--json").stdout)
    page.goto(serve(over_logs("s3://own-logs/bare/")))
    press(page, page.locator("#jobs a"))
    expect(page.locator(".next li")).to_have_text(advice["reasons"])
    expect(page.locator(".next li").last).to_contain_text("has no memory peaks")
    settings = page.locator(".next pre").text_content().splitlines()
    assert settings == [f"{key}={value}" for key, value in advice["conf"].items()]
    assert "spark.eventLog.logStageExecutorMetrics=true" in settings


def test_advice_that_no_run_has_had_yet_counts_as_a_gain(page, serve, deployed):
    page.goto(serve(over_logs("s3://own-logs/few/")))
    expect(page.locator(".tile").nth(2)).to_contain_text("$0so far; advice is waiting for 1 job")
    expect(page.locator("#gains li")).to_have_text(re.compile(r"new\s+\$0\.0*[1-9]"))


def test_backfilled_runs_have_reasons_and_savings_worded_as_the_commands_do(page, serve, deployed, cli):
    page.goto(f"{serve(deployed)}/job?name=risk.daily")
    *_, said, _, took, cost, _, would_save = cells(page.locator(".runs tbody"), "risk.daily-1")
    assert "In shadow mode the request runs as written" in said
    assert re.fullmatch(r"\$0\.0*[1-9]\d", would_save)
    assert re.search(rf"{took} +{re.escape(cost)}", cli("history", "risk.daily", *ON_STACK).stdout)
    chart = page.get_by_role("img", name="Cost per run")
    assert drawn(chart)["Cost"]["text"][-1] == cost


def test_the_csv_has_every_run_and_nobody_sees_machine_figures(page, serve, deployed, cli, tmp_path):
    cheap = Policy(prices={"vcpu_hour": 0.002, "gib_hour": 0})
    logs = load_profiles(["s3://own-logs/long/"])
    for log in logs:
        log.properties.pop("spark.dynamicAllocation.maxExecutors", None)
    page.goto(f"{serve(LogSource(logs, cheap))}/job?name=funnel")
    chart = page.get_by_role("img", name="Cost per run")
    drawn(chart)
    assert all(re.fullmatch(r"\$0(\.000\d+)?", tick) for tick in chart.locator(".ytick").all_text_contents())
    assert cells(page.locator(".next"), "Executors")[0] == "any"
    page.locator(".next details").evaluate("settings => settings.remove()")  # which are for Spark to read
    assert "2147483647" not in page.content()
    assert [run["executors"] for run in downloaded(page)] == [""] * 32
    written = json.loads(cli("report", "s3://own-logs/long/", "-o", tmp_path / "r.html", "--json").stdout)
    assert len((tmp_path / written["runs_csv"]).read_text().splitlines()) == 1 + 32


def test_the_statement_is_the_commands_in_the_console_and_in_the_report(page, serve, deployed, cli, tmp_path):
    command = ("statement", "--month", "2027-02", *ON_STACK)
    page.goto(serve(deployed))
    press(page, page.get_by_role("link", name="Statement"))
    assert cells(page.locator(".by-team"), "sales")[1] == str(len(deployed.runs("orders")))
    press(page, page.get_by_role("link", name="2027-02"))
    assert downloaded(page) == list(csv.DictReader(cli(*command, "--csv").stdout[1:].splitlines()))
    cli("report", *ON_STACK, "--month", "2027-02", "-o", report := tmp_path / "report.html")
    printed = " ".join(cli(*command).stdout.split())
    for address in (page.url, f"{report.as_uri()}#statement"):
        page.goto(address)
        assert " ".join(cells(page.locator(".by-team"), "risk")) in printed
        assert f"bill is about {page.locator('.figure:visible').nth(2).inner_text()} " in printed
    page.goto(f"{serve(deployed)}/statement?month=2027-13")
    expect(page.locator("#failure")).to_contain_text("is not a month")


@pytest.mark.parametrize("path", ["/", "/job?name=orders", "/statement", "/flows"])
def test_nothing_is_cut_off_on_paper_or_on_a_phone(page, serve, deployed, path):
    def sticking_out():
        return page.evaluate("""() => {
            const right = (part) => part?.getBoundingClientRect().right ?? innerWidth;
            return [...document.querySelectorAll("td, th, .main-svg, .card, .button")]
                .filter((part) => right(part) > Math.min(innerWidth, right(part.closest(".card"))) + 1)
                .map((part) => part.outerHTML.slice(0, 60));
        }""")

    page.set_viewport_size({"width": 700, "height": 900})  # A4, less its margins
    page.emulate_media(media="print")
    page.goto(serve(deployed) + path)
    assert sticking_out() == []
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
    assert sticking_out() == []


def test_empty_pages_say_what_to_do(page, serve, deployed):
    for source, path, text in (
        (Crowd(0), "/", "No job has run yet"),
        (Crowd(0), "/flows", "Event logs hold no flows"),
        (deployed, "/flows?name=others", "The flow is off"),
    ):
        page.goto(serve(source) + path)
        expect(page.locator(".empty").first).to_contain_text(text)


def test_a_reports_packed_pages_open_by_link_and_by_address(page, cli, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    for number in range(7):
        for name, body in daily_logs("heap/join/8192m", f"job-{'abcdefg'[number]}", 8 - number).items():
            (logs / name).write_bytes(body)
    cli("report", logs, "-o", report := tmp_path / "report.html")
    assert "<h1>job-g</h1>" not in report.read_text()
    page.goto(report.as_uri())
    expect(page.locator("#projection")).to_be_visible()
    page.locator("#jobs a", has_text="job-g").click()
    for _ in range(2):
        expect(page.locator("h1:visible")).to_have_text("job-g")
        assert drawn(page.locator(".chart:visible").first)
        page.reload()
