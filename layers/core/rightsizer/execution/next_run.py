"""What a job's next run gets. Every view asks here, and this asks `decide`, as Plan does."""

import hashlib
import logging
from dataclasses import dataclass
from datetime import datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from rightsizer.aws import deployment
from rightsizer.aws.emr.baseline import baseline_of, size_properties
from rightsizer.aws.emr.parsing import parse
from rightsizer.aws.store.controls import controls_for_job
from rightsizer.aws.store.jobs import JobSummary, Outlook, history_of, summary_record
from rightsizer.aws.store.nets import net_record, platform_record
from rightsizer.aws.store.policies import policy_given
from rightsizer.config.logical_date import render, with_dates_unfilled
from rightsizer.config.model import Config
from rightsizer.execution.net import relying_on
from rightsizer.execution.spot import cluster_to_watch, conditions_on, with_spot_advice
from rightsizer.money import dollars
from rightsizer.safety_net.readiness import readiness
from rightsizer.safety_net.records import JobNet, Net, PlatformState
from rightsizer.savings.schedule import with_control_turn
from rightsizer.sizing.coming import coming_context, missed_after, regular_runs
from rightsizer.sizing.decide import decide
from rightsizer.sizing.more_saving import more_saving
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, MoreSaving, Run, RunContext, SpotAdvice
from rightsizer.spark.dimensions import Size
from rightsizer.spark.job_request import JobRequest, properties_of
from rightsizer.spark.size import Request, size_of
from rightsizer.spot.conditions import Conditions
from rightsizer.spot.wording import advice_in_words

DAYS_A_MONTH = 30
_IF_SO = {
    "repeatable_tasks": "If running one of its tasks twice does no harm",
    "rerunnable": "If the whole job is safe to run twice",
    "disk": "If each executor has that much disk",
    "max_slowdown": "If it may take longer",
    "safety_net": "If it may carry the plugin",
}


class NextRun(Struct, frozen=True):
    size: Size
    reasons: list[str]
    sizing_is_on: bool
    more_saving: MoreSaving | None = None
    to_save_more: str | None = None
    spot_share: float = 0
    spot: SpotAdvice | None = None
    on_spot: str | None = None
    """`spot` in words, where `reasons` don't have it."""


@dataclass(frozen=True)
class Coming:
    """All that a job's next size depends on, besides its history."""

    policy: Policy
    """With any overrides."""
    written: JobRequest | None
    """Its request in the configuration. Without one, the next request is taken to be like the last."""
    known: JobNet
    platform: PlatformState | None
    conditions: Conditions

    @classmethod
    def read(cls, job: str, config: Config, policy: Policy, now: datetime) -> "Coming":
        known = net_record(job).read() or JobNet(job=job)
        platform = platform_record(known.platform.key).read() if known.platform else None
        conditions = conditions_on(cluster_to_watch(known, policy), now)
        return cls(policy, config.job(job).request, known, platform, conditions)

    def net(self, last: Run | None, now: datetime, *, paused: bool = False) -> Net:
        """If its code and what its request states are like the last run's."""
        stated = (last.request if last else Request(properties={})).stated
        code = last.context.traits.get("code", "") if last else ""
        return readiness(self.known, self.platform, self.policy, now, stated=stated, code=code, paused=paused)

    def request(self, history: list[Run], now: datetime, last: Run | None = None) -> Request | None:
        """`last` stands in for a history that was forgotten."""
        last = regular_runs(history)[-1] if history else last
        if not self.written:
            return last.request if last else None
        if not last:
            return baseline_of(parse(render(self.written, now)), history)
        sizes = self._written_sizes()
        return last.request if sizes is None else replace(last.request, properties=sizes)

    def _written_sizes(self) -> dict[str, str] | None:
        """None where a job template or a file has them, which the last run shows as well."""
        if not self.written or "jobTemplateId" in self.written:
            return None
        properties = properties_of(with_dates_unfilled(self.written))
        return None if "--properties-file" in properties else size_properties(properties)

    def outlook(self, history: list[Run], now: datetime, last: Run | None = None) -> Outlook:
        """With sizing switched on."""
        if not (request := self.request(history, now, last)):
            return Outlook()
        net = self.net(regular_runs(history)[-1] if history else last, now)
        policy, bare = self.policy.model_copy(update={"mode": "apply"}), coming_context(history, now)
        context = in_turn(relying_on(net, bare), self.known.job, history)
        decision = advice(request, history, policy, context, now)
        # While the net is on trial, a riskier setting would buy what the trial is about to give for nothing.
        settled = decision if net.state != "proving" else None
        more = more_saving(settled, request, history, policy, context, now) if settled else None
        return Outlook(
            decision and with_spot_advice(decision, request, history, policy, context, self.conditions, now),
            advice(request, history, policy, replace(bare, for_person=True), now),
            more,
            self._digest(net),
            missed_after(history, now),
        )

    def current(self, summary: JobSummary, now: datetime) -> Outlook:
        """The summary's own outlook where it still holds, so that a fleet's view reads few histories."""
        in_date = summary.advised_until is None or now <= summary.advised_until
        if in_date and summary.advised_under == self._digest(self.net(summary.latest.run, now)):
            return Outlook(*(getattr(summary, name) for name in Outlook._fields))
        return self.outlook(history_of(summary.job), now, summary.latest.run)

    def _digest(self, net: Net) -> str:
        sizes = self._written_sizes()
        facts = msgspec.json.encode(
            [
                self.policy.model_dump_json(exclude={"mode"}),
                net.can_restore,
                net.can_rescue,
                net.state == "proving",
                sizes,
                self.conditions,
            ]
        )
        return hashlib.sha256(facts).hexdigest()[:12]


def in_turn(context: RunContext, job: str, history: list[Run]) -> RunContext:
    """The stack's name is the key that places control runs, since Plan and every view can read it."""
    return with_control_turn(context, deployment.current().config.name, job, history)


def advice(
    request: Request, history: list[Run], policy: Policy, context: RunContext, now: datetime
) -> Decision | None:
    """None if sizing fails, which must not hold up a run's record or its result."""
    try:
        return decide(request, history, policy, context, now)
    except Exception:
        logging.getLogger(__name__).exception("Could not advise on a size")
        return None


def next_run(job: str, last: Run, now: datetime) -> NextRun:
    """After any override. `last` stands in for a history that was forgotten."""
    config, summary, controls = deployment.current().config, summary_record(job).read(), controls_for_job(job)
    policy = controls.over(
        policy_given(job, config, summary, observed=not summary or summary.latest.observed)
    )
    coming, history = Coming.read(job, config, policy, now), history_of(job)
    decision, _, more, *_ = coming.outlook(history, now, last)
    asked = size_of(coming.request(history, now, last) or last.request)
    runs_a_day = summary.runs_a_day if summary else 1
    words = in_words(more, runs_a_day)
    spot = decision.spot if decision else None
    monthly_runs = runs_a_day * DAYS_A_MONTH
    on_spot = advice_in_words(spot, switched_on=False, monthly_runs=monthly_runs) if spot else None
    if controls.paused or policy.mode != "apply":
        state = "paused" if controls.paused else "off" if policy.mode == "off" else "in shadow mode"
        reasons = [f"Sizing is {state}, so the request runs as written."]
        return NextRun(asked, reasons, False, more, words, 0, spot, on_spot)
    if decision is None:
        return NextRun(asked, ["Sizing fails for this job, so the request runs as written."], True)
    size, on_spot = decision.size if decision.applied else asked, on_spot if policy.spot == "off" else None
    net = coming.net(regular_runs(history)[-1] if history else last, now)
    trial = [f"{net.reason} Later runs may get less."] if net.state == "proving" else []
    return NextRun(size, [*decision.reasons, *trial], True, more, words, decision.spot_share, spot, on_spot)


def in_words(more: MoreSaving | None, runs_a_day: float) -> str | None:
    if not more:
        return None
    worth = dollars(more.per_run * runs_a_day * DAYS_A_MONTH)
    return f"{_IF_SO[more.key]}, set {more.key}: {more.value} to save about {worth} more a month."
