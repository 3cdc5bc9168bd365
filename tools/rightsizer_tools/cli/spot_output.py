"""What Spot would save and risk across a fleet, for `jobs`."""

from collections.abc import Sequence

from rightsizer.execution.next_run import DAYS_A_MONTH
from rightsizer.spot.wording import advice_in_words
from rightsizer_tools.cli.control_output import say
from rightsizer_tools.control.roster import Member
from rightsizer_tools.terminal import print_table
from rightsizer_tools.wording import dollars, duration, percent

_LISTED = 20


def print_spot(members: Sequence[Member]) -> dict[str, str]:
    """Lists the jobs that would gain most. Returns why each of the others stays where it is."""
    found = [
        (member, summary.advice.spot, summary.advice.spot.saving * summary.runs_a_day * DAYS_A_MONTH)
        for member in members
        if (summary := member.summary) and summary.advice and summary.advice.spot
    ]
    gaining = sorted((each for each in found if each[2] and not each[1].why_not), key=lambda each: -each[2])
    rows = [
        (
            member.name,
            member.policy.spot,
            percent(spot.share),
            dollars(monthly),
            percent(spot.chance),
            duration(spot.worst_delay_s),
        )
        for member, spot, monthly in gaining[:_LISTED]
    ]
    if rows:
        print_table(
            ("Job", "Spot", "Share", "Saves a month", "Runs hit", "Worst delay"), rows, "With spot: auto"
        )
    if any(spot.assumes_on_demand for _, spot, _ in gaining):
        say("A job saves that if it runs On-Demand today. A request that names no capacity type may not.")
    if gaining[_LISTED:]:
        say(f"{len(gaining) - _LISTED:,} other jobs would gain too. Add --json.")
    return {
        member.name: spot.why_not or advice_in_words(spot, switched_on=member.policy.spot == "auto")
        for member, spot, monthly in found
        if spot.why_not or not monthly
    }
