"""rightsizer flow: replay a trace, fit dependencies, and share a budget."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from pydantic import TypeAdapter, ValidationError

from rightsizer import clock
from rightsizer.config.loading import load_config
from rightsizer.errors import BadInput
from rightsizer.flow.control import Control
from rightsizer.flow.dependencies import Dependency, fit_pairs
from rightsizer.flow.on_demand import daily_prices
from rightsizer.flow.services import SERVICES, ServiceName
from rightsizer.flow.settings import DEFAULT_MAX_UNSERVED, DEFAULT_TARGET, Flow
from rightsizer.flow.simulation import simulate
from rightsizer.settings import Share
from rightsizer_tools.cli.target_options import config_option
from rightsizer_tools.flows.front import pareto_front
from rightsizer_tools.flows.plot import save_plot, sparkline
from rightsizer_tools.flows.traces import read_trace
from rightsizer_tools.terminal import json_option, out, print_json, print_table, printable
from rightsizer_tools.wording import dollars, percent

_ROWS_SHOWN = 25
_FIRST_SATURDAY = 2 * 86400
_CSV = click.Path(exists=True, dir_okay=False, path_type=Path)
_UNITS = click.IntRange(1, 10**15)
_decimal = click.option(
    "--decimal", type=click.Choice([".", ","]), help="The CSV's decimal mark, if unclear."
)


def _target(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        if 0.001 <= (target := TypeAdapter(Share).validate_python(text)) <= 1:
            return float(target)
    except ValidationError:
        pass
    raise click.BadParameter("write a utilisation above 0 and up to 100%, such as 0.7 or 70%")


def _share_of_demand(context: click.Context, option: click.Parameter, text: str) -> float:
    try:
        if (share := TypeAdapter(Share).validate_python(text)) < 1:
            return float(share)
    except ValidationError:
        pass
    raise click.BadParameter("write a share of demand below 100%, such as 0.001 or 0.1%")


def _positive(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and not 0 < value < np.inf:
        raise click.BadParameter("write a number above 0")
    return value


def _flow(config_path: Path, name: str | None) -> tuple[str, Flow]:
    flows = load_config(config_path).flows
    name = name or (next(iter(flows)) if len(flows) == 1 else "")
    if name not in flows:
        raise BadInput(f"Name one of the flows in {config_path}: {', '.join(flows) or 'there are none'}.")
    return name, flows[name]


@click.group()
def command() -> None:
    """Simulate and plan stream, compute and table capacity."""


@command.command("simulate")
@click.argument("trace_path", metavar="TRACE.csv", type=_CSV)
@click.option(
    "--unit-capacity", type=float, required=True, callback=_positive, help="What one unit serves per row."
)
@click.option(
    "--lag",
    type=click.IntRange(0, 10_000),
    default=3,
    show_default=True,
    help="Rows until a change is in service.",
)
@click.option(
    "--max-unserved",
    default=f"{DEFAULT_MAX_UNSERVED:.2%}",
    show_default=True,
    callback=_share_of_demand,
    help="The share of demand that may find no capacity.",
)
@click.option("--target", callback=_target, help="The utilisation to aim for. By default it is chosen.")
@click.option("--controller", type=click.Choice(["auto", "adaptive"]), default="auto", show_default=True)
@click.option("--gain", type=float, callback=_positive, help="As `gain` in a layer.")
@click.option(
    "--service",
    type=click.Choice([name for name in SERVICES if name != "spark"]),
    help="Apply its quota and sensor.",
)
@click.option("--min", "low", type=_UNITS, default=1, help="The fewest units.")
@click.option("--max", "high", type=_UNITS, help="The most units.")
@click.option("--initial", type=_UNITS, help="The units at the start. By default, enough for the first row.")
@click.option("--column", help="The demand's column, if there are several.")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Save a .png, .svg or .pdf.")
@_decimal
@json_option
def simulate_trace(
    trace_path: Path,
    unit_capacity: float,
    lag: int,
    service: ServiceName | None,
    high: int | None,
    initial: int | None,
    column: str | None,
    plot: Path | None,
    decimal: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Replay a trace of time and demand through a controller."""
    trace = read_trace(trace_path, decimal)
    demand, step_s = trace.column(column) / unit_capacity, trace.step_s
    if np.nanmin(demand) < 0:
        raise BadInput(f"{trace_path.name}: demand can't be negative, as in row {np.nanargmin(demand) + 1}.")
    if np.nanmax(demand) > 1e12:
        raise BadInput("The trace would need over 10^12 units. Check --unit-capacity.")
    control = Control(lag_s=lag * step_s, period_s=step_s, **settings)
    if service:
        control = replace(control.on(service), high=SERVICES[service].most)
    control = replace(control, high=high or control.high)
    if control.low > control.high:
        raise BadInput(f"--min is above the most units, {control.high:,}.")
    slots = trace.slots()
    # Without dates, the first day may be a quiet Saturday, which says little about the size given.
    times = trace.times + (_FIRST_SATURDAY - trace.times[0] if initial and not trace.dated else 0)
    replay = simulate(demand.tolist(), control, step_s, initial=initial, times=times.tolist())
    unit_price = SERVICES[service].price if service else None
    prices = service and daily_prices(service, replay.mean_units, float(np.nanmean(demand)), unit_price or 0)
    if plot:
        save_plot(replay, step_s, plot)
    if as_json:
        summary = {key: getattr(replay, key) for key in ("capacity", "mean_units", "ideal_units", "unserved")}
        resizes = [{"row": row, "units": units, "reason": reason} for row, units, reason in replay.resizes]
        costs = {"dollars_a_day": prices._asdict(), "advice": prices.advice} if prices else {}
        print_json(summary | costs | {"step_s": step_s, "resizes": resizes})
        return
    top = max(np.nanmax(demand), max(replay.capacity))
    out.print(f"demand   {sparkline(demand, top)}\ncapacity {sparkline(np.array(replay.capacity), top)}\n")
    out.print(f"{len(demand):,} rows, {step_s:g} s apart, and {len(replay.resizes):,} resizes.")
    if left_out := int(slots[-1]) + 1 - len(np.unique(slots)):
        out.print(f"The trace leaves out {left_out:,} rows, which count towards no figure.")
    out.print(
        f"{replay.mean_units:,.1f} units on average; perfect foresight needs {replay.ideal_units:,.1f}."
    )
    out.print(f"{percent(replay.unserved)} of demand went unserved.")
    if prices and prices.advice:
        out.print(prices.advice)
    if replay.resizes:
        print_table(["Row", "Units", "Reason"], replay.resizes[-5:], "The last resizes")


@command.command()
@click.argument("source", metavar="[FLOW | HISTORY.csv]", required=False)
@click.option(
    "--days", type=click.IntRange(1, 14), default=7, show_default=True, help="Of CloudWatch history."
)
@click.option("--max-lag", type=click.IntRange(0, 1000), default=15, show_default=True, help="In readings.")
@config_option
@_decimal
@json_option
def dependencies(
    source: str | None, days: int, max_lag: int, config_path: Path, decimal: str | None, as_json: bool
) -> None:
    """Fit each layer against the others, from CloudWatch or from a CSV with a column for each."""
    flow = None
    if source and (Path(source).is_file() or Path(source).suffix):
        if not Path(source).is_file():
            raise BadInput(f"There is no file {source}.")
        trace = read_trace(Path(source), decimal)
        series, step_s = trace.evenly_spaced(), trace.step_s
    else:
        from rightsizer.aws.capacity.sensors import demand_history

        _, flow = _flow(config_path, source)
        series, step_s = demand_history(flow, clock.now(), days * 86400), 60
    if not 2 <= len(series) <= 32:
        raise BadInput(f"Fitting takes 2 to 32 measures, and there are {len(series)}.")
    fits = fit_pairs(series, step_s, max_lag)
    if as_json:
        print_json(fits)
        return
    for fit in fits:
        if fit.found:
            out.print(printable(f"{fit.layer} = {fit.slope:.4g} × {fit.driver} {fit.intercept:+.4g}"))
            out.print(f"  {fit.lag_s:g} s later; R² {fit.r_squared:.2f} over {fit.samples:,} readings")
            if flow and fit.slope > 0:
                out.print(f"  As a constraint on the shares: {_constraint(fit, flow)}")
        else:
            out.print(printable(f"No dependency between {fit.driver} and {fit.layer}: {fit.reason}."))


def _constraint(fit: Dependency, flow: Flow) -> str:
    """With both layers at their targets, the follower can serve what the driver lets through."""
    own, drivers = (flow.layers[name].target or DEFAULT_TARGET for name in (fit.layer, fit.driver))
    slope = np.format_float_positional(fit.slope * drivers / own, 3, fractional=False, trim="-")
    return f"{fit.layer} >= {slope}*{fit.driver} {fit.intercept / own:+.2f}"


@command.command()
@click.argument("name", metavar="[FLOW]", required=False)
@click.option(
    "--budget", type=float, callback=_positive, help="Try this amount in place of the configured one."
)
@click.option("--pick", type=click.IntRange(1), help="Print the lines that choose this point.")
@config_option
@json_option
def shares(
    name: str | None, budget: float | None, pick: int | None, config_path: Path, as_json: bool
) -> None:
    """List the best ways to share a flow's budget between its layers."""
    name, flow = _flow(config_path, name)
    if not flow.budget:
        raise BadInput(f"The flow {name} has no budget. Add one, such as `budget: {{amount: 50, per: 1d}}`.")
    space = replace(flow.space(), budget=budget or flow.budget.amount)
    front, method = pareto_front(space)
    if pick and pick > len(front):
        raise BadInput(f"--pick takes a point from 1 to {len(front)}.")
    default = space.balanced()
    points = [
        {"units": dict(zip(space.names, point, strict=True)), "cost": space.cost(point)} for point in front
    ]
    if as_json:
        document = {
            "flow": name,
            "budget": space.budget,
            "window_s": flow.budget.per,
            "method": method,
            "front": points,
        }
        chosen = {"default": points[front.index(default)], "picked": points[pick - 1] if pick else None}
        print_json(document | chosen | {"in_force": flow.ceilings()})
        return
    if pick:
        if space.budget != flow.budget.amount:
            out.print(f"Set the budget's amount to {space.budget:.12g}.")
        out.print(f"Add these to the layers of {name} in {printable(str(config_path))}, and deploy:")
        for layer, units in zip(space.names, front[pick - 1], strict=True):
            out.print(f"  {layer}:\n    share: {units}")
        return
    shown = sorted({*np.linspace(0, len(front) - 1, _ROWS_SHOWN).astype(int).tolist(), front.index(default)})
    rows = [
        (n + 1, *front[n], dollars(space.cost(front[n])), "default" if front[n] == default else "")
        for n in shown
    ]
    how = {"exact": "all", "nsga2": "NSGA-II's"}
    title = f"{len(shown)} of {how[method]} {len(front):,} points"
    title += f" for {dollars(space.budget)} per {flow.budget.per / 3600:g} h"
    print_table(["Point", *space.names, "Cost", ""], rows, title)
    out.print("The default gives each layer the same part of its max. Choose another with --pick N.")
    out.print("In force: " + ", ".join(f"{layer} {units}" for layer, units in flow.ceilings().items()))
