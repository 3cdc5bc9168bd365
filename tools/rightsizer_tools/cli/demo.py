from datetime import timedelta

import click

from rightsizer import clock
from rightsizer_tools.cli.run_table import print_runs
from rightsizer_tools.demo import fleet
from rightsizer_tools.demo.flow import show_flow_demo
from rightsizer_tools.demo.sizing import Demo, run_demo
from rightsizer_tools.demo.story import NIGHTS, SALES, Story
from rightsizer_tools.local.kubernetes.image import has_java
from rightsizer_tools.run_text import run_document
from rightsizer_tools.terminal import err, json_option, out, print_json, printable
from rightsizer_tools.wording import percent


@click.command()
@click.option("--replay", is_flag=True, help="Replay recorded logs in place of running Spark.")
@click.option(
    "--days", type=click.IntRange(NIGHTS, 400), default=fleet.DAYS, help="Of the simulated fleet's history."
)
@click.option(
    "--flow", is_flag=True, help="Drive a stream, a compute tier and a table through a day instead."
)
@json_option
def command(replay: bool, days: int, flow: bool, as_json: bool) -> None:
    """Watch a job shrink, meet a heavy night and be rescued. It needs Node.js and Java, but no AWS."""
    if flow:
        show_flow_demo(as_json)
        return
    if not replay and not has_java():
        err.print("Java is not installed, and Spark needs it. Install Java 17 to see a real run.")
        replay = True
    if replay:
        err.print("Recorded logs are replayed: no Spark runs.")
    demo = run_demo(Story(real_nights=() if replay else (NIGHTS,)), days)
    if as_json:
        runs = {job: [run_document(stored) for stored in runs] for job, runs in demo.jobs.items()}
        print_json({"replayed": replay, "jobs": runs, "heavy_night": demo.heavy_night})
    else:
        _tell(demo, replay)


def _tell(demo: Demo, replay: bool) -> None:
    *_, shrunk, heavy = (stored.run for stored in demo.jobs[SALES])
    out.print()
    print_runs(demo.jobs[SALES], SALES)
    if shrunk.cost and shrunk.saving:
        share = percent(shrunk.saving / (shrunk.cost + shrunk.saving))
        out.print(f"\nBefore the heavy night it cost {share} less than its request.")
    if heavy.rescued:
        out.print(
            "On the heavy night an executor ran out of memory, and the safety net gave its memory back."
        )
    out.print(f"\n$ rightsizer explain {SALES} --demo", style="bold")
    out.print(printable(demo.heavy_night.as_text()))
    month = f"{clock.now().replace(day=1) - timedelta(days=1):%Y-%m}"
    out.print(
        f"\n{'Every night was' if replay else 'The heavy night ran on real Spark. The others were'} replayed "
        "from real runs. AWS is simulated, and so are the jobs named simulated.*. Next:\n"
        f"  rightsizer console --demo\n  rightsizer findings --demo\n"
        f"  rightsizer statement --demo --month {month}"
    )
