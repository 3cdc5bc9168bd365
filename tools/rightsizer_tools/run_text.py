"""A recorded run in words and as JSON, for commands and the console."""

from typing import Any

import msgspec

from rightsizer.aws.store.jobs import StoredRun
from rightsizer.sizing.records import Run
from rightsizer_tools.wording import dollars


def reasons_of(stored: StoredRun) -> list[str]:
    return [
        *(stored.run.decision.reasons if stored.run.decision else []),
        *stored.notes,
        *filter(None, [cost_after_help(stored.run), stored.net.reason]),
    ]


def cost_after_help(run: Run) -> str | None:
    """What the run cost, if the safety net had to give it memory or executors."""
    if not (run.rescued or run.restored) or run.cost is None:
        return None
    if not run.saving:
        return f"In all, the run cost {dollars(run.cost)}."
    against = f"{dollars(abs(run.saving))} {'less' if run.saving > 0 else 'more'}"
    return f"In all, the run cost {dollars(run.cost)}, an estimated {against} than its request."


def run_document(stored: StoredRun) -> dict[str, Any]:
    document: dict[str, Any] = msgspec.to_builtins(stored)
    return document.pop("run") | document | {"reasons": reasons_of(stored)}  # type: ignore[no-any-return]


def net_action(run: Run) -> str | None:
    """What the safety net did about a lack of memory or executors, in a few words."""
    if run.rescued:
        return "rescued" if run.larger_pods_came else "no larger pods came"
    return "restored" if run.restored else None


def result_of(stored: StoredRun) -> str:
    remark = stored.run.failure or net_action(stored.run)
    return f"{stored.run.outcome} ({remark})" if remark else stored.run.outcome
