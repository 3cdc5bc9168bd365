"""The statement's tables and sentences, which the command and the pages share."""

from collections.abc import Iterator

from rightsizer.savings.measurement import LEAST_CONTROL_RUNS
from rightsizer.savings.schedule import BLOCK_RUNS
from rightsizer.spark.prices import Prices
from rightsizer_tools.statement.month import months_later
from rightsizer_tools.statement.totals import Line, Statement
from rightsizer_tools.wording import NONE, count, dollars, percent

MONEY = ("At the requests", "Cost", "Saved", "Share")
FIGURES = ("Runs", *MONEY, "Would save", "Cost unknown")
_PRICES_SHOWN = 3


def figures(line: Line) -> list[str]:
    """Under `FIGURES`."""
    sums = line.sums
    baseline, cost, saved, share = _money(sums.baseline_cost, sums.cost)
    if sums.unknown_saving_runs == sums.runs:
        baseline = saved = share = NONE
    if sums.unknown_cost_runs == sums.runs:
        baseline = cost = NONE
    unknown = count(sums.unknown_cost_runs, "run") if sums.unknown_cost_runs else NONE
    return [f"{sums.runs:,}", baseline, cost, saved, share, dollars(sums.shadow_saving), unknown]


def parts(statement: Statement) -> Iterator[list[str]]:
    """Rows of a title and `MONEY`: what the total is made of, the total, and the month before."""
    total, items, before = statement.total, statement.all.itemised, statement.month_before
    if items.runs:
        yield ["Compute", *_money(items.baseline_cost - items.baseline_uplift, items.cost - items.uplift)]
        yield ["EMR's uplift", *_money(items.baseline_uplift, items.uplift)]
    if items.runs and (runs := statement.all.dollars_only_runs):
        rest = _money(total.baseline_cost - items.baseline_cost, total.cost - items.cost)
        yield [f"{count(runs, 'run')} with only dollars", *rest]
    yield [f"Total, {count(total.runs, 'run')}", *_money(total.baseline_cost, total.cost)]
    title = f"{months_later(statement.month, -1)}, {count(before.runs, 'run')}"
    yield [title, *(_money(before.baseline_cost, before.cost) if before.runs else [NONE] * len(MONEY))]


def sentences(statement: Statement) -> Iterator[str]:
    total = statement.total
    yield (
        f"The runs cost {dollars(total.cost)}, and would have cost {dollars(total.baseline_cost)} on their "
        f"own requests. The estimated saving is {dollars(total.saving)} "
        f"({_share(total.saving, total.baseline_cost)}), net of failed attempts, rescues and control runs."
    )
    if gain := statement.all.itemised.uncounted_spot_gain:
        yield (
            f"If those requests run On-Demand, they would have cost {dollars(gain)} more, which Spot saved. "
            "To count it, set prices.executor to what their nodes cost, deploy, and add --reprice."
        )
    control_runs = count(statement.control_runs, "control run")
    explained = f"A control run is the one in {BLOCK_RUNS} of a sized job that gets its own request."
    if measured := statement.measured:
        yield (
            f"Measured against {control_runs}, the saving is {dollars(measured.saving)} "
            f"({_share(measured.saving, total.cost + measured.saving)}). It lies between "
            f"{dollars(measured.low)} and {dollars(measured.high)}, with 90% confidence or more. {explained}"
        )
    elif total.saving or statement.control_runs:
        yield (
            f"The saving is not measured: that takes {LEAST_CONTROL_RUNS} control runs, and the month has "
            f"{statement.control_runs}. {explained}"
        )
    if statement.stack_items:
        yield (
            f"The stack's own bill is about {dollars(statement.stack_cost)} at list prices. "
            f"After it, the estimated saving is {dollars(total.saving - statement.stack_cost)}."
        )
    if total.shadow_saving:
        yield f"Advice that was not applied would have saved about {dollars(total.shadow_saving)}."
    yield from _prices(statement)
    for runs, figure in ((total.unknown_cost_runs, "cost"), (total.unknown_saving_runs, "saving")):
        if runs:
            yield f"The {figure} leaves out {count(runs, 'run')} for which it is unknown."


def _prices(statement: Statement) -> Iterator[str]:
    used = [_described(Prices.model_validate(each), statement) for each in statement.prices]
    if used:
        when = "today" if statement.repriced else "when each run ended"
        others = f"; or {len(used) - _PRICES_SHOWN} more, in --json" if len(used) > _PRICES_SHOWN else ""
        yield (
            f"Costs are pods' time at the prices configured {when}, not a bill: "
            f"{'; or '.join(used[:_PRICES_SHOWN])}{others}."
        )
    if statement.stack_items and (runs := statement.all.dollars_only_runs):
        yield (
            f"An earlier release stored only dollars for {count(runs, 'run')}. Those stay at the prices of "
            "their day, and are not split into compute and uplift."
        )


def _described(prices: Prices, statement: Statement) -> str:
    def pair(vcpu_hour: float, gib_hour: float) -> str:
        return f"${vcpu_hour:g} a vCPU-hour and ${gib_hour:g} a GiB-hour"

    usual = (prices.vcpu_hour, prices.gib_hour)
    others = {"drivers": prices.of("driver"), "executors": prices.of("executor")}
    if "spot" in statement.all.itemised.used:
        others["Spot"] = prices.of("executor", spot=True)
    if "placed_on_spot" in statement.all.itemised.used:
        others["Spot"] = prices.general().of("executor", spot=True)
    differing = [f"{pair(*own)} for {name}" for name, own in others.items() if own != usual]
    return ", and ".join([f"{pair(*usual)}, uplift included", *differing])


def _money(baseline: float, cost: float) -> list[str]:
    return [dollars(baseline), dollars(cost), dollars(baseline - cost), _share(baseline - cost, baseline)]


def _share(saving: float, baseline: float) -> str:
    return percent(saving / baseline) if baseline > 0 else NONE
