"""The pure parts: contradictions, a cluster's conditions, the policy's keys, and the simulated fleet."""

from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from benchmarks.sizing.fleet.jobs import fleet
from benchmarks.spot.fleet import Fleet
from benchmarks.spot.pool import Pool
from rightsizer.config.loading import load_config
from rightsizer.errors import BadInput
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import SpotUse
from rightsizer.spark.placement import Placement, Requirement, selects_spot
from rightsizer.spark.stated import Stated
from rightsizer.spot.conditions import Conditions, Sample, conditions_from
from rightsizer.spot.decide import place
from rightsizer.spot.placement import placements
from tests.sizing.pretend import Job

KARPENTER, NOW = "karpenter.sh/capacity-type", datetime(2027, 3, 1, tzinfo=UTC)


def where(*terms, **policy):
    own = Placement(affinity=[[Requirement(*each) for each in term] for term in terms])
    return placements(Stated(executor_placement=own, spot_executors=selects_spot(own)), Policy(**policy))


@pytest.mark.parametrize(
    ("terms", "refused"),
    [
        ([[(KARPENTER, "In", ["on-demand", "reserved"])]], True),
        ([[(KARPENTER, "In", ["on-demand", "spot"])]], False),
        ([[(KARPENTER, "NotIn", ["spot"])]], True),
        ([[(KARPENTER, "NotIn", ["reserved"])]], False),
        ([[(KARPENTER, "DoesNotExist")]], True),
        ([[(KARPENTER, "Exists")]], False),
        ([[(KARPENTER, "In", ["on-demand"])], [("zone", "In", ["a"])]], False),
        ([[("node.kubernetes.io/lifecycle", "In", ["normal"])]], True),
        ([[("eks.amazonaws.com/nodegroup", "In", ["spark"])]], True),
        ([[("karpenter.sh/nodepool", "In", ["spark"])]], False),
    ],
)
def test_a_placement_is_refused_where_no_node_could_meet_both(terms, refused):
    assert bool(where(*terms).refusal) == refused


def test_the_fallback_never_contradicts_the_job():
    pool, elsewhere = ("pool", "In", ["a"]), {"selector": {"pool": "b"}}
    assert where([pool], on_demand_nodes=elsewhere).fallback is None
    assert where(spot_nodes={"selector": {"pool": "spot"}}).fallback is None
    own = [(KARPENTER, "NotIn", ["on-demand"]), pool]
    assert where(own).replaces == (KARPENTER,) and not where(own).refusal
    assert "contradicts on_demand_nodes" in where(own, on_demand_nodes=elsewhere).refusal


def samples(*hours_ago, **use):
    return [Sample(NOW - timedelta(hours=hours), SpotUse(**use)) for hours in hours_ago]


def test_the_rate_starts_at_one_loss_a_day_and_follows_the_cluster():
    assert conditions_from([], NOW) == Conditions(24, 0, None)
    calm, bad = samples(*range(2, 74), seconds=3600), samples(*range(2, 25), seconds=3600, losses=1)
    assert conditions_from(calm, NOW).hours_between_losses == 96
    assert conditions_from(bad, NOW).hours_between_losses == pytest.approx(2, rel=0.2)
    assert conditions_from(bad, NOW + timedelta(days=15)) == Conditions()


def test_a_pool_that_never_has_room_is_tried_ever_more_rarely():
    seen = []
    for hour in range(240):
        now = NOW + timedelta(hours=hour)
        if not conditions_from(seen, now).warned_until:
            seen.insert(0, Sample(now + timedelta(minutes=20), SpotUse(no_room=True)))
    assert 3 < len(seen) < 10


def test_a_job_s_waits_stop_counting_once_it_has_twice_had_no_pod():
    def waits(*jobs):
        return [replace(samples(0.5, no_room=True)[0], job=job) for job in jobs]

    assert conditions_from(waits("a", "a"), NOW) == Conditions()
    assert conditions_from(waits("a", "a", "b"), NOW) == conditions_from(waits("b"), NOW) != Conditions()


def test_a_size_that_leaves_time_for_spot_names_the_user_s_own_limit():
    job = Job(policy=Policy(spot="auto", deadline=3000), scan_tasks=4000)
    job.runs(8)
    placed = place(job.decide(), job.request, job.history, job.policy, job.context(), Conditions(), job.date)
    assert placed.size.executors > job.decide().size.executors
    assert "within the deadline of 3,000 s, with time to spare" in placed.reasons[0]


def policy_from(tmp_path, text):
    (tmp_path / "rightsizer.yaml").write_text(f"defaults: {text}")
    return load_config(tmp_path / "rightsizer.yaml").defaults


@pytest.mark.parametrize("text", ["{}", "{spot: off}", "{spot: false}", "{spot: 'off'}"])
def test_spot_is_off_however_that_is_written(tmp_path, text):
    assert policy_from(tmp_path, text).spot == "off"


@pytest.mark.parametrize(
    "text",
    [
        "{spot: true}",
        "{spot_nodes: {selector: {a b: c}}}",
        "{spot_nodes: {selector: {a: 'b,c'}}}",
        "{spot_nodes: {tolerations: [{key: a, operator: Exists, value: b}]}}",
    ],
)
def test_what_kubernetes_would_refuse_is_refused_on_loading(tmp_path, text):
    with pytest.raises(BadInput, match="spot"):
        policy_from(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("spot_nodes", f"{KARPENTER}: on-demand"),
        ("spot_nodes", "eks.amazonaws.com/capacityType: ON_DEMAND"),
        ("on_demand_nodes", f"{KARPENTER}: spot"),
        ("on_demand_nodes", "lifecycle: Ec2Spot"),
    ],
)
def test_nodes_of_the_other_capacity_type_are_refused_on_loading(tmp_path, name, label):
    with pytest.raises(BadInput, match=f"{name} selects"):
        policy_from(tmp_path, f"{{{name}: {{selector: {{{label}}}}}}}")


@pytest.mark.parametrize(("rate", "least"), [("calm", 0.25), ("0.8 h", 0)])
def test_in_a_small_fleet_auto_fails_nothing_and_costs_no_more(rate, least):
    score = Fleet(list(fleet(0, 20, 4))).product(Pool(rate, 0, 20), sizing=False, spot=True)
    assert (score.failed, score.missed) == (0, 0) and score.free_saving >= least
    assert score.claimed / score.on_demand_cost == pytest.approx(score.saving, abs=0.03)
