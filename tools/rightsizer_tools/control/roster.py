"""Every job that the stack knows, with its team and the policy that its next run gets."""

from dataclasses import dataclass, replace

from msgspec import structs

from rightsizer.aws.store.controls import Controls, all_controls, controls_for_job
from rightsizer.aws.store.jobs import JobSummary, fleet, summary_record
from rightsizer.aws.store.policies import policy_given
from rightsizer.config.model import Config
from rightsizer.config.teams import tagged_team
from rightsizer.sizing.policy import Policy


@dataclass(frozen=True, kw_only=True)
class Member:
    name: str
    team: str | None
    summary: JobSummary | None
    controls: Controls
    """Paused also where everything is."""
    configured: Policy
    policy: Policy
    """With the overrides."""


def roster(config: Config) -> list[Member]:
    """By name. Two queries serve the whole fleet."""
    summaries = {summary.job: summary for summary in fleet()}
    overrides = [each for each in all_controls() if each.described()]
    own = {each.name: each for each in overrides if each.scope == "job"}
    all_paused = any(each.scope == "everything" for each in overrides)
    members = []
    for name in sorted({*config.jobs, *summaries, *own}):
        controls = own.get(name) or Controls(scope="job", name=name)
        controls = structs.replace(controls.under(config), paused=controls.paused or all_paused)
        members.append(_member(name, config, summaries.get(name), controls))
    # People tag one team as both `Risk` and `risk`.
    spellings = {team.casefold(): team for team in sorted({each.team for each in members if each.team})}
    return [replace(each, team=each.team and spellings[each.team.casefold()]) for each in members]


def member_of(name: str, config: Config) -> Member:
    return _member(name, config, summary_record(name).read(), controls_for_job(name))


def _member(name: str, config: Config, summary: JobSummary | None, controls: Controls) -> Member:
    job = config.job(name)
    configured = policy_given(name, config, summary, observed=summary is None or summary.latest.observed)
    return Member(
        name=name,
        team=job.team or tagged_team(job.request or {}, config) or (summary.team if summary else None),
        summary=summary,
        controls=controls,
        configured=configured,
        policy=controls.over(configured),
    )
