"""Spot from the policy to the plugin's properties, and from the run's log to its verdict and its price."""

import pytest

from rightsizer.spark.prices import UPLIFT_GIB_HOUR, UPLIFT_VCPU_HOUR
from tests.scripted.spark import LARGE
from tests.spot.rig import Night, placement, world

KARPENTER = "karpenter.sh/capacity-type"
SELECTS = LARGE + " --conf spark.kubernetes.executor.node.selector."
PRICED = {"executor": {"vcpu_hour": 0.04, "gib_hour": 0.0045}}
PINNED = {"executors": 20, "cores": 4, "heap": "24g", "overhead": 2457}


def last(w, job="orders"):
    return w.json("history", job)[-1]


def test_by_default_no_pod_moves_and_the_views_say_what_spot_would_save():
    with world() as w:
        runs = w.nights(range(3))
        [job], said = w.json("jobs"), w.text("explain", "orders")
        assert "With spot: auto" in w.text("jobs")
    assert not any("spotPercent" in run.given for run in runs)
    assert job["advice"]["spot_share"] == 0 and job["spot"]["share"] == 1
    assert 0.3 < job["spot"]["saving"] / job["latest"]["cost"] < 0.5
    assert "a month if it runs On-Demand today" in said and "minutes longer" in said


def test_auto_places_executors_beside_the_request_and_raises_the_limits_on_failures():
    night = Night(SELECTS + "team=data --conf spark.task.maxFailures=8")
    tolerations = [{"key": "spot", "operator": "Exists"}]
    with world(spot="auto", spot_nodes={"tolerations": tolerations}) as w:
        *early, run = w.nights(range(3), night)
        assert last(w)["decision"]["spot_share"] == w.json("explain", "orders")["next_run"]["spot_share"] == 1
    assert not any("spotPercent" in each.given for each in early)
    assert run.given["spotPercent"] == "100" and "stageSigns" in run.given
    assert placement(run.given["spotNodes"]) == {"selector": {KARPENTER: "spot"}, "tolerations": tolerations}
    assert placement(run.given["fallbackNodes"]) == {"selector": {KARPENTER: "on-demand"}}
    assert [key for key in run.properties if "selector" in key or "decommission" in key] == [
        "spark.kubernetes.executor.node.selector.team"
    ]
    assert run.properties["spark.task.maxFailures"] == "12"
    assert run.properties["spark.stage.maxConsecutiveAttempts"] == "8"
    assert int(run.properties["spark.executor.maxNumFailures"]) == 40 + 2 * run.size.executors


@pytest.mark.parametrize(
    ("night", "policy", "why"),
    [
        (Night(hazards=("user_code",)), {}, "set repeatable_tasks: true"),
        (Night(SELECTS + f"{KARPENTER}=on-demand"), {}, "contradicts spot_nodes"),
        (Night(), {"safety_net": False}, "has none to rely on"),
        (Night(), {"fargate": True}, "Fargate"),
        (Night(), {"deadline": "7m"}, "deadline"),
        (Night(), {"max_slowdown": 0}, "max_slowdown"),
        (Night(), {"prices": {"executor": {"vcpu_hour": 0.02, "gib_hour": 0.002}}}, "too little"),
        (Night(), {"mode": "shadow"}, "would take"),
    ],
)
def test_a_job_that_must_not_move_stays_and_says_why(night, policy, why):
    with world(spot="auto", **policy) as w:
        run = w.nights(range(3), night)[-1]
        assert why in w.text("explain", "orders")
    assert "spotPercent" not in run.given and "spark.stage.maxConsecutiveAttempts" not in run.properties


@pytest.mark.parametrize("prices", [{}, PRICED])
def test_a_placed_run_is_priced_as_spot_and_counts_as_saved_once_the_request_s_price_is_known(prices):
    with world(spot="auto", pins=PINNED, prices=prices) as w:
        w.nights(range(3))
        *_, before, placed = w.json("history", "orders")
        statement, repriced = (
            w.json("statement", "--month", "2027-03", *more) for more in ([], ["--reprice"])
        )
        total = w.json("jobs")[0]["cost"]
    assert 0.5 < placed["cost"] / before["cost"] < 0.62
    assert placed["spot"]["saving"] == pytest.approx(before["cost"] - placed["cost"])
    assert placed["saving"] == pytest.approx(placed["spot"]["saving"] if prices else 0)
    assert statement["cost"] == pytest.approx(total, abs=0.01) == repriced["cost"]


@pytest.mark.parametrize("pool", ["lost", "full"])
def test_trouble_is_owned_and_warns_the_other_jobs_on_the_cluster(pool):
    with world(spot="auto", pins=PINNED) as w:
        for day in range(2):
            w.night(day), w.night(day + 0.1, job="other")
        w.night(2, Night(pool=pool))
        clean, _, hit = w.json("history", "orders")
        assert w.json("explain", "orders")["verdict"] == "sizing"
        assert hit["saving"] == pytest.approx(clean["cost"] - hit["cost"], abs=0.002) and hit["saving"] < 0
        assert "on Spot" in w.stack.topic.alerts[0]
        assert "runs on its cluster lost Spot" in w.text("explain", "other")
        soon, later = w.night(2.02, job="other"), w.night(2.2, job="other")
    assert "spotPercent" not in soon.given and "spotPercent" in later.given


def test_a_job_that_gets_no_spot_pod_stops_trying_and_leaves_spot_to_the_others():
    stuck = Night(SELECTS + "karpenter.sh/nodepool=on-demand", pool="full")
    with world(spot="auto", pins=PINNED) as w:
        runs = [(w.night(day, stuck), w.night(day + 0.02, job="other")) for day in range(5)]
        waited = [run for run in w.json("history", "orders") if run["spot"]]
        assert "got no Spot pod" in w.text("explain", "orders")
        later = [*w.nights((20, 34, 36), stuck), w.night(37)]
    assert ["spotPercent" in own.given for own, _ in runs] == [False, False, True, True, False]
    assert [other.given.get("spotPercent") for _, other in runs[2:]] == [None, "100", "100"]
    assert [run["spot"]["saving"] <= 0 for run in waited] == [True, True]
    assert ["spotPercent" in run.given for run in later] == [False, True, False, True]


@pytest.mark.parametrize(("tasks", "request_s"), [(32, 345), (240, 945)])
def test_a_run_that_lost_spot_is_set_beside_the_same_night_on_its_request(tasks, request_s):
    with world(spot="auto", pins=PINNED) as w:
        w.nights(range(2)), w.night(2, Night(pool="lost", tasks=tasks))
        hit = last(w)
    assert hit["slowdown"] == pytest.approx(hit["duration_s"] / request_s - 1, abs=0.03)


@pytest.mark.parametrize("repeats", ["tasks", "attempt", "parent"])
def test_work_that_a_loss_repeated_is_not_taken_for_a_heavy_night(repeats):
    with world(spot="auto", pins=PINNED | {"executors": 8}) as w:
        w.nights(range(2)), w.night(2, Night(pool="lost", repeats=repeats))
        *_, clean, hit = w.json("history", "orders")
    assert hit["spot"]["saving"] == pytest.approx(clean["cost"] - hit["cost"], abs=0.05 * clean["cost"])


def test_lateness_that_spot_caused_leaves_the_size_alone():
    with world(spot="auto") as w:
        w.nights(range(4))
        hit = w.night(4, Night(pool="lost"))
        assert last(w)["assessment"]["reason"] == "spot_late"
        assert w.night(5).size.executors == hit.size.executors < 20


def test_dearer_executors_get_the_same_discount_off_their_own_price():
    dear = {"executor": {"vcpu_hour": 0.066 + UPLIFT_VCPU_HOUR, "gib_hour": 0.0075 + UPLIFT_GIB_HOUR}}
    savings = []
    for prices in ({}, dear):
        with world(spot="auto", pins=PINNED, prices=prices) as w:
            w.nights(range(3))
            savings.append(last(w)["spot"]["saving"])
    assert savings[1] == pytest.approx(2 * savings[0])


def test_a_failure_on_spot_is_charged_and_told_and_the_job_stays_off():
    with world(spot="auto", pins=PINNED) as w:
        w.nights(range(2)), w.night(2, Night(pool="fatal"))
        failed, [alert] = last(w), w.stack.topic.alerts
        later = w.nights((3, 4, 60, 110))
    assert failed["saving"] == -failed["cost"] < 0 and "verdict: sizing" in alert.lower()
    assert ["spotPercent" in run.given for run in later] == [False, False, False, True]


def test_a_job_s_own_bug_keeps_it_off_spot_only_until_it_fails_elsewhere_too():
    bug = Night(fails=lambda size: ("application", "NullPointerException"))
    with world(spot="auto", pins=PINNED) as w:
        w.nights(range(2))
        runs = [w.night(2, bug), w.night(3, bug), w.night(4), w.night(5)]
    assert ["spotPercent" in run.given for run in runs] == [True, False, True, True]


def test_a_job_that_demands_spot_gains_a_way_back_and_pays_for_using_it():
    night = Night(SELECTS + "eks.amazonaws.com/capacityType=SPOT", pool="full")
    with world(spot="auto", pins=PINNED) as w:
        run = w.nights(range(2), night)[-1]
        assert last(w)["saving"] < 0
    assert run.given["spotPercent"] == "100" and "spotNodes" not in run.given
    assert placement(run.given["fallbackNodes"]) == {
        "selector": {"eks.amazonaws.com/capacityType": "ON_DEMAND"},
        "replaces": ["eks.amazonaws.com/capacityType"],
    }
