"""A job's findings across its recent runs: each counted once, priced by the month, and marked if new."""

from datetime import datetime, timedelta
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import asdict, replace

from rightsizer.findings.find import LEAST_SHARE, MOST_FINDINGS
from rightsizer.findings.records import Finding, Findings

MOST_RUNS = 30
GONE_AFTER_RUNS = 3
DAY, MONTH, NEW_FOR = timedelta(days=1), timedelta(days=30), timedelta(days=7)


class LedgerEntry(Struct, frozen=True, array_like=True):
    run: str
    started_at: datetime
    release: str
    """A digest of its code and settings."""
    cost: float | None
    shares: dict[str, float]
    """By finding's key."""
    unchecked: list[str] | None
    """The kinds not checked. None for a run with no log, which only shows how often the job runs."""


class Ledger(Struct, frozen=True):
    runs: list[LedgerEntry] = []
    """Oldest first."""
    findings: list[Finding] = []
    """The latest wording of each finding that recent runs still show."""


class Recurring(Finding, frozen=True, kw_only=True):
    """Its share is the mean over the runs that count."""

    runs: int
    of_runs: int
    cost: float | None
    """In dollars a run."""
    monthly_cost: float | None
    new: bool
    """It came with a release, within a week of the latest run."""


def with_run(
    ledger: Ledger,
    findings: Findings | None,
    run: str,
    started_at: datetime,
    release: str,
    cost: float | None,
) -> Ledger:
    """Adds a run to the ledger, or replaces it if it is there already."""
    shares: dict[str, float] = {}
    fresh = findings.found[::-1] if findings else []
    for finding in fresh:
        shares[finding.key] = shares.get(finding.key, 0) + finding.share
    entry = LedgerEntry(
        run, started_at, release, cost, shares, list(findings.unchecked) if findings else None
    )
    runs = sorted(
        [*(each for each in ledger.runs if each.run != run), entry], key=lambda each: each.started_at
    )
    runs = runs[-MOST_RUNS:]
    worded = [*ledger.findings, *fresh] if runs[-1] is entry else [*fresh, *ledger.findings]
    kept = [
        finding
        for finding in {finding.key: finding for finding in worded}.values()
        if any(finding.key in each.shares for each in _checked(runs, finding)[-GONE_AFTER_RUNS:])
    ]
    return Ledger(runs, sorted(kept, key=lambda finding: -finding.share)[: 2 * MOST_FINDINGS])


def recurring(ledger: Ledger, window: timedelta = DAY) -> list[Recurring]:
    """Largest first. `window` is the time that the runs stand for, if they follow no schedule."""
    found, a_month = [], runs_a_month(ledger, window)
    for finding in ledger.findings:
        runs = _checked(ledger.runs, finding)
        first = next((index for index, each in enumerate(runs) if finding.key in each.shares), None)
        if first is None:
            continue
        released = _came_with_release(runs, first, finding)
        # Waste that came with a release will be in every run, so earlier runs don't dilute its share.
        runs = runs[first:] if released else runs
        costs = [each.shares.get(finding.key, 0) * each.cost for each in runs if each.cost is not None]
        cost = sum(costs) / len(costs) if costs else None
        share = round(sum(each.shares.get(finding.key, 0) for each in runs) / len(runs), 3)
        found.append(
            Recurring(
                **asdict(replace(finding, share=share)),
                runs=sum(finding.key in each.shares for each in runs),
                of_runs=len(runs),
                cost=cost,
                monthly_cost=None if cost is None else cost * a_month,
                new=released and ledger.runs[-1].started_at - runs[0].started_at <= NEW_FOR,
            )
        )
    return sorted(found, key=lambda each: (-(each.cost or 0), -each.share))


def runs_a_month(ledger: Ledger, window: timedelta) -> float:
    gaps = [later.started_at - earlier.started_at for earlier, later in pairwise(ledger.runs)]
    span, usual = sum(gaps, timedelta()), sorted(gaps or [timedelta()])[len(gaps) // 2]
    on_time = sum(usual / 1.25 < gap < usual * 1.25 for gap in gaps)
    # A few quick runs in a row are retries, or somebody's tests.
    regular = on_time >= max(2 if usual > timedelta(minutes=4) else MOST_RUNS / 2, 0.75 * len(gaps))
    if regular or span > 0.8 * DAY:
        return MONTH / span * len(gaps)
    return len(ledger.runs) * (MONTH / min(MONTH, max(DAY, window)))


def _checked(runs: list[LedgerEntry], finding: Finding) -> list[LedgerEntry]:
    return [each for each in runs if each.unchecked is not None and finding.kind not in each.unchecked]


def _came_with_release(runs: list[LedgerEntry], first: int, finding: Finding) -> bool:
    """A finding must be twice the threshold, so that one near it isn't new each time that it crosses it."""
    large = runs[first].shares[finding.key] >= 2 * LEAST_SHARE
    return first > 0 and large and runs[first].release != runs[first - 1].release
