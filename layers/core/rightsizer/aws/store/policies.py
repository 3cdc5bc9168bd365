"""A job's policy before any override: the configuration's, and what an upgrade carried over."""

from rightsizer.aws.store.jobs import JobSummary, summary_record
from rightsizer.config.model import Config
from rightsizer.sizing.policy import Policy


def configured_policy(job: str, config: Config, *, observed: bool) -> Policy:
    summary = summary_record(job).read() if observed and config.leaves_mode_open(job) else None
    return policy_given(job, config, summary, observed=observed)


def policy_given(job: str, config: Config, summary: JobSummary | None, *, observed: bool) -> Policy:
    keeps_apply = summary is not None and summary.sized_before_upgrade and config.leaves_mode_open(job)
    return config.policy_for(job, observed=observed and not keeps_apply)
