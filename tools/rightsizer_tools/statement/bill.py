"""A month's runs as AWS billed them, beside what the statement estimated."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

from rightsizer.aws.store.jobs import runs_in
from rightsizer.config.model import Config
from rightsizer.savings.itemised import Itemised
from rightsizer.savings.quantities import Quantities, added, is_spot
from rightsizer.spark.prices import UPLIFT_GIB_HOUR, UPLIFT_VCPU_HOUR, Prices
from rightsizer_tools.control.roster import roster
from rightsizer_tools.statement.bill_files import export_at
from rightsizer_tools.statement.bill_rows import RUN_LABEL, Charges, Unmatched, charges_in
from rightsizer_tools.statement.totals import Line, Statement
from rightsizer_tools.wording import NONE, count, dollars, percent

_WHY: dict[Unmatched, str] = {
    "unknown_run": "for runs that are not on record for this month. They started in the month before, or "
    "on a virtual cluster that the stack doesn't watch",
    "no_resource_id": "of EMR's uplift that name no run. Switch on resource IDs in the export",
    "unlabelled_spark_pod": f"of Spark's pods with no run's label. Activate {RUN_LABEL} as a cost allocation "
    "tag in the payer account",
    "not_usage": "of credits, discounts, taxes and the like, which are not a run's usage",
    "other_pod": "of pods that show no sign of being a Spark run's",
}
_WITHOUT = {
    "split_line_item_split_cost": "so pods on EC2 are not in it. Switch on split cost allocation data for "
    "EKS, in the payer account and in the export",
    "resource_tags": "so no pod can be matched to its run. Select it in the export's query",
}


@dataclass(frozen=True)
class BilledRun:
    cost: float | None
    itemised: Itemised
    dollars: dict[tuple[str, str], float]
    """By part and resource."""

    def billed(self, name: str) -> float:
        """For a part, or for a resource."""
        return sum(amount for names, amount in self.dollars.items() if name in names)

    @property
    def parts(self) -> set[str]:
        return {part for part, _ in self.dollars}

    @property
    def estimated(self) -> float | None:
        """Of the parts that the bill has, so that like is set beside like."""
        items = self.itemised
        if len(self.parts) == 2:
            return self.cost
        if not items.runs:
            return None
        return items.uplift if "uplift" in self.parts else items.cost - items.uplift


@dataclass(frozen=True)
class Bill:
    statement: Statement
    runs: dict[str, list[BilledRun]]
    """By job: those with a row in the bill."""
    charges: Charges
    notes: list[str]
    prices: Prices
    """Today's, for the whole fleet."""
    columns = ("Runs", "In the bill", "Estimated", "Billed", "Difference", "Billed compute", "Billed uplift")

    def runs_of(self, line: Line) -> list[BilledRun]:
        jobs = [line] if line.job else self.statement.jobs
        own = [each for each in jobs if line is self.statement.all or each.team == line.team]
        return [run for each in own for run in self.runs.get(each.job or "", [])]

    def figures(self, line: Line) -> dict[str, Any]:
        runs = self.runs_of(line)
        compute, uplift = (sum(run.billed(part) for run in runs) for part in ("compute", "uplift"))
        compared = [run for run in runs if run.estimated is not None]
        estimated = sum(run.estimated or 0 for run in compared)
        return {
            "billed": compute + uplift,
            "billed_compute": compute,
            "billed_uplift": uplift,
            "billed_runs": len(runs),
            "estimate_of_billed": estimated if compared else None,
            # A run with no estimate is on neither side of it.
            "billed_over_estimate": sum(sum(run.dollars.values()) for run in compared) / estimated - 1
            if estimated
            else None,
        }

    def cells(self, line: Line) -> list[str]:
        """Under `columns`."""
        found = self.figures(line)
        over = found["billed_over_estimate"]
        billed = [dollars(found[key] or None) for key in ("billed", "billed_compute", "billed_uplift")]
        return [
            f"{line.sums.runs:,}",
            f"{found['billed_runs']:,}",
            dollars(found["estimate_of_billed"]),
            billed[0],
            NONE if over is None else f"{over:+.1%}",
            *billed[1:],
        ]

    def matching_prices(self) -> dict[str, float] | None:
        """Those at which the runs that are billed in full would cost what they were billed."""
        runs = [run for run in self.runs_of(self.statement.all) if len(run.parts) == 2]
        runs = [run for run in runs if run.itemised.runs]
        none: Quantities = {}
        used = reduce(added, (run.itemised.used for run in runs), none)
        prices = {}
        for resource, uplift in (("vcpu", UPLIFT_VCPU_HOUR), ("gib", UPLIFT_GIB_HOUR)):
            full_price_s = sum(
                getattr(held, f"{resource}_s") * (1 - self.prices.spot_discount if is_spot(kind) else 1)
                for kind, held in used.items()
            )
            if not full_price_s:
                return None
            emr = uplift * sum(getattr(held, f"uplift_{resource}_s") for held in used.values())
            billed = 3600 * sum(run.billed(resource) for run in runs)
            prices[f"{resource}_hour"] = float(f"{max(0, uplift + (billed - emr) / full_price_s):.4g}")
        if any(map(is_spot, used)):  # The others match only beside it.
            prices["spot_discount"] = self.prices.spot_discount
        return prices

    def unmatched(self) -> list[dict[str, Any]]:
        return [
            {"reason": reason, "rows": rows, "dollars": self.charges.unmatched[reason]}
            for reason in _WHY
            if (rows := self.charges.unmatched_rows[reason])
        ]

    def document(self) -> dict[str, Any]:
        """The statement's, with the bill's figures on every line."""
        document = self.statement.document() | self.figures(self.statement.all)
        for key, lines in (("teams", self.statement.teams), ("jobs", self.statement.jobs)):
            document[key] = [own | self.figures(line) for own, line in zip(document[key], lines, strict=True)]
        return document | {
            "matching_prices": self.matching_prices() or {},
            "unmatched": self.unmatched(),
            "bill_notes": list(self.caveats()),
        }

    def sentences(self) -> Iterator[str]:
        found = self.figures(self.statement.all)
        # A part with no rows is unknown, and must not read as $0.
        parts = sorted({part for run in self.runs_of(self.statement.all) for part in run.parts})
        if parts:
            amounts = " and ".join(f"{dollars(found[f'billed_{part}'])} of {part}" for part in parts)
            yield (
                f"The bill's rows for {found['billed_runs']:,} of the month's "
                f"{count(self.statement.total.runs, 'run')} come to {dollars(found['billed'])}, after "
                f"discounts: {amounts}."
            )
        if "compute" in parts:
            yield "Nodes' own rows are not added, since pods' rows hold their share, idle room included."
        if (over := found["billed_over_estimate"]) is not None:
            side = "below" if over < 0 else "above"
            yield f"That is {percent(abs(over))} {side} the estimate for those rows."
        if prices := self.matching_prices():
            spelled = ", ".join(f"{key}: {value:g}" for key, value in prices.items())
            yield (
                f"These prices would match the bill: `prices: {{{spelled}}}`. "
                "Put them in place of those under `defaults`, deploy, and add --reprice."
            )
        yield from self.caveats()

    def caveats(self) -> Iterator[str]:
        yield from self.notes
        for column in sorted(self.charges.absent):
            yield f"The bill has no column {column}, {_WITHOUT[column]}."
        runs = self.runs_of(self.statement.all)
        if absent := self.statement.total.runs - len(runs):
            yield f"The bill has no row for {count(absent, 'run')}. A run takes up to two days to reach it."
        for part, other in (("uplift", "pods' rows"), ("compute", "uplift")):
            if alone := sum(run.parts == {part} for run in runs):
                yield f"For {count(alone, 'run')} the bill has no {other}, so only the {part} is compared."
        if unknown := sum(run.estimated is None for run in runs):
            yield f"The estimate and the difference leave out {count(unknown, 'run')} with no such estimate."
        for each in self.unmatched():
            rows = count(each["rows"], "row")
            yield f"Not matched: {dollars(each['dollars'])} in {rows} {_WHY[each['reason']]}."


def bill_for(statement: Statement, config: Config, source: str) -> Bill:
    export = export_at(source, statement.month)
    runs: dict[str, tuple[str, BilledRun]] = {}
    todays = {member.name: member.policy.prices for member in roster(config)} if statement.repriced else {}
    for job in filter(None, (line.job for line in statement.jobs)):
        for stored in runs_in(job, statement.month):
            items = stored.itemised.at(todays[job]) if todays else stored.itemised
            runs[stored.run.id] = job, BilledRun(items.cost if items.runs else stored.run.cost, items, {})
    charges = charges_in(export.files, runs, statement.month)
    export.check_unchanged()
    for (run_id, part, resource), amount in charges.matched.items():
        runs[run_id][1].dollars[part, resource] = amount
    by_job = defaultdict(list)
    for job, run in runs.values():
        if run.dollars:
            by_job[job].append(run)
    return Bill(statement, by_job, charges, export.notes, config.defaults.prices)
