"""A run's findings. Each stage and each second counts under one kind at most, so the shares add up."""

import re
from collections import defaultdict
from collections.abc import Iterable
from zlib import crc32

from msgspec.structs import replace

from rightsizer.errors import BadInput
from rightsizer.eventlog.profile import RunProfile, Stage
from rightsizer.findings.kinds.table import KINDS
from rightsizer.findings.pricing import saving_alone, saving_together
from rightsizer.findings.records import Finding, Findings
from rightsizer.findings.run import PricedRun
from rightsizer.findings.steps import Span, cover
from rightsizer.findings.waste import IdleTime, SlowStage, Waste
from rightsizer.findings.wording import counted
from rightsizer.spark.prices import Billing

LEAST_SHARE = 0.03
MOST_FINDINGS = 8
_LEAST_S = 0.4
"""Less than this is the jitter of a warm JVM, however short the run."""
_JVM_CALL_SITE = re.compile(
    r" at (<unknown>|\w+Accessor\w*\.java):\d+|.* at (CompletableFuture|FutureTask)\.java:\d+"
)
"""PySpark's calls and adaptive execution's stages are named after the JVM's own plumbing."""
Priced = list[tuple[float, Waste]]


def findings_of(profile: RunProfile, billing: Billing) -> Findings:
    try:
        run = PricedRun(profile, billing)
    except BadInput:
        return _unchecked("a valid size")
    if not run.end_s:
        return _unchecked("a duration")
    if not run.stages or not profile.executors:
        return _unchecked("executors' times" if run.stages else "finished stages")
    if not (cost := run.cost(0, run.end_s)):
        return _unchecked("a cost")
    unchecked = {name: missing for name, kind in KINDS.items() if (missing := kind.missing_data(run))}
    wastes = {name: list(kind.find(run)) for name, kind in KINDS.items() if name not in unchecked}
    slows, least = _assign_stages(run, wastes), max(LEAST_SHARE, _LEAST_S / run.end_s)
    found: list[Finding] = []
    taken: list[Span] = []
    for name, own in wastes.items():
        priced = [*_replayed(run, slows[name], least * cost), *_still_idle(own, taken)]
        for site, group in _groups(priced, least * cost):
            if (share := sum(dollars for dollars, _ in group) / cost) >= least:
                found.append(_finding(name, share, site, group))
                taken += [waste.span for _, waste in group if isinstance(waste, IdleTime)]
                taken += [run.span_of(waste.stage) for _, waste in group if isinstance(waste, SlowStage)]
    return Findings(_capped(sorted(found, key=lambda each: -each.share)[:MOST_FINDINGS]), unchecked)


def _unchecked(missing: str) -> Findings:
    return Findings(unchecked=dict.fromkeys(KINDS, missing))


def _assign_stages(
    run: PricedRun, wastes: dict[str, list[Waste]]
) -> dict[str, list[tuple[float, SlowStage]]]:
    """A stage goes to the kind whose fix would save the most there."""
    best: dict[tuple[int, int], tuple[float, str, SlowStage]] = {}
    for name, own in wastes.items():
        for slow in (waste for waste in own if isinstance(waste, SlowStage)):
            key, dollars = (slow.stage.id, slow.stage.attempt), saving_alone(run, slow)
            if dollars > best.get(key, (0,))[0]:
                best[key] = dollars, name, slow
    slows = defaultdict(list)
    for dollars, name, slow in best.values():
        slows[name].append((dollars, slow))
    return slows


def _replayed(run: PricedRun, slows: list[tuple[float, SlowStage]], least: float) -> Priced:
    """They are replayed together, since two stages side by side must both be fixed to save anything."""
    rough = sum(dollars for dollars, _ in slows)
    if rough < least / 4:
        return []
    saved = saving_together(run, [slow for _, slow in slows])
    return [(saved * dollars / rough, slow) for dollars, slow in slows]


def _still_idle(wastes: Iterable[Waste], taken: list[Span]) -> Priced:
    """Prices idle time, leaving out what an earlier kind has already counted."""
    counted_s = cover(taken)
    return [
        (waste.dollars * (1 - counted_s.area(*waste.span) / length), waste)
        for waste in wastes
        if isinstance(waste, IdleTime) and (length := waste.span[1] - waste.span[0]) > 0
    ]


def _groups(priced: Priced, least: float) -> list[tuple[str, Priced]]:
    """Groups waste by call site and fix. Call sites that are too small alone are pooled under no site."""
    by_site: dict[tuple[str, str], Priced] = defaultdict(list)
    for dollars, waste in priced:
        if dollars > 0:
            by_site[_site(waste.place), _fix_without_numbers(waste)].append((dollars, waste))
    groups: dict[tuple[str, str], Priced] = defaultdict(list)
    for (site, fix), group in by_site.items():
        groups[site if sum(dollars for dollars, _ in group) >= least else "", fix] += group
    return [(site, group) for (site, _), group in groups.items()]


def _finding(kind: str, share: float, site: str, group: Priced) -> Finding:
    worst = max(group, key=lambda priced: priced[0])[1]
    where, place = _site(worst.place), worst.place
    key = crc32(f"{re.sub(r':[0-9]+', '', site)} {_fix_without_numbers(worst)}".encode())
    if isinstance(place, Stage):
        others = len({waste.place.id for _, waste in group if isinstance(waste.place, Stage)}) - 1
        stage = f"{worst.when if isinstance(worst, IdleTime) else ''} stage {place.id}".lstrip()
        stages = f"{stage} and {counted(others, 'other')}" if others else stage
        where = f"{stages}, {where}" if where else stages
    return Finding(
        kind=kind, share=share, where=where, evidence=worst.evidence, fix=worst.fix, key=f"{kind}-{key:08x}"
    )


def _fix_without_numbers(waste: Waste) -> str:
    """The fix, without the numbers that change from run to run."""
    return re.sub(r"[0-9][0-9,]*", "", waste.fix)


def _site(place: Stage | str) -> str:
    """The call site, and the operator most likely to explain the stage's cost."""
    if isinstance(place, str):
        return place
    notable = ("Python", "Pandas", "Window", "Join", "Scan", "Aggregate", "")
    operator = next((each for word in notable for each in place.operators if word in each), "")
    return ", ".join(filter(None, [_JVM_CALL_SITE.sub("", place.name), operator]))


def _capped(found: list[Finding]) -> list[Finding]:
    """Stages of different kinds that ran side by side can each claim the same time, so cap the sum at 1."""
    whole = max(1, sum(each.share for each in found))
    return [replace(each, share=int(1000 * each.share / whole) / 1000) for each in found]
