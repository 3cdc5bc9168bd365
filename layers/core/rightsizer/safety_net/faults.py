"""Whether the plugin is why a run failed, from what its driver and spark-submit printed."""

import re
from collections.abc import Iterable
from datetime import timedelta

from rightsizer.safety_net.records import Fault
from rightsizer.spark.diagnosis import cause_in_text
from rightsizer.spark.plugin import JAR

# Every run that carries the plugin logs its names, so only an error's own line counts.
_ERROR = re.compile(r"(Exception|Error): ")
_CLASSES = re.compile(r"rightsizer[./]plugin[./]")
_FRAME = re.compile(r"\s+at (\S{0,100}/)?rightsizer\.plugin\.")
_PLUGIN_SPOKE = re.compile(r"Safety net (ready|off)|The safety net is off")
_JOB_BEGAN = re.compile(
    r"SparkContext|DAGScheduler|Traceback \(most recent|JavaMainApplication\.start|PythonRunner"
)
_PREPARING = "SparkSubmit.prepareSubmitEnvironment"
_MESSAGE = re.compile(r"\b(WARN|INFO|ERROR)\b|Exception in thread|Traceback \(most recent")
_POINTS_TO_LOGS = re.compile(r"refer\b.{0,20}\blogs", re.IGNORECASE)
_NAMES_DRIVER = re.compile(r"spark container|driver|\bpod\b|\bnode\b", re.IGNORECASE)
_LONGEST_SUBMISSION = timedelta(minutes=3)
"""For the submitter's pod to start and fail. A run that lasted longer may have had a driver."""


def fault_in(lines: Iterable[str], *, began: bool, reported: bool) -> Fault | None:
    """`began` and `reported` say whether the job and the plugin are known from elsewhere to have started."""
    names_jar = names_class = preparing = warning = False
    for line in lines:
        began = began or bool(_JOB_BEGAN.search(line))
        reported = reported or bool(_PLUGIN_SPOKE.search(line))
        if message := _MESSAGE.search(line):
            warning = message[1] == "WARN"
        if warning:  # the run went on after it, and after the trace below it
            continue
        preparing = preparing or _PREPARING in line
        if error := _ERROR.search(line):
            # A full disk refuses the jar as it would any file.
            names_jar = names_jar or (JAR in line[error.end() :] and cause_in_text(line) != "disk_full")
            names_class = names_class or bool(_CLASSES.search(line, error.end()))
        elif _FRAME.match(line):
            names_class = True
    # A plugin that has reported catches its own errors, and logs them.
    if names_class and not reported:
        return "plugin"
    if names_jar:
        return "plugin" if began or reported else "download"
    return "submit" if preparing and not (began or reported) else None


def failed_at_submitter(state_details: str, lasted: timedelta) -> bool:
    """For a run that left no log, though its job's logs do arrive. EMR names the driver when that fails."""
    only_points = _POINTS_TO_LOGS.search(state_details) and not _NAMES_DRIVER.search(state_details)
    return bool(only_points) and lasted <= _LONGEST_SUBMISSION


def may_run_again(fault: Fault | None, rerunnable: bool) -> bool:
    """A plugin loads after the job's `main` has begun, and that may have had effects."""
    return fault in ("download", "submit") or (fault == "plugin" and rerunnable)
