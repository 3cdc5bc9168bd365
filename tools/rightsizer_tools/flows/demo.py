"""`rightsizer demo --flow`: a day of clicks through the deployed tick handler, on the local stack."""

import contextlib
import io
import math
from datetime import UTC, datetime
from typing import Any, NoReturn

import numpy as np
from rich.progress import track

from rightsizer.config.model import Config
from rightsizer.errors import WorkFailed
from rightsizer.flow.services import SERVICES
from rightsizer.flow.settings import Flow
from rightsizer.store.flows import dependencies_record, recent_entries
from rightsizer_tools.cli.terminal import err, out, print_json, print_table
from rightsizer_tools.flows.clickstream import FLOW, ClickStream
from rightsizer_tools.flows.plot import sparkline
from rightsizer_tools.local.capacity import Capacity
from rightsizer_tools.local.stack import LocalStack

_NAME = "clicks"
_MIDNIGHT = datetime(2030, 6, 3, tzinfo=UTC)


def clicks_at(minute: int) -> float:
    """A quiet night, a lunchtime peak, and an evening with a campaign in it."""
    bumps = ((12.5, 2.5, 6500), (20, 1.8, 7500), (20.5, 0.25, 4000))
    level = 1800 + sum(
        height * math.exp(-(((minute / 60 - at) / hours) ** 2) / 2) for at, hours, height in bumps
    )
    return level * float(np.random.default_rng(minute).lognormal(0, 0.03))


def _no_spark(run: object) -> NoReturn:
    raise WorkFailed("The flow demo starts no Spark job.")


def run_flow_demo(minutes: int = 1440) -> dict[str, Any]:
    config = Config(flows={_NAME: Flow.model_validate(FLOW)})
    with LocalStack(config, _no_spark, start=_MIDNIGHT) as stack:
        capacity = Capacity(stack.calls, stack.timeline)
        clicks = ClickStream(capacity.cloudwatch, stack.timeline, clicks_at)
        for _ in track(range(minutes), "Ticking through the day", console=err, transient=True):
            with contextlib.redirect_stdout(io.StringIO()):  # Where a Lambda writes its metrics.
                stack.timeline.advance(60)
        if stack.lambdas.errors:
            raise WorkFailed(f"A handler failed: {stack.lambdas.errors[0]}")
        flow = config.flows[_NAME]
        layers = {name: _layer_report(name, flow, clicks) for name in flow.layers}
        return {
            "layers": layers,
            "cost": sum(layer["cost"] for layer in layers.values()),
            "cost_at_peak": sum(layer["cost_at_peak"] for layer in layers.values()),
            "budget": FLOW["budget"]["amount"],
            "throttled": sum(each.rejected for each in clicks.minutes)
            / sum(each.clicks for each in clicks.minutes),
            "most_behind_s": max(each.behind_s for each in clicks.minutes),
            "refusals": capacity.limits.refusals,
            "dependencies": dependencies_record(_NAME).read() or [],
        }


def _layer_report(name: str, flow: Flow, clicks: ClickStream) -> dict[str, Any]:
    layer, count = flow.layers[name], len(clicks.minutes)
    units, demand = ([getattr(each, key)[name] for each in clicks.minutes] for key in ("units", "demand"))
    price = (layer.hourly_price or 0) / 60
    entries = [entry for entry in recent_entries(_NAME, name, count) if entry.action != "hold"]
    return {
        "unit": SERVICES[layer.service].unit,
        "share": flow.ceilings()[name],
        "units": units,
        "demand": demand,
        "cost": sum(units) * price,
        "cost_at_peak": math.ceil(max(demand)) * count * price,
        "resizes": [
            {
                "time": f"{datetime.fromtimestamp(each.at, UTC):%H:%M}",
                "units": each.after,
                "reason": each.reason,
            }
            for each in entries
        ],
    }


def show_flow_demo(as_json: bool) -> None:
    err.print("Deploying the stack on this machine. The traffic, AWS and the clock are simulated.")
    report = run_flow_demo()
    if as_json:
        print_json(report)
        return
    for name, layer in report["layers"].items():
        units, top = np.array(layer["units"]), max(layer["units"])
        out.print(
            f"\n{name}: {units.min()} to {top} {layer['unit']}, of a share of {layer['share']}; {len(layer['resizes'])} resizes"
        )
        out.print(f"demand {sparkline(np.array(layer['demand']), top)}\nsize   {sparkline(units, top)}")
    out.print()
    resizes = [each.values() for each in report["layers"]["stream"]["resizes"]]
    print_table(["Time", "Shards", "Reason"], map(list, resizes), "The stream's resizes, of ten a day")
    for fit in report["dependencies"]:
        out.print(f"Learnt: {fit.reason}.")
    out.print(
        f"The day cost ${report['cost']:.2f} of a ${report['budget']} budget; "
        f"fixed sizes that just fit the peak cost ${report['cost_at_peak']:.2f}.\n"
        f"{report['throttled']:.2%} of clicks were throttled, the workers fell at most "
        f"{report['most_behind_s']:.0f} s behind, and the services refused {len(report['refusals'])} resizes."
    )
