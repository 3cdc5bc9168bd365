"""The flow monitor, in Chromium, on a stack that is found by its name."""

import pytest
from botocore.client import BaseClient
from playwright.sync_api import expect

from rightsizer.aws.capacity.records import entry_record, recent_entries
from rightsizer.aws.store.controls import controls_for_flow
from rightsizer.config.loading import parse_config
from rightsizer.config.yaml_text import parse_yaml
from rightsizer.flow.control import Reading
from rightsizer.flow.steering import TickEntry
from rightsizer_tools.local.calls import refuse
from tests.console.browsing import button, drawn, press
from tests.console.rig import HOSTILE
from tests.flow.rig import control
from tests.stack.rig import fail_calls


@pytest.fixture
def workers(page, serve, deployed):
    """That layer's form."""
    page.goto(f"{serve(deployed)}/flows")
    yield page.get_by_role("form", name="workers")
    control()


def test_a_controller_is_previewed_changed_and_reset(page, serve, deployed):
    page.goto(f"{serve(deployed)}/flows")
    expect(page.locator("#layers .scatterlayer .trace")).to_have_count(6)
    workers = page.get_by_role("form", name="workers")
    workers.get_by_label("Target").fill("40")
    workers.get_by_label("Period").fill("2")
    press(page, workers.get_by_label("Period"))
    in_force, previewed = map(
        float, page.locator("#replays tbody tr").first.locator("td").all_text_contents()
    )
    assert previewed > in_force
    assert "Preview" in drawn(page.locator("#layers"))
    assert controls_for_flow("clicks").tuning == {}
    workers.get_by_label("Gain").fill("0.5")
    press(page, button(workers, "Apply"))
    assert controls_for_flow("clicks").tuning == {"workers": {"target": 0.4, "gain": 0.5, "period": 120}}
    expect(button(workers, "Apply")).to_be_focused()
    press(page, button(workers, "Reset"))
    expect(button(workers, "Apply")).to_be_focused()
    expect(workers.get_by_label("Target")).to_have_value("")
    assert controls_for_flow("clicks").tuning == {}


def test_the_monitor_follows_new_ticks_and_says_when_it_cannot(page, serve, deployed):
    page.add_init_script(
        "{ const wait = setTimeout; setTimeout = (act, ms) => wait(act, Math.min(ms, 700)) }"
    )
    page.goto(f"{serve(deployed)}/flows")
    target = page.get_by_label("Target").first
    target.fill("55")
    (last,) = recent_entries("clicks", "table", 1)
    reading = last.readings[-1]._replace(at=last.readings[-1].at + 60, demand=777)
    entry = TickEntry(at=last.at + 60, layer="table", action="failed", reason=HOSTILE, readings=[reading])
    entry_record("clicks", entry).create(entry)
    expect(page.locator("#events tbody tr").first).to_contain_text(HOSTILE)
    page.wait_for_function("() => layers.data.some((trace) => trace.y.includes(777))")
    expect(target).to_have_value("55")
    page.route("**/flows", lambda route: route.abort())
    expect(page.locator("#offline")).to_be_visible()


def test_the_chart_keeps_its_height_when_the_window_narrows(page, workers):
    drawn(chart := page.locator("#layers"))
    height = chart.bounding_box()["height"]
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("() => layers.querySelector('.main-svg').getAttribute('width') < 360")
    assert chart.locator(".main-svg").first.bounding_box()["height"] == height > 600


def test_a_deployed_flow_opens_in_the_builder_and_replaces_its_entry(page, workers, deployed):
    press(page, page.get_by_role("link", name="Edit in the builder"))
    press(page, button(page, "Configuration"))
    merged = parse_yaml("jobs: {orders: {}}\nflows:\n" + page.locator("#yaml").text_content(), "the file")
    assert parse_config(merged).flows == {"clicks": deployed.config.flows["clicks"]}
    expect(page.locator("#unlisted")).to_have_count(0)


def test_the_cost_and_the_saving_show_and_every_resize_can_be_listed(page, serve, deployed):
    for minute in range(1, 61):
        at, shadow = 60.0 * minute, minute > 40
        readings = [Reading(at, 1, 10 if shadow else 4)]
        entry = TickEntry(
            at=at, layer="flink", action="grow", reason="", before=7, own=10, shadow=shadow, readings=readings
        )
        entry_record("others", entry).create(entry)
    page.goto(f"{serve(deployed)}/flows?name=others")
    # At $0.11 an hour each: 4 tasks for 40 minutes, then 10 for 20, where shadow mode would have had 7.
    assert page.locator("#bill .figure").all_text_contents() == ["$0.66", "$15.84", "$0.11", "$0.44", "$0.11"]
    expect(page.locator("#events h2")).to_contain_text("the newest 50 of 60")
    press(page, page.get_by_role("link", name="Show all"))
    expect(page.locator("#events tbody tr")).to_have_count(60)


def test_apply_is_refused_after_somebody_elses_change_which_it_shows_and_keeps(page, workers):
    workers.get_by_label("Target").fill("40")
    control(tuning={"workers": {"period": 300}})
    press(page, button(workers, "Preview"))
    button(workers, "Apply").press("Enter")
    expect(workers.get_by_role("alert")).to_contain_text("Somebody has changed these settings")
    assert page.locator("#differences tbody").inner_text().split() == ["Period,", "min", "1", "5", "5"]
    assert controls_for_flow("clicks").tuning == {"workers": {"period": 300}}
    press(page, button(workers, "Apply"))
    assert controls_for_flow("clicks").tuning == {"workers": {"target": 0.4, "period": 300}}


def refused_then_saved(page, workers, message, mend):
    other = page.get_by_role("form", name="table").get_by_label("Gain")
    other.fill("0.25")
    workers.get_by_label("Target").fill("40")
    button(workers, "Apply").press("Enter")
    expect(workers.get_by_role("alert")).to_contain_text(message)
    mend()
    press(page, button(workers, "Apply"))
    expect(workers.get_by_role("status")).to_contain_text("Saved")
    expect(other).to_have_value("0.25")
    assert controls_for_flow("clicks").tuning == {"workers": {"target": 0.4}}


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("AccessDeniedException", "AWS denied the request"),
        ("ProvisionedThroughputExceededException", "throttling"),
    ],
)
def test_a_refused_write_is_explained_and_loses_nothing_typed(page, workers, stack, code, message):
    fail_calls(stack, code, operation="PutItem")
    refused_then_saved(page, workers, message, stack.calls.interceptors.pop)


def test_expired_credentials_are_explained_and_renewed_ones_used(page, workers, monkeypatch):
    make_call = BaseClient._make_api_call

    def check_key(client, operation, params):
        if client._get_credentials().access_key != "renewed":
            refuse(
                "ExpiredTokenException", "The security token included in the request is expired", operation
            )
        return make_call(client, operation, params)

    monkeypatch.setattr(BaseClient, "_make_api_call", check_key)
    renew = lambda: monkeypatch.setenv("AWS_ACCESS_KEY_ID", "renewed")  # noqa: E731
    refused_then_saved(page, workers, "credentials have expired", renew)


def test_the_cost_names_what_it_leaves_out_and_claims_no_saving_that_is_not_there(page, workers):
    expect(page.locator("#bill")).to_contain_text("without job (its runs are in the Statement)")
    assert page.locator("#bill dt").all_text_contents()[-1] == "Extra cost"


def test_apply_shows_progress_and_says_saved_only_for_a_change(page, workers):
    held = []
    page.route("**/flows", lambda route: held.append(route), times=1)
    button(workers, "Apply").press("Enter")
    expect(workers.get_by_role("status")).to_have_text("Saving ...")
    held[0].continue_()
    expect(workers.get_by_role("status")).to_contain_text("Nothing to save")
    workers.get_by_label("Target").fill("40")
    press(page, button(workers, "Apply"))
    expect(workers.get_by_role("status")).to_contain_text("Saved")
    page.reload()
    expect(workers.get_by_role("status")).to_have_count(0)


def test_the_builder_names_an_override_that_beats_an_edit(page, workers):
    control(tuning={"workers": {"target": 0.4}})
    press(page, page.get_by_role("link", name="Edit in the builder"))
    press(page, button(page, "workers"))
    page.locator("#target").fill("60%")
    press(page, button(page, "Configuration"))
    expect(page.locator("#overrides")).to_contain_text("workers keeps its target of 40%")
    assert page.locator("#changes tbody").inner_text().split() == ["workers", "target", "not", "set", "60%"]
