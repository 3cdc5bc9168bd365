import csv
import io

import pytest
from msgspec.structs import replace

from rightsizer.aws.clients import client
from rightsizer.aws.store.jobs import StoredRun, runs_of, save_run
from rightsizer.savings.itemised import itemise
from rightsizer.savings.measurement import comparison_of
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.summary import summarise
from rightsizer.spark.dimensions import CPU_REQUEST
from rightsizer.spark.prices import UPLIFT_GIB_HOUR, UPLIFT_VCPU_HOUR, Prices
from rightsizer.spark.size import size_of
from rightsizer.spark.stated import Stated
from rightsizer.spot.outcome import with_placement
from tests.savings.bills import node, pod, uplift, write, write_manifest
from tests.sizing.pretend import Job
from tests.stack.rig import MIDNIGHT, request
from tests.team.rig import document
from tests.team.test_rolling_out import configure

DEARER = {"vcpu_hour": 0.09, "gib_hour": 0.002}


def set_policy(stack, **policy):
    policy = {"mode": "apply", "pins": {"heap": "6g"}} | policy
    configure(stack, {"orders": {"request": request(), "team": "sales", "policy": policy}})


@pytest.fixture
def stack(deploy):
    """With two runs that saved something."""
    set_policy(stack := deploy())
    for _ in range(2):
        stack.run({"job": "orders"})
    return stack


def stated(cli, *options):
    return document(cli("statement", "--month", "2027-03", "--json", *options))


@pytest.mark.parametrize("prices", [DEARER, {"executor": DEARER, "spot_discount": 0.2}, {"vcpu_hour": 0.001}])
@pytest.mark.parametrize(
    ("policy", "facts"),
    [
        ({}, {}),
        ({"fargate": True}, {}),
        ({"nodes": [{"cores": 16, "memory": "32g"}]}, {"spot_executors": True}),
    ],
)
def test_quantities_priced_again_give_what_those_prices_would_have_given(prices, policy, facts):
    job = Job(policy=Policy(**policy))
    job.runs(5)
    decision = job.decide()
    log = job.profile(job.properties | decision.conf)
    given = {"request": replace(job.request, stated=Stated(**facts)), "decision": decision}
    then, now = (summarise(log, Policy(**policy, prices=each), job.history, **given) for each in ({}, prices))
    items = itemise(then, log, job.policy)
    assert then.saving > 0 and ("spot" in items.used) == bool(facts)
    assert (items.cost, items.baseline_cost) == pytest.approx((then.cost, then.cost + then.saving))
    again = items.at(Prices(**prices))
    assert (again.cost, again.baseline_cost) == pytest.approx((now.cost, now.cost + now.saving), rel=1e-3)


def on_spot(prices, sized=True, cpu=None, lost=False):
    """A run whose executors were placed on Spot, and its log."""
    job, policy = Job(), Policy(prices=prices)
    job.runs(5)
    decision = replace(job.decide(), spot_share=1)
    if not sized:
        decision = replace(decision, size=size_of(job.request), conf={})
    if cpu:
        size, conf = replace(decision.size, cpu_millicores=cpu), decision.conf | {CPU_REQUEST: f"{cpu}m"}
        decision = replace(decision, size=size, conf=conf)
    log = job.profile(job.properties | decision.conf)
    executors = [replace(each, spot=True) for each in log.executors]
    if lost:
        at = log.duration_s - 30
        later = [replace(each, id=f"new-{each.id}", added_s=at, spot=False) for each in executors]
        executors = [*(replace(each, removed_s=at, loss="executor_lost") for each in executors), *later]
    log = replace(log, executors=executors, started_at=MIDNIGHT)
    run = summarise(log, policy, job.history, request=job.request, decision=decision)
    return with_placement(run, log, job.history, policy), log


@pytest.mark.parametrize("shape", [{}, {"sized": False}, {"cpu": 2500}, {"lost": True}])
@pytest.mark.parametrize(
    ("then", "now"),
    [({}, {"spot_discount": 0.2}), ({}, DEARER), ({}, {"executor": DEARER}), ({"executor": DEARER}, {})],
)
def test_a_run_on_spot_priced_again_gives_what_those_prices_would_have_given(shape, then, now):
    run, log = on_spot(then, **shape)
    items = itemise(run, log, Policy(prices=then))
    for prices, expected in ((then, run), (now, on_spot(now, **shape)[0])):
        again = items.at(Prices(**prices))
        found = (again.cost, again.baseline_cost - again.cost, again.uncounted_spot_gain)
        wanted = (expected.cost, expected.saving, expected.spot.uncounted)
        assert found == pytest.approx(wanted, abs=0.002 * again.baseline_cost)


def test_quantities_are_the_pods_cores_and_memory_over_their_time():
    job = Job()
    log = job.profile(job.properties)
    held_s = sum(log.duration_s - each.added_s for each in log.executors)
    items = itemise(summarise(log, Policy(), [], request=job.request), log, Policy())
    executors = items.used["executor"]
    assert (executors.vcpu_s, executors.gib_s) == pytest.approx((4 * held_s, 17.6 * held_s), rel=1e-3)
    assert items.uplift == pytest.approx(
        sum(each.vcpu_s * UPLIFT_VCPU_HOUR + each.gib_s * UPLIFT_GIB_HOUR for each in items.used.values())
        / 3600
    )


def test_a_month_is_priced_again_and_runs_with_only_dollars_keep_them(stack, cli):
    before = stated(cli)
    assert before["baseline_cost"] == pytest.approx(before["cost"] + before["saving"])
    assert before["compute_cost"] + before["uplift_cost"] == pytest.approx(before["cost"])
    old = runs_of("orders", 1)[0].run
    save_run(StoredRun(job="orders", run=replace(old, id="old", cost=5.0, saving=1.0)), 400)
    defaults = Prices()
    set_policy(stack, prices={"vcpu_hour": 2 * defaults.vcpu_hour, "gib_hour": 2 * defaults.gib_hour})

    again = stated(cli, "--reprice")
    # Not quite twice, since room that pods strand pays no uplift.
    doubled = pytest.approx((2 * before["cost"], 2 * before["saving"]), rel=0.02)
    assert (again["cost"] - 5, again["saving"] - 1) == doubled
    assert (again["uplift_cost"], again["dollars_only_runs"]) == (pytest.approx(before["uplift_cost"]), 1)
    assert [each["vcpu_hour"] for each in again["prices"]] == [2 * defaults.vcpu_hour]
    assert stated(cli)["cost"] == pytest.approx(5 + before["cost"])
    assert "1 run with only dollars" in cli("statement", "--reprice").stdout
    stack.timeline.advance(31 * 86400)
    assert document(cli("statement", "--json"))["month_before"]["cost"] == pytest.approx(5 + before["cost"])


def test_control_runs_correct_the_estimate(deploy, cli):
    """The request turns out to be 5% slower than the model says, and so saves more."""
    deploy()
    job = Job(date=MIDNIGHT)
    job.runs(8)
    job.stretch = lambda size: 1.05 if size.executors == 20 else 1
    usual, history = job.run(), job.history
    control = job.run(context={"control_turn": True})
    for number, run in enumerate([usual] * 3 + [control] * 5):
        save_run(
            StoredRun(job="orders", run=replace(run, id=str(number)), comparison=comparison_of(run, history)),
            400,
        )
    found = stated(cli)
    assert found["measured_saving"] == pytest.approx(3 * (control.cost - usual.cost), rel=1e-3)
    assert found["saving"] < found["measured_low"] < found["measured_saving"] < found["measured_high"]
    assert "Measured against 5 control runs" in cli("statement").stdout


def test_the_prices_that_the_bill_suggests_make_the_estimate_match_it(stack, cli, tmp_path):
    ids = [each.run.id for each in runs_of("orders", None)]
    rows = [node(50, ids[0]), pod(None, 0.5)]
    for run in ids:
        rows += [uplift(run, 0.001), uplift(run, 0.0005, "GB"), pod(run, 0.02), pod(run, 0.004, "GB")]
    data = write(tmp_path / "cur/data/BILLING_PERIOD=2027-03/cur-00001.snappy.parquet", rows)
    client("s3").create_bucket(Bucket="bills")
    for path in (data, write_manifest(tmp_path / "cur", "2027-03", [data])):
        for export in ("cur", "cur-old"):
            client("s3").upload_file(str(path), "bills", f"{export}/{path.relative_to(tmp_path / 'cur')}")

    found = stated(cli, "--bill", "s3://bills/cur")
    assert [line["billed"] for line in (found, *found["jobs"], *found["teams"])] == pytest.approx([0.051] * 3)
    assert found["estimate_of_billed"] == pytest.approx(found["cost"])
    assert found["unmatched"] == [{"reason": "unlabelled_spark_pod", "rows": 1, "dollars": 0.5}]
    set_policy(stack, prices=found["matching_prices"])
    again = stated(cli, "--bill", data, "--reprice")
    assert (again["cost"], again["estimate_of_billed"]) == pytest.approx((0.051, 0.051), rel=1e-3)
    sheet = cli("statement", "--bill", data, "--csv").stdout_bytes.decode("utf-8-sig")
    assert [row["billed"] for row in csv.DictReader(io.StringIO(sheet))] == ["0.051"] * 3 + [""]


def test_an_export_without_pods_is_compared_on_the_uplift_alone(stack, cli, tmp_path):
    first, _ = runs_of("orders", None)
    columns = [name for name in uplift("", 0) if name.startswith(("split", "resource_tags"))]
    path = write(tmp_path / "cur.csv", [uplift(first.run.id, 0.25)], without=columns)
    found = stated(cli, "--bill", path)
    assert (found["billed"], found["estimate_of_billed"]) == (0.25, pytest.approx(first.itemised.uplift))
    assert not found["matching_prices"]
    printed = cli("statement", "--bill", path).stdout
    assert all(text in printed for text in ("no column split_line_item_split_cost", "no row for 1 run"))
    assert "after discounts: $0.25 of uplift." in printed


def test_spot_s_gain_is_shown_apart_and_counted_once_the_request_s_nodes_have_a_price(deploy, cli, tmp_path):
    """The job keeps its size, so Spot is all that it saves by."""
    set_policy(stack := deploy())
    run, log = on_spot(Prices(), sized=False)
    save_run(StoredRun(job="orders", run=run, itemised=itemise(run, log, Policy())), 400)
    found = stated(cli)
    assert (found["saving"], found["uncounted_spot_gain"]) == (0, pytest.approx(run.spot.saving))
    assert "which Spot saved" in cli("statement").stdout
    bill = write(tmp_path / "cur.csv", [uplift(run.id, 0.1), pod(run.id, 0.3), pod(run.id, 0.1, "GB")])
    assert stated(cli, "--bill", bill)["matching_prices"]["spot_discount"] == 0.55
    set_policy(stack, prices={"executor": {"vcpu_hour": Prices().vcpu_hour}})
    again = stated(cli, "--reprice")
    assert (again["saving"], again["uncounted_spot_gain"]) == (pytest.approx(run.spot.saving), 0)
