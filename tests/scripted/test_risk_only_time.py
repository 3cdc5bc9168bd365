"""Under the default policy, a wrong guess may cost time, and never a run or its results."""

import random
from dataclasses import replace

import pytest

from tests.scripted.spark import LARGE, NO_NET, Night, world

UDF, JDBC = ("user_code",), ("outside_effects",)
SPECULATION = LARGE + " --conf spark.speculation=true"
SPOT = LARGE + " --conf spark.kubernetes.executor.node.selector.karpenter.sh/capacity-type=spot"


@pytest.mark.parametrize("net", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_no_run_fails_that_its_request_would_pass_and_no_effect_is_repeated(seed, net):
    chance, night = random.Random(seed), Night()
    with world(safety_net=net) as w:
        for day in range(0, 48, 3):
            if chance.random() < 0.5:
                hazards = chance.choice([UDF, JDBC, ("nondeterministic",)]) if day > 12 * (seed + 1) else ()
                night = replace(night, jar=f"{day}.jar", hazards=hazards)
            tonight = replace(
                night,
                arguments=("--batch", str(chance.getrandbits(40))),
                tasks=chance.choice([32, 32, 32, 4, 150]),
                heap_mib=chance.choice([3000] * 4 + [2500, 20000]) if day > 9 else 3000,
                driver_mib=chance.choice([600] * 5 + [7000]),
            )
            run = w.night(day, tonight)
            assert not run.harmed and not (run.rescued and tonight.hazards)
    assert any(run.size.heap_mib < 24 * 1024 for run in w.runs) == net


@pytest.mark.parametrize(
    ("night", "policy", "shrinks"),
    [
        (Night(), {}, True),
        (Night(), {"repeatable_tasks": False}, False),
        (Night(NO_NET), {"repeatable_tasks": True}, False),
        (Night(NO_NET), {"rerunnable": True}, True),
        (Night(hazards=UDF), {}, False),
        (Night(hazards=JDBC), {"repeatable_tasks": True}, True),
        (Night(SPECULATION, hazards=UDF), {}, True),
        (Night(SPOT, hazards=UDF), {}, True),
        (Night(SPECULATION, hazards=JDBC), {}, False),
    ],
)
def test_executor_memory_is_cut_only_where_there_is_a_way_back(night, policy, shrinks):
    with world(min_runs=2, **policy) as w:
        size = w.nights(range(3), night)[-1].size
    assert (size.heap_mib < 24 * 1024, size.executors < 20) == (shrinks, True)
    assert (size.driver_heap_mib < 8192) <= ("rerunnable" in policy)


def test_new_code_gets_the_request_s_memory_until_three_releases_have_qualified():
    with world(min_runs=1) as w:
        runs = [w.night(day, Night(jar=jar)) for day, jar in enumerate(["a", "a", "b", "b", "c", "d"])]
        added_a_write = w.night(6, Night(jar="e", hazards=JDBC, heap_mib=20000))
        following = w.night(7, Night(jar="e", hazards=JDBC))
    assert [run.size.heap_mib < 24 * 1024 for run in runs] == [False, True, False, True, False, True]
    assert not (added_a_write.harmed or added_a_write.rescued) and "heapMiB" not in following.given


@pytest.mark.parametrize(
    ("night", "key"),
    [
        (Night(hazards=UDF), "repeatable_tasks: true"),
        (
            Night("--num-executors 1 --executor-cores 4 --executor-memory 7g --driver-memory 32g"),
            "rerunnable: true",
        ),
        (Night(shuffle_mib=200_000), "disk: 100g"),
    ],
)
def test_the_views_name_the_key_that_would_save_more_and_its_worth(night, key):
    with world(min_runs=2) as w:
        w.nights(range(4), night)
        said, [job] = w.text("explain", "orders"), w.json("jobs")
        assert f"set {key} to save about $" in job["to_save_more"] in said
        assert key in " ".join(w.text("jobs").split()) and job["more_saving"]["per_run"] > 0


def test_a_job_that_was_just_switched_on_is_told_of_its_net_s_trial_and_of_no_riskier_key():
    with world(min_runs=2, mode="shadow") as w:
        w.nights(range(4), Night())
        w.text("mode", "orders", "apply")
        said, [job] = w.text("explain", "orders"), w.json("jobs")
        assert "is on trial" in said and "rerunnable" not in said and not job["to_save_more"]
        assert f"Run {w.json('history', 'orders')[0]['id']}." in w.text("history", "orders")
        w.nights(range(4, 6), Night())
        assert "is on trial" not in w.text("explain", "orders")


def test_a_heap_from_the_cluster_s_default_returns_after_a_failure():
    usual = Night("--num-executors 8 --executor-cores 4", defaults={"spark.executor.memory": "24g"})
    with world(min_runs=2, rerunnable=True, safety_net=False) as w:
        w.nights(range(3), usual)
        rerun = w.night(3, replace(usual, heap_mib=20000))
        failed = w.json("history", "orders")[-2]
        assert w.json("explain", "orders", "--run", failed["id"])["verdict"] == "sizing"
    assert w.runs[-2].harmed and rerun.size.heap_mib == 24 * 1024 and not rerun.harmed


def test_grown_pods_that_find_no_room_are_taken_back_and_someone_is_told():
    no_room = Night(fails=lambda size: ("capacity", None) if size.heap_mib > 24 * 1024 else None)
    with world() as w:
        w.night(0), w.night(1, Night(heap_mib=30000))
        grown = w.night(2, no_room)
        assert w.json("explain", "orders")["verdict"] == "sizing"
        later = w.nights((3, 4, 120), no_room)
        assert len(w.stack.topic.alerts) == 1 and "back on its request" in w.stack.topic.alerts[0]
    assert grown.given["requestHeapMiB"] == str(24 * 1024) and not any(run.harmed for run in later)


def test_a_later_failure_on_the_request_revises_the_verdict_and_the_saving():
    bug = Night(fails=lambda size: ("application", "NullPointerException"))
    with world(min_runs=2) as w:
        w.nights(range(2))
        w.night(2, bug)
        first, [job] = w.json("explain", "orders"), w.json("jobs")
        assert first["verdict"] == "unclear" and job["saving"] < 0
        w.night(3, bug)
        assert w.json("explain", "orders", "--run", first["run"])["verdict"] == "job"
        assert w.json("jobs")[0]["saving"] == pytest.approx(0)


def shown(w):
    sizes = w.json("jobs")[0]["advice"]["size"], w.json("explain", "orders")["next_run"]["size"]
    return {(size["executors"], size["heap_mib"]) for size in sizes}


def got(run):
    return {(run.size.executors, run.size.heap_mib)}


def test_the_next_size_is_shown_after_a_backfill_and_for_a_pinned_job_after_forget():
    with world(min_runs=2) as w:
        w.nights(range(4))
        w.night(3.5, Night(LARGE.replace("20", "60")), logical_date="2027-01-05")
        assert shown(w) == got(w.night(4))
        w.text("pin", "orders", "--executors", 3), w.text("forget", "orders")
        assert shown(w) == got(w.night(5)) == {(3, 24 * 1024)}


def test_the_next_size_is_shown_where_the_logical_date_trails_the_clock():
    with world(min_runs=2) as w:
        for day in range(1, 17):
            before = day > 14 and shown(w)
            run = w.night(day, Night(tasks=80 if day % 7 == 2 else 32), logical_date=f"2027-03-{day:02}")
            assert not before or before == got(run)
    assert w.runs[-1].size.executors == 20 > w.runs[-2].size.executors


def test_eject_offers_no_size_that_never_succeeded(tmp_path):
    with world() as w:
        w.night(0), w.night(1, Night(heap_mib=30000))
        [job] = w.json("eject", "--output", tmp_path / "sizes.json")["jobs"]
    assert (job["size"], job["conf"]) == (job["requested"], {})


def test_a_rerunnable_job_whose_python_dies_on_less_memory_runs_again_on_its_request():
    silent = Night(fails=lambda size: ("python_crash", None) if size.heap_mib < 24 * 1024 else None)
    with world(min_runs=2, rerunnable=True, safety_net=False, control_runs=False) as w:
        w.nights(range(2))
        assert not w.night(2, silent).harmed and w.runs[-2].harmed and w.execution.status == "SUCCEEDED"


def test_a_failure_under_a_pin_says_to_raise_the_pin():
    with world(pins={"heap": "2g"}) as w:
        w.night(0)
        assert "Raise or clear that limit" in w.text("explain", "orders")


def test_the_fleet_s_next_size_moves_on_when_a_run_is_skipped():
    with world(min_runs=2, control_runs=False) as w:
        for day in (0, 1, 2, 3, 4, 7, 8, 9, 10, 11):
            w.night(day, Night(tasks=80 if day % 7 == 0 else 32))
        w.stack.timeline.skip(2.9 * 86400)
        assert shown(w) == got(w.night(14, Night(tasks=80)))
