"""Guards to take out of the product, each of whose absence the campaign must notice."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from itertools import count
from typing import Any, NamedTuple
from unittest.mock import patch

from rightsizer.aws.emr import runs
from rightsizer.aws.store.table import Item


class Guard(NamedTuple):
    target: str
    replacement: Callable[..., Any]
    protects: str
    """The invariant that must break without it."""
    needs_flow: bool = False

    def removed(self) -> AbstractContextManager[Any]:
        return patch(f"rightsizer.{self.target}", self.replacement)


_start, _lock = runs.start, Item._handle_version_attribute
# Counted, not random: a run's fate follows from its token, and a seed must repeat itself.
_tokens = count()
GUARDS = {
    "claim": Guard("execution.order.Order.trigger_or", lambda _, execution: execution, "runs once"),
    "client-token": Guard(
        "aws.emr.runs.start", lambda request, _: _start(request, f"token-{next(_tokens)}"), "runs once"
    ),
    "search-before-restart": Guard("aws.emr.runs.find", lambda *_: None, "runs once"),
    "line": Guard("execution.claim._has_turn", lambda *_: True, "no overlap"),
    "cancel": Guard("aws.emr.runs.cancel", lambda _: None, "owned"),
    "reconciler": Guard("execution.reconcile._settle_open", lambda _: None, "ends"),
    "sweep": Guard("execution.reconcile.queue_missed_runs", lambda *_: None, "recorded once"),
    "conditional-writes": Guard(
        "aws.store.table.Item._handle_version_attribute",
        lambda *a, **k: (_lock(*a, **k), None)[1],
        "recorded once",
    ),
    "turns": Guard("execution.net._take_trial", lambda *_: True, "turns"),
    "notices": Guard("execution.notify._headline", lambda _: None, "told"),
    "bounds": Guard("sizing.limits.bounds._as_set", lambda _: [], "bounds"),
    "quota": Guard(
        "flow.quotas.ResizeQuota.permit", lambda _, proposed, *__, **___: proposed, "quota", needs_flow=True
    ),
}
