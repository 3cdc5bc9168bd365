"""The signs by which the plugin knows a lack of memory and a job's own code, from the log reader's tables."""

import re
from base64 import urlsafe_b64encode
from collections.abc import Collection, Iterable, Sequence

from rightsizer.spark.causes import WORDINGS, Cause
from rightsizer.spark.plugin import NET, RESCUABLE
from rightsizer.spark.task_code import OUTSIDE_WRITE, PLAN_SIGNS, STAGE_SIGNS

_HARMLESS = "-"
_WORKER_KILLED = "python worker exited unexpectedly"


def sign_properties() -> dict[str, str]:
    """A heartbeat time-out is no sign, since a lost node reads the same."""
    # With cgroup v1 the kernel kills only the pod's largest process, and the task hears no more than this.
    worker = next(
        (place for place, (_, wording) in enumerate(WORDINGS) if re.search(wording, _WORKER_KILLED)),
        len(WORDINGS),
    )
    of_tasks: list[tuple[Cause, str]] = [
        *WORDINGS[:worker],
        ("container_oom", _WORKER_KILLED),
        *WORDINGS[worker:],
    ]
    # EMR's kill -9 hook turns heap exhaustion into exit code 137. A task's own 137 is another program's.
    lacks = set(RESCUABLE) - {"gc_stall"}
    return {
        NET + "lossSigns": _of_memory(WORDINGS, lacks),
        NET + "taskSigns": _of_memory(of_tasks, lacks - {"sigkill"}),
    }


def task_code_signs() -> dict[str, str]:
    """For a run whose tasks may repeat only because its history shows none of the job's own code in them."""
    of_plans = [("outside_effects", OUTSIDE_WRITE), *((sign.hazard, sign.pattern) for sign in PLAN_SIGNS)]
    return {NET + "stageSigns": _encoded(STAGE_SIGNS), NET + "planSigns": _encoded(of_plans)}


def _of_memory(wordings: Sequence[tuple[Cause, str]], signs: Collection[Cause]) -> str:
    """The first match decides, so other causes matter only as far as they rank before a sign."""
    last = max(place for place, (cause, _) in enumerate(wordings) if cause in signs)
    return _encoded((cause if cause in signs else None, wording) for cause, wording in wordings[: last + 1])


def _encoded(signs: Iterable[tuple[str | None, str]]) -> str:
    text = "\n".join(f"{name or _HARMLESS} {pattern}" for name, pattern in signs)
    return urlsafe_b64encode(text.encode()).decode().rstrip("=")
