"""`rightsizer demo --flow`: a day of clicks through the deployed tick handler, on the local stack."""

import math
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import numpy as np
from rich.progress import track

from rightsizer import clock
from rightsizer.aws.capacity.records import dependencies_record, recent_entries
from rightsizer.config.model import Config
from rightsizer.errors import WorkFailed
from rightsizer.flow.services import SERVICES
from rightsizer.flow.settings import Flow
from rightsizer_tools.demo.clickstream import FLOW, ClickStream
from rightsizer_tools.flows.bill import bill_of
from rightsizer_tools.flows.plot import sparkline
from rightsizer_tools.local.cloudformation import synthesise, write_privately
from rightsizer_tools.local.saved import Saved, saved_stack
from rightsizer_tools.target import DEMO_DATA
from rightsizer_tools.terminal import err, out, print_json, print_table

_NAME = "clicks"
_OWN_RECORDS = ("flow#", "resource#", "controls#flow#", "controls#everything#")
MINUTES = 1440


def clicks_at(minute: int) -> float:
    """A quiet night, a lunchtime peak, and an evening with a campaign in it."""
    bumps = ((12.5, 2.5, 6500), (20, 1.8, 7500), (20.5, 0.25, 4000))
    level = 1800 + sum(
        height * math.exp(-(((minute / 60 - at) / hours) ** 2) / 2) for at, hours, height in bumps
    )
    return level * float(np.random.default_rng(minute).lognormal(0, 0.03))


def _no_spark(run: object) -> NoReturn:
    raise WorkFailed("The flow demo starts no Spark job.")


def _start_afresh(data: Path) -> None:
    """Adds the flow to what earlier demos saved, without its old records, and waits for midnight."""
    saved = msgspec.msgpack.decode(data.read_bytes(), type=Saved) if data.exists() else None
    config = Config.model_validate_json(saved.config) if saved else Config()
    config = config.model_copy(update={"flows": config.flows | {_NAME: Flow.model_validate(FLOW)}})
    today = max(saved.time if saved else clock.now(), clock.now()).astimezone(UTC).date()
    fresh = Saved(
        config.as_json(),
        synthesise(config, data.parent),
        datetime.combine(today + timedelta(days=1), time(), UTC),
        [item for item in saved.items if not item["pk"]["S"].startswith(_OWN_RECORDS)] if saved else [],
        saved.profiles if saved else {},
    )
    write_privately(data, msgspec.msgpack.encode(fresh))


def run_flow_demo(data: Path) -> dict[str, Any]:
    _start_afresh(data)
    with saved_stack(data, _no_spark) as stack:
        clicks = ClickStream(stack.capacity.cloudwatch, stack.timeline, clicks_at)
        for _ in track(range(MINUTES), "Ticking through the day", console=err, transient=True):
            stack.timeline.advance(60)
        if stack.lambdas.errors:
            raise WorkFailed(f"A handler failed: {stack.lambdas.errors[0]}")
        flow = stack.config.flows[_NAME]
        layers = {name: _layer_report(name, flow, clicks) for name in flow.layers}
        return {
            "layers": layers,
            **{
                key: sum(each[key] for each in layers.values())
                for key in ("cost", "cost_at_peak", "cost_left_alone")
            },
            "budget": FLOW["budget"]["amount"],
            "throttled": sum(each.rejected for each in clicks.minutes)
            / sum(each.clicks for each in clicks.minutes),
            "most_behind_s": max(each.behind_s for each in clicks.minutes),
            "refusals": stack.capacity.limits.refusals,
            "dependencies": dependencies_record(_NAME).read() or [],
        }


def _layer_report(name: str, flow: Flow, clicks: ClickStream) -> dict[str, Any]:
    layer, count = flow.layers[name], len(clicks.minutes)
    units, demand = ([getattr(each, key)[name] for each in clicks.minutes] for key in ("units", "demand"))
    entries = recent_entries(_NAME, name, count)
    bill = bill_of(entries, layer.hourly_price)  # As the console's monitor works it out.
    return {
        "unit": SERVICES[layer.service].unit,
        "share": flow.ceilings()[name],
        "units": units,
        "demand": demand,
        "cost": bill.cost,
        "cost_at_peak": bill.at_peak,
        "cost_left_alone": bill.cost + bill.saving,
        "resizes": [
            {
                "time": f"{datetime.fromtimestamp(each.at, UTC):%H:%M}",
                "units": each.after,
                "reason": each.reason,
            }
            for each in entries
            if each.action != "hold"
        ],
    }


def show_flow_demo(as_json: bool) -> None:
    err.print("Deploying the stack on this machine. The traffic, AWS and the clock are simulated.")
    report = run_flow_demo(DEMO_DATA)
    if as_json:
        print_json(report)
        return
    for name, layer in report["layers"].items():
        units, top = np.array(layer["units"]), max(layer["units"])
        out.print(f"\n{name}: {units.min()} to {top} {layer['unit']}", end="")
        out.print(f", of a share of {layer['share']}, in {len(layer['resizes'])} resizes")
        out.print(f"demand {sparkline(np.array(layer['demand']), top)}\nsize   {sparkline(units, top)}")
    out.print()
    resizes = [each.values() for each in report["layers"]["stream"]["resizes"]]
    print_table(["Time", "Shards", "Reason"], map(list, resizes), "The stream's resizes, of ten a day")
    for fit in report["dependencies"]:
        out.print(f"Learnt: {fit.reason}.")
    out.print(f"The day cost ${report['cost']:.2f} of a ${report['budget']} budget.")
    out.print(f"Fixed sizes that just fit the peak would cost ${report['cost_at_peak']:.2f}.")
    extra = report["cost"] - report["cost_left_alone"]
    out.print(f"The starting sizes were too small for the day. Growing past them cost ${extra:.2f} extra.")
    out.print(f"Clicks throttled: {report['throttled']:.2%}. Longest lag: {report['most_behind_s']:.0f} s.")
    out.print(f"Resizes that a service refused: {len(report['refusals'])}.")
    out.print("Next: rightsizer console --demo")
