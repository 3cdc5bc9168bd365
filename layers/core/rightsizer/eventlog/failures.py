"""Why something failed, from the words of Spark, Kubernetes, YARN and EMR."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field

from rightsizer.errors import BadInput
from rightsizer.eventlog.codecs import Corrupt, decompress
from rightsizer.eventlog.files import File
from rightsizer.eventlog.limits import Allowance, whole_lines
from rightsizer.eventlog.profile import Cause

_EXIT = r"exit(?:ed with)?[ _]?(?:code|status)(?: is)?[:= ]{0,3}"
# The first match decides. Kubernetes reports exit 137 for an eviction too, so its stated reasons come first.
_WORDINGS: list[tuple[Cause, str]] = [
    (
        "disk_full",
        r"no space left on device|ephemeral[- ](local )?storage|usage of emptydir volume|diskpressure"
        r"|disk quota exceeded|local-dirs (are bad|usable space)",
    ),
    ("driver_oom", r"not enough memory to build and broadcast"),
    (
        "container_oom",
        r"oomkilled|exceeding (physical |virtual )?memory limits|beyond (the ')?(physical|virtual)'? memory"
        r"|unable to create (new )?native thread|\bmemoryerror\b|arraymemoryerror|cannot allocate memory",
    ),
    # No heap is large enough for these: a GPU's memory, and the JVM's longest array.
    ("application", r"\brmm\b|gpu ?outofmemory|gpu\w*oom|cudaerror|array size exceeds vm limit"),
    ("heap_oom", rf"outof(direct)?memoryerror|java heap space|gc overhead limit exceeded|{_EXIT}52\b"),
    (
        "executor_lost",
        r"\bevicted\b|deleted by a user or the framework|not found in the cluster|\*lost\* node|preempted"
        r"|node ?shutdown|spot (instance )?(interruption|termination|preemption)",
    ),
    ("sigkill", rf"{_EXIT}137\b"),
    ("gc_stall", r"heartbeat timed out"),
    (
        "capacity",
        r"insufficient (\w+ )?(cpu|memory|capacity|resources)|failedscheduling|unschedulable|exceeded quota"
        r"|has not accepted any resources|job-start-timeout|(stuck|timed out) in (the )?submitted"
        r"|(not|n't) have (enough|sufficient) (\w+ )?(resources|capacity)",
    ),
    (
        "executor_lost",
        rf"{_EXIT}143\b|executorlostfailure|fetchfailed|remote rpc client disassociated|(worker|slave) lost"
        r"|max number of executor failures",
    ),
    ("unknown", r"python worker exited unexpectedly"),
]
_PATTERNS = [(cause, re.compile(wording)) for cause, wording in _WORDINGS]
_RELEASED = re.compile(
    rf"decommission|killed by (the )?driver|driver (requested|terminated|commanded)|{_EXIT}0\b"
    r"|during shutdown|executor (is |was )?idle|cluster (downsizing|termination)|autoscal"
    r"|explicit termination request|dynamic allocation",
    re.IGNORECASE,
)
_GRAVEST_FIRST: tuple[Cause, ...] = (
    "driver_oom",
    "container_oom",
    "heap_oom",
    "disk_full",
    "gc_stall",
    "sigkill",
    "executor_lost",
    "capacity",
    "application",
    "unknown",
)
_LONGEST_TEXT = 20_000


def by_gravity(causes: Iterable[Cause]) -> list[Cause]:
    """Causes ahead of their consequences: an executor that runs out of memory is then lost."""
    return sorted(set(causes), key=_GRAVEST_FIRST.index)


def cause_in_text(text: str) -> Cause | None:
    """The cause that a message states, if any."""
    if len(text) > 2 * _LONGEST_TEXT:
        text = text[:_LONGEST_TEXT] + text[-_LONGEST_TEXT:]
    # A pod's report covers its sidecars, whose memory is not Spark's.
    summary, *containers = text.lower().split("container name: ")
    spark = [container for container in containers if container.startswith("spark-kubernetes-")]
    text = " ".join([summary, *(spark or containers)])
    return next((cause for cause, pattern in _PATTERNS if pattern.search(text)), None)


def cause_of_loss(reason: str) -> Cause | None:
    """Why an executor went. None if it was released on purpose."""
    cause = cause_in_text(reason)
    if cause in (None, "executor_lost", "sigkill") and _RELEASED.search(reason.split("container name: ")[0]):
        return None
    return cause or "executor_lost"


_LOG_RECORD = re.compile(rb'\[?\d{2,4}[/-]\d\d[/-]\d\d[ T]\d\d:\d\d|\{"ts":')
_FROM_EXECUTOR = re.compile(
    rb"Lost task|Lost executor|Job aborted|thrown from the Python worker|failed in \d"
)
_UNCAUGHT = re.compile(
    rb'Exception in thread "main"|Traceback \(most recent call last\)'
    rb"|.{0,120}?(User class threw exception|User application exited with|Final app status: FAILED"
    rb"|stopping with exitCode [1-9]|Max number of executor failures)"
)
_NOTABLE = re.compile(rb"Error|Exception|exit|Exit|Lost |enough memory|No space|accepted any|OOMKilled")


@dataclass
class DriverReport:
    """What the driver's stderr tells."""

    seen: set[Cause] = field(default_factory=set)
    """Causes in the driver itself, whether or not it went on."""
    fatal: Cause | None = None
    """Set if the driver's last act was to fail."""
    _relayed: bool = False
    _uncaught: bool = False
    _in_hook: bool = False
    _starved: bool = False

    def _read(self, line: bytes) -> None:
        if _LOG_RECORD.match(line):
            self._relayed = self._uncaught = False
            self._follow_progress(line)
        if _UNCAUGHT.match(line) and not (self._relayed and line.startswith(b"Traceback")):
            self._uncaught = True
            self.fatal = self.fatal or ("capacity" if self._starved else "application")
        # Executors' errors are quoted here too, and say nothing of the driver's memory.
        self._relayed = self._relayed or bool(_FROM_EXECUTOR.search(line))
        if _NOTABLE.search(line) and not line.startswith((b"\tat ", b"  File ")):
            self._note(line)

    def _follow_progress(self, line: bytes) -> None:
        if b"Starting job: " in line or b"Got job " in line:
            self.fatal = None
        elif b"Finished task " in line:
            self._starved = False
        elif b"from shutdown hook" in line:
            self._in_hook = True
        elif b"Successfully stopped SparkContext" in line and not self._in_hook:
            # The program outlived any traceback that it printed, and stopped Spark itself.
            self.fatal = None if self.fatal == "application" else self.fatal

    def _note(self, line: bytes) -> None:
        # Java options and the launch command name the error without its being thrown.
        cause = cause_in_text(line.replace(b"OnOutOfMemoryError", b"").decode(errors="replace"))
        if cause == "capacity":
            self._starved = True
        elif cause in ("heap_oom", "driver_oom") and not self._relayed and b"xecutor" not in line:
            self.seen.add("driver_oom")
            self.fatal = "driver_oom"
        elif cause and self._uncaught and self.fatal == "application":
            self.fatal = "driver_oom" if cause == "container_oom" and not self._relayed else cause


def read_stderr(stderr: File) -> DriverReport:
    report = DriverReport()
    # A damaged stderr tells what it can, and never costs the log beside it.
    with suppress(Corrupt, BadInput):
        for line in _lines(stderr):
            report._read(line[:_LONGEST_TEXT])
    return report


def cause_in_stderr(stderr: File) -> Cause | None:
    """Why the driver failed, for a run that is known to have."""
    report = read_stderr(stderr)
    return report.fatal or next(iter(report.seen), "capacity" if report._starved else None)


def _lines(file: File) -> Iterator[bytes]:
    with closing(file.open()) as stream:
        for lines in whole_lines(Allowance(file.size).spend(decompress(stream.read(8), stream))):
            yield from lines
