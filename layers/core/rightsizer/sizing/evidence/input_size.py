"""A run's input, as its log counts it or as its caller states it."""

from rightsizer.sizing.records import Input, Run, RunContext


def logged_input(run: Run) -> float:
    return run.usage.input.amount if run.usage and run.usage.input else 0


def growth_to(target: Input | None, run: Run) -> float:
    """`target` over what the run read. 1 where the two can't be compared."""
    read = run.usage and run.usage.input
    if target and read and read.amount and target.source == read.source:
        return max(target.amount, 1) / read.amount
    return 1


def stated_growth(earlier: RunContext, later: RunContext) -> float | None:
    """The later input over the earlier, as far as is known before a run. An empty measure says nothing."""
    then, now = earlier.input, later.input
    if then and now and then.source == now.source and then.amount and now.amount:
        return now.amount / then.amount
    if earlier.date_range_days and later.date_range_days:
        return later.date_range_days / earlier.date_range_days
    return None


def quantity(measure: Input) -> str:
    if "rows" in measure.source:
        return f"{measure.amount:,.0f} rows"
    for power, unit in ((4, "TiB"), (3, "GiB"), (2, "MiB"), (1, "KiB")):
        if measure.amount >= 1024**power:
            return f"{measure.amount / 1024**power:.1f} {unit}"
    return f"{measure.amount:.0f} bytes"
