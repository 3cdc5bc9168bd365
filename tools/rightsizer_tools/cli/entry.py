"""The `rightsizer` executable. It answers `--help` itself, since importing click takes most of that time."""

import gc
import os
import sys

SECTIONS = {
    "From event logs, with nothing deployed": {
        "profile": "Show what a run used",
        "findings": "Say why runs are wasteful, what that costs, and what to change",
        "recommend": "Advise the next run's size",
        "predict": "Predict a run's duration on another executor count",
        "backtest": "Replay a history, and report prediction error and saving",
        "shape": "Replay a run, handing back the executors it can't use",
    },
    "The stack": {
        "demo": "Watch the stack size real Spark jobs on this machine",
        "validate": "Check rightsizer.yaml",
        "run": "Run a job, on the deployed stack or --local",
        "jobs": "List jobs with their sizes and savings",
        "statement": "Show a month's cost and saving, by team and job",
        "history": "Show a job's runs and decisions",
        "explain": "Say whether sizing, the job or the cluster is to blame for a run",
        "backfill": "Load past runs, so that jobs skip the cold start",
        "init": "Write a first rightsizer.yaml from a cluster's recent runs",
        "doctor": "Check a deployment, and say how to fix it",
        "prewarm": "Print manifests that start nodes before the runs that need them",
        "flow": "Simulate and plan stream, compute and table capacity",
    },
    "Look": {
        "console": "Browse jobs and flows in a web page",
        "report": "Write the fleet and job pages as HTML, and the figures as CSV",
    },
    "Control, without a redeploy": {
        "pause": "Stop changing jobs, a team, a flow or everything",
        "resume": "Undo a pause",
        "pin": "Fix parts of a job's size",
        "mode": "Set jobs, a team or a flow to apply, shadow or off",
        "forget": "Drop what was learnt of a job",
        "eject": "Pause everything and export sizes, before removing the stack",
    },
}


def help_text() -> str:
    text = (
        "Usage: rightsizer [OPTIONS] COMMAND [ARGS]...\n\n"
        "  Size Spark runs on EMR on EKS from their history.\n"
    )
    options = {"--version": "Show the version and exit", "-h, --help": "Show this message and exit"}
    for title, rows in {"Options": options, **SECTIONS}.items():
        text += f"\n{title}:\n" + "".join(f"  {name:10}  {summary}\n" for name, summary in rows.items())
    return text


def run() -> None:
    if sys.argv[1:] in (["--help"], ["-h"]):
        sys.stdout.write(help_text())
        return
    # NumPy would start a thread on every core, and no matrix here is large enough to gain from them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports create many objects and little garbage, so collecting after every 700 is wasted work.
    gc.set_threshold(50_000)
    from rightsizer_tools.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # so that the interpreter doesn't walk every object once more as it exits
