"""The flow builder, in Chromium."""

import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from rightsizer.config.loading import load_config, parse_config
from rightsizer.config.yaml_text import parse_yaml
from tests.console.browsing import button, drawn, press
from tests.console.rig import STREAM, TABLE, Crowd

WRITTEN = """
jobs:
  orders: {request: elsewhere.json}
flows:
  clicks:
    mode: off
    max_behind: 90s
    budget: {amount: 200.5, per: 36h}
    constraints: ["5workers >= stream"]
    layers:
      stream: {service: kinesis, resource: "007", min: 2, max: 8, safe: 4, share: 6, target: 0.57, lag: 7m}
      workers: {service: flink, resource: count, min: 1, max: 9, daily_resizes: 3, min_interval: 2h}
      job: {service: spark, resource: orders, min: 1, max: 3, price: 0.2, duty: 10%, window: 1d, run_time: 1h}
      table: {service: dynamodb, resource: t, index: i, capacity: read, min: 1, max: 9, upstream: workers,
              controller: adaptive, gain: 0.04, period: 2m}
"""


@pytest.fixture
def draft(page, serve):
    """draft(step, changes) opens a stream and a table at that step."""
    address = serve(Crowd(0))
    return lambda step, more={}: page.goto(
        f"{address}/builder?{urlencode(STREAM | TABLE | more)}&step={step}"
    )


def built(page):
    press(page, button(page, "Configuration"))
    return parse_yaml(page.locator("#yaml").inner_text(), "the page")


def test_a_flow_is_dragged_together_and_validate_accepts_it(page, serve, cli, tmp_path):
    page.goto(f"{serve(Crowd(0))}/builder")
    with page.expect_navigation():
        button(page, "Kinesis stream").drag_to(page.locator(".lane").first)
    press(page, button(page, "ECS service"))
    with page.expect_navigation():
        button(page, "DynamoDB table").drag_to(page.get_by_role("group", name="workers").locator("b"))
    with page.expect_navigation():
        page.locator(".layer b", has_text="workers").drag_to(page.locator(".layer b", has_text="stream"))
    press(page, button(page, "Next"))

    press(page, page.locator("#resource"))
    expect(page.locator("#max-help")).to_have_text("fill this in")
    for fields in (
        {"name": "clicks", "resource": "clicks", "max": "12", "target": "60%"},
        {"resource": "007", "max": "10", "price": "0.05"},
        {"resource": "counts", "min": "25", "max": "900"},
    ):
        for key, text in fields.items():
            page.locator(f"#{key}").fill(text)
        press(page, page.locator("#max"))

    page.get_by_label("Constraints").fill("5*workers >= clicks")
    page.get_by_label("Budget").fill("15")
    press(page, page.get_by_label("Budget"))
    front = drawn(page.locator("#front"))["Front"]
    page.locator("#front").scroll_into_view_if_needed()
    dot = page.locator("#front .point").first.bounding_box()
    page.mouse.move(dot["x"] + 5, dot["y"] + 5)
    expect(page.locator(".hovertext")).to_be_visible()
    with page.expect_navigation():
        page.mouse.click(dot["x"] + 5, dot["y"] + 5)
    press(page, button(page, "Next"))
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    download.value.save_as(path := tmp_path / "rightsizer.yaml")

    assert json.loads(cli("validate", path, "--json").stdout)["flows"] == ["my-flow"]
    layers = load_config(path).flows["my-flow"].layers
    assert {name: layer.upstream for name, layer in layers.items()} == {
        "clicks": None,
        "workers": "clicks",
        "table": "workers",
    }
    assert (layers["clicks"].target, layers["workers"].resource) == (0.6, "007")
    assert front["customdata"][0] == "pick " + ",".join(str(layer.share) for layer in layers.values())


def test_a_written_flow_opens_and_comes_out_the_same_with_no_second_jobs_key(page, draft):
    draft("layers")
    press(page, page.get_by_role("link", name="Open from YAML"))
    page.get_by_label("Paste").fill(WRITTEN.replace("min: 2", "min: two"))
    press(page, button(page, "Open"))
    expect(page.get_by_role("alert")).to_contain_text("stream.min")
    page.get_by_label("Paste").fill(page.get_by_label("Paste").input_value().replace("two", "2"))
    press(page, button(page, "Open"))
    press(page, button(page, "stream"))
    expect(page.get_by_label("Share")).to_have_value("6")
    press(page, button(page, "Budget"))
    expect(page.get_by_label("Max behind")).to_have_value("90s")
    assert list(built(page)) == ["flows"]
    listed = "jobs:\n" + page.locator("#unlisted").text_content()
    merged = parse_config(parse_yaml(listed + page.locator("#yaml").text_content(), "the file"))
    assert merged.flows == parse_config(parse_yaml(WRITTEN, "") | {"jobs": {"orders": {}}}).flows


def test_what_is_typed_outlives_reload_back_and_forward(page, draft):
    draft("1")
    page.locator("#target").fill("55%")
    page.reload()
    expect(page.locator("#target")).to_have_value("55%")
    page.locator("#gain").fill("0.5")
    press(page, button(page, "Next"))
    page.locator("#max").fill("700")
    page.go_back()
    page.wait_for_url("**2.max=700**")
    expect(page.locator("#gain")).to_have_value("0.5")
    press(page, button(page, "Next"))
    expect(page.locator("#max")).to_have_value("700")


def test_back_undoes_a_removal_and_the_keyboard_keeps_its_place(page, draft):
    draft("layers")
    press(page, button(page, "Remove table"))
    expect(button(page, "DynamoDB table")).to_be_focused()
    page.go_back()
    expect(page.get_by_role("group", name="table")).to_be_visible()
    press(page, button(page, "Budget"))
    expect(page.get_by_label("Budget")).to_be_focused()
    press(page, button(page, "Layers"))
    expect(button(page, "Kinesis stream")).to_be_focused()


def test_constraints_follow_a_renamed_layer_even_through_a_refused_name(page, draft):
    draft("2", {"constraints": "20stream <= table"})
    page.locator("#name").fill("stream")
    press(page, page.locator("#name"))
    expect(page.locator("#name-help")).to_have_text("another layer has this name")
    expect(page.locator("#resource")).to_have_value("counts")
    page.locator("#name").fill("stream_out")
    press(page, button(page, "stream"))
    page.locator("#name").fill("clicks")
    assert built(page)["flows"]["my-flow"]["constraints"] == ["20clicks <= stream_out"]


def test_a_card_that_is_moved_stays_connected(page, draft):
    draft("layers")
    card = page.locator(".layer b", has_text="table")
    with page.expect_navigation():
        card.drag_to(page.locator(".layer b", has_text="stream"))
    expect(page.get_by_role("group", name="table").get_by_label("Fed by")).to_be_focused()
    card.drag_to(page.locator(".lane").nth(1))
    assert built(page)["flows"]["my-flow"]["layers"]["table"]["upstream"] == "stream"


def test_a_picked_point_stays_until_another_is_picked(page, draft):
    draft("budget", {"amount": "10"})
    press(page, button(page, "Pick").first)
    expect(button(page, "Picked")).to_be_focused()
    for amount, notice in (("5", "(stream 1, table 617) no longer fit"), ("12", "leave $2.01 of the budget")):
        page.get_by_label("Budget").fill(amount)
        press(page, page.get_by_label("Budget"))
        expect(page.locator(".notice")).to_contain_text(notice)
    assert [layer["share"] for layer in built(page)["flows"]["my-flow"]["layers"].values()] == ["1", "617"]


@pytest.mark.parametrize(
    ("change", "label", "fix"),
    [
        ({"2.max": "1,600"}, "Most capacity units", "write a whole number"),
        ({"2.safe": "901"}, "Safe size", "safe must lie between"),
        ({"1.period": "30s"}, "Period", "write at least 1m"),
        (
            {"2.service": "kinesis", "2.resource": "clicks"},
            "Kinesis stream name",
            "stream resizes this already",
        ),
        ({"2.service": "ecs", "amount": "9"}, "Price of table", "a budget needs this price"),
        ({"amount": "0.01"}, "Budget", "too small: the least possible is"),
        ({"constraints": "stream >= nothing", "amount": "9"}, "Constraints", "no layer is named nothing"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named_at_its_field_which_gets_the_keyboard(page, draft, change, label, fix):
    draft("result", change)
    field = page.locator("[aria-invalid=true]")
    expect(field).to_be_focused()
    assert label in field.evaluate("field => field.labels[0].textContent")
    expect(field).to_have_accessible_description(re.compile(fix))


def test_back_through_a_step_that_was_submitted_twice_keeps_later_steps(page, draft):
    draft("1")
    page.locator("#max").fill("many")
    press(page, button(page, "Next"))
    page.locator("#max").fill("30")
    press(page, button(page, "Next"))
    page.locator("#max").fill("700")
    for _ in range(2):
        page.go_back()
        page.wait_for_url("**step=1**2.max=700**")
        page.wait_for_function("() => history.state?.visit === 2")
    layers = built(page)["flows"]["my-flow"]["layers"]
    assert (layers["stream"]["max"], layers["table"]["max"]) == ("30", "700")


def test_the_headers_links_lead_back_to_the_draft(page, draft):
    draft("2")
    page.locator("#max").fill("700")
    press(page, page.get_by_role("link", name="Flow monitor"))
    press(page, page.get_by_role("link", name="Flow builder"))
    expect(page.locator("#max")).to_have_value("700")
    press(page, button(page, "Layers"))
    press(page, page.get_by_role("link", name="Start a new flow"))
    expect(page.locator(".layer")).to_have_count(0)


def test_shares_that_outlive_the_budget_are_shown_until_they_are_cleared(page, draft):
    draft("budget", {"1.share": "4", "2.share": "500"})
    expect(page.locator("main")).not_to_contain_text("may grow to its own most")
    press(page, button(page, "Configuration"))
    expect(page.locator("#capped")).to_contain_text("table can grow to 500, not to its max of 900")
    press(page, button(page, "Clear the shares"))
    expect(page.locator("#capped")).to_have_count(0)
    assert "share" not in page.locator("#yaml").inner_text()


PASTED = """flows:
  clicks:  # The web team's.
    layers:
      table:
        service: dynamodb
        resource: 'counts'
        min: 5
        max: 900  # Agreed with finance.
        safe: 50
        period: 60s
      # Twelve shards at most.
      stream: {service: kinesis, resource: clicks, min: 2, max: 12, safe: 4, target: 0.57}
"""


def test_an_edit_changes_only_its_own_part_of_a_pasted_entry(page, draft):
    draft("layers")
    press(page, page.get_by_role("link", name="Open from YAML"))
    page.get_by_label("Paste").fill(f"bucket: private\n{PASTED}")
    press(page, button(page, "Open"))
    assert "private" not in page.url
    for layer, fields in (
        ("stream", {"safe": "", "gain": "0.5"}),
        ("table", {"max": "950", "safe": "", "lag": "3m"}),
    ):
        press(page, button(page, layer))
        for key, text in fields.items():
            page.locator(f"#{key}").fill(text)
    press(page, button(page, "Configuration"))
    assert page.locator("#yaml").text_content() == (
        PASTED.replace("900", "950")
        .replace("        safe: 50\n        period: 60s\n", "        period: 60s\n        lag: 3m\n")
        .replace("safe: 4, target: 0.57", "target: 0.57, gain: 0.5")
    )
    expect(page.locator("#changes tr", has_text="table can grow to")).to_contain_text("950")
