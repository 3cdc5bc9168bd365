"""Whether a job's tasks may run twice. A rescue repeats some, so memory shrinks only where they may."""

from collections.abc import Collection, Sequence
from typing import NamedTuple, Protocol

from rightsizer.eventlog.profile import RunProfile
from rightsizer.spark.stated import Stated

TRUSTED_AFTER = 3
"""Releases in a row whose tasks may repeat, after which a new one need not show that first."""
_SIGNS = {
    "outside_effects": "its tasks write outside Spark's commit, as through JDBC, Kafka or foreach",
    "user_code": "its tasks run your own code, such as a UDF, and no log shows what that does",
    "nondeterministic": "it shuffles a nondeterministic value, which a repeated task would change",
}


class RepeatPolicy(Protocol):
    @property
    def rerunnable(self) -> bool: ...
    @property
    def repeatable_tasks(self) -> bool | None: ...


class Repeats(NamedTuple):
    why_not: str = ""
    by_history: bool = False
    """Nobody has said so. The job's runs have only shown nothing against it."""


def may_repeat(
    hazards: Collection[str], releases: Sequence[str], policy: RepeatPolicy, stated: Stated, code: str
) -> Repeats:
    if policy.repeatable_tasks is False:
        return Repeats("It can't rescue memory, since its policy has repeatable_tasks: false.")
    if policy.repeatable_tasks or policy.rerunnable:
        return Repeats()
    # Speculation and Spot both repeat tasks already, by the owner's own choice.
    if (stated.speculation or stated.spot_executors) and "outside_effects" not in hazards:
        return Repeats()
    why = next((words for hazard, words in _SIGNS.items() if hazard in hazards), None)
    if not why and code not in releases and len(releases) < TRUSTED_AFTER:
        why = f"no log of {'this release' if releases else 'the job'} has yet shown what its tasks do"
    if not why:
        return Repeats(by_history=True)
    return Repeats(
        f"It can't rescue memory, since a rescue runs some tasks twice, and {why}. "
        "If running a task twice does no harm, set repeatable_tasks: true."
    )


def releases_after(releases: Sequence[str], code: str, profile: RunProfile | None) -> list[str]:
    """A run with no plan in its log, or one that stopped part of the way, shows nothing either way."""
    if profile and _SIGNS.keys() & set(profile.hazards):
        return []
    shown = profile and code and profile.tasks_checked and profile.whole and profile.outcome == "succeeded"
    return [*releases, code][-TRUSTED_AFTER:] if shown and code not in releases else list(releases)
