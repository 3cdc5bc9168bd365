"""A decision in words: one sentence for the person on call, then whatever is new since the last run."""

import re
from collections.abc import Sequence
from itertools import takewhile

from rightsizer.sizing.evidence.evidence import Evidence
from rightsizer.sizing.limits.limit import Kind, Limit
from rightsizer.spark.causes import CAUSES
from rightsizer.spark.dimensions import Size
from rightsizer.spark.size import describe, within

SAVES_NOTHING = "It saves nothing"
_MAY_FAIL = (
    "That is less memory than its runs show to be safe, so the run may fail. Raise the request, or the limit "
    "that holds it back."
)


def explain(
    evidence: Evidence,
    size: Size,
    own: list[str],
    limits: Sequence[Limit],
    bound: Sequence[Limit],
    advice_only: str,
) -> list[str]:
    """`own` are the strategy's reasons, its verdict first. `bound` are the limits that the size rests on."""
    # A remedy that a stronger limit cut short is still the reason for the size, so it comes first.
    remedies = [limit for limit in limits if limit.kind == Kind.REMEDY and limit.presses_on(size)]
    unchanged = evidence.latest is not None and evidence.latest.size == size
    if unchanged and size != evidence.asked and within(size, evidence.asked):  # the setback is old news
        remedies = []
    denied = [limit for limit in limits if limit.kind != Kind.PLAIN and limit.lacks_memory(size)]
    if remedies:  # they are why it saves nothing
        own = [reason for reason in own if not reason.startswith(SAVES_NOTHING)]
    lead, *details = [*(limit.reason for limit in remedies[:-3:-1]), *own]
    # Overhead is too small a part of a pod to be the reason for saving nothing.
    obstacle = next((limit for limit in bound if limit.at_least.keys() != {"overhead_mib"}), None)
    if not remedies and size != evidence.asked:
        verb = "Keep" if unchanged else "Use"
        lead = _after(f"{verb} {describe(size)}", lead)
    elif not remedies and obstacle and lead.startswith(SAVES_NOTHING):
        details.insert(0, lead.replace(SAVES_NOTHING + ":", "Otherwise,"))
        lead, bound = _after(SAVES_NOTHING, obstacle.reason), [each for each in bound if each != obstacle]
    details += [limit.reason for limit in (*bound, *denied)]
    if (last := evidence.latest) and last.failure and not remedies:
        details.append(f"The last run failed because {CAUSES[last.failure].description} ({last.failure}).")
    said = takewhile(lambda run: run.decision and run.decision.size == size, reversed(evidence.same_request))
    old = {_gist(reason) for run in said if run.decision for reason in run.decision.reasons}
    # A job that saves nothing says why every time.
    details = [reason for reason in details if size == evidence.asked or _gist(reason) not in old]
    return list(dict.fromkeys(filter(None, [lead, *details, _MAY_FAIL * bool(denied), advice_only])))


def _after(opening: str, sentence: str) -> str:
    return f"{opening}: {sentence[0].lower()}{sentence[1:]}"


def _gist(reason: str) -> str:
    return re.sub(r"[\d,.]+", "", reason)
