"""What a job has shown once, it does not fail for."""

from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from rightsizer.aws.emr.parsing import parse
from rightsizer.aws.emr.traits import with_traits
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Run, RunContext
from tests.sizing.pretend import MIB, Job, asking, harmed, said, settled

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
nets = pytest.mark.parametrize("net", [True, False])


def nights(job, count, is_heavy, each=lambda: None):
    runs = []
    for _ in range(count):
        job.need_mib = 9000 if is_heavy(job.date) else 1500
        each()
        runs.append(job.run())
    return runs


def on(month, day):
    return datetime(2026, month, day, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("start", "step", "count", "is_heavy"),
    [
        (on(3, 7), DAY, 24, lambda time: time.weekday() == 6),
        (on(3, 30), DAY, 64, lambda time: (time + DAY).day == 1),
        (on(4, 4), DAY, 94, lambda time: (time.month % 3, time.day) == (1, 5)),
        (on(1, 3), 73 * DAY, 7, lambda time: time.month == 1),
        (on(3, 8), 3 * HOUR, 120, lambda time: (time.weekday(), time.hour) == (6, 2)),
    ],
    ids=["weekly", "month end", "quarter close", "yearly", "weekly, in a frequent job"],
)
def test_a_peak_that_was_seen_is_met_again_through_daily_releases(start, step, count, is_heavy):
    job = Job(date=start, step=step)
    runs = nights(job, count, is_heavy, lambda: setattr(job, "code", str(job.date)))
    assert not harmed(runs)
    assert runs[-1].cost < runs[0].cost / 2


def test_with_the_net_the_days_between_peaks_get_less():
    runs = nights(Job(net=True, date=on(3, 7)), 24, lambda time: time.weekday() == 6)
    saturday, sunday = runs[-3:-1]
    assert saturday.size.heap_mib < 8192 < 9000 < sunday.size.heap_mib


def test_many_troubled_runs_do_not_evict_a_floor():
    job = settled(step=12 * HOUR)
    job.runs(6)
    floor = job.fail("heap_oom").size.heap_mib
    for count in range(130):
        job.run(1 + count % 2, trouble=["executor_lost"])
    assert job.decide().size.heap_mib > floor


def traits_of(*arguments, jar="1", key=b"key", **properties):
    parameters = " ".join(f"--conf spark.{name}={value}" for name, value in properties.items())
    driver = {
        "entryPoint": "s3://b/a.jar",
        "entryPointArguments": arguments,
        "sparkSubmitParameters": parameters,
    }
    request = {"jobDriver": {"sparkSubmitJobDriver": driver}}
    context = with_traits(RunContext(logical_date=on(1, 1)), parse(request), lambda _: jar, key)
    return {"traits": context.traits, "date_range_days": context.date_range_days}


@nets
def test_ids_secrets_and_daily_jars_do_not_stop_the_learning(net):
    job = Job(net=net)
    for night in range(12):
        job.run(context=traits_of("--batch", str(night), jar=str(night), token=f"s{night}"))
    assert job.history[-1].size == settled(net=net).decide().size


def test_a_tenant_that_recurs_is_told_apart():
    job = Job(net=True)
    runs = [job.run(6 if n % 3 == 1 else 1, context=traits_of(f"t{n % 3}")) for n in range(30)]
    assert not harmed(runs) and runs[-1].size.heap_mib < 9000 < runs[-2].size.heap_mib


def test_requests_that_take_turns_are_each_sized():
    job, runs = Job(net=True), []
    for night in range(16):
        job.properties = asking(executor_instances=(20, 30)[night % 2])
        runs.append(job.run())
    assert [run.sized for run in runs] == 6 * [False] + 10 * [True]


def test_a_job_whose_runs_are_all_backfills_is_told_so():
    job = Job()
    job.runs(4, context={"backfill": True})
    assert "backfill: false" in said(job.decide(backfill=True))


def test_digests_depend_on_the_key_and_hide_values_and_names():
    one, other = (traits_of("hunter2", key=key, password="swordfish")["traits"] for key in (b"a", b"b"))
    assert not set(one.values()) & set(other.values())
    assert not any(word in str(one) for word in ("hunter2", "password", "swordfish"))


def test_an_input_that_measures_as_empty_is_not_believed():
    job = Job(scan_tasks=1600)
    usual = job.runs(12, measured=True)[-1].size
    assert job.decide(0).size == usual


def test_a_history_stays_as_large_however_many_runs_pile_up():
    job = Job(net=True, step=6 * HOUR)
    sizes = []
    for _ in range(2):
        for count in range(170):
            job.run(1.5 + count % 5 if count % 3 == 0 else 1)
        sizes.append(len(msgspec.json.encode(job.history)))
    assert sizes[1] < 1.15 * sizes[0] and len(job.history) < 100


def test_shadow_mode_is_charged_for_advice_that_would_have_failed():
    job = settled(policy=Policy(mode="shadow"))
    assert job.history[-1].shadow_saving > 0
    job.need_mib = 11000
    assert job.run().shadow_saving < 0


def test_a_saving_under_dynamic_allocation_does_not_drift_with_age():
    properties = asking(dynamicAllocation_enabled="true", dynamicAllocation_maxExecutors=400)
    runs = Job(net=True, properties=properties, step=5 * DAY).runs(45)
    for run in (runs[10], runs[-1]):
        assert run.saving == pytest.approx(runs[0].cost - run.cost, rel=0.05)


def test_a_job_that_saves_nothing_says_why_every_night():
    job = settled(properties=asking(executor_instances=4), always={"peak_heap_bytes": 15000 * MIB})
    assert "It saves nothing" in said(job.decide()) and "15,000 MiB" in said(job.decide())


def test_overhead_is_not_blamed_for_saving_nothing():
    properties = asking(executor_instances=4, executor_memory="4g", executor_memoryOverhead="384m")
    job = settled(net=True, properties=properties, always={"peak_non_heap_rss_bytes": 300 * MIB})
    assert job.decide().reasons[0].startswith("It saves nothing: no safe size costs less")
    assert "beside the heap" in said(job.decide())


def test_a_month_end_of_more_work_is_remembered_through_an_edit():
    job, runs = Job(date=on(3, 29)), []
    for night in range(34):
        job.narrow_tasks = 80 if (job.date + DAY).day == 1 else 16
        job.properties = asking(driver_memory="3g") if night > 10 else job.properties
        runs.append(job.run())
    assert [run.size.executors == 20 for run in runs[-3:-1]] == [False, True]


@pytest.mark.parametrize("figure", ["shuffle_write_bytes", "peak_cached_bytes"])
def test_a_month_end_of_more_shuffle_or_cache_keeps_its_room(figure):
    job = Job(date=on(3, 29), net=True, policy=Policy(disk="10g"))
    runs = [job.run(**{figure: (100_000 if (job.date + DAY).day == 1 else 500) * MIB}) for _ in range(33)]
    size = runs[-1].size
    assert runs[-1].started_at == on(4, 30)
    assert size.executors * (0.9 * 10240 if "shuffle" in figure else 0.6 * size.heap_mib) >= 100_000


def test_business_hours_are_rescued_twice_at_most():
    job = Job(net=True, step=HOUR, date=on(3, 6))
    runs = nights(job, 24 * 19, lambda at: at.weekday() < 5 and 8 <= at.hour < 19)
    assert len(harmed(runs)) <= 2


@pytest.mark.parametrize("tenants", [1, 3, 8, 20])
def test_with_no_net_a_new_tenant_gets_its_request_however_many_there_are(tenants):
    job = Job(net=False)
    for night in range(30):
        job.arguments = {"argument 1": f"tenant {night % tenants}"}
        run = job.run()
    job.arguments = {"argument 1": "new"}
    assert run.size.executors < job.decide().size.executors == 20


@pytest.mark.parametrize("more", [[], ["s3://m/2024-01-15/"]])
def test_a_longer_date_range_gets_the_request(more):
    job = Job()
    job.runs(12, context=traits_of("2026-03-01", "2026-03-02", *more))
    assert job.history[-1].size.heap_mib < 9000
    assert not harmed([job.run(6, context=traits_of("2026-02-01", "2026-03-02", *more))])


def test_a_decision_leads_with_what_to_do_and_gives_each_reason_a_code():
    first, *_, last = (run.decision for run in settled().history[3:])
    assert first.reasons[0].startswith("Use 10 × 4c") and last.reasons[0].startswith("Keep ")
    assert last.codes[0] == "auto" and len(last.codes) == len(last.reasons) > 1


def test_needs_and_floors_carry_over_from_runs_that_were_stored_with_no_assessment():
    job = Job(date=on(3, 7))
    nights(job, 12, lambda time: time.weekday() == 6)
    job.fail("container_oom")
    job.runs(4)
    expected = job.decide().size
    stored = msgspec.to_builtins(job.history)
    for run in stored:
        del run["assessment"], run["requested"], run["occasion"]["traits"], run["usage"]["task_s"]
    job.history = msgspec.convert(stored, list[Run])
    assert job.decide().size == expected and expected.heap_mib > 9000


@pytest.mark.parametrize("spell", [3, 10, 45])
@pytest.mark.parametrize("for_person", [False, True])
def test_a_need_that_several_runs_showed_outlasts_a_quiet_spell(spell, for_person):
    job = Job(net=not for_person, need_mib=9000)
    job.runs(spell, context={"for_person": for_person})
    job.need_mib = 1500
    job.runs(75, context={"for_person": for_person})
    job.need_mib = 9000
    assert not harmed(job.runs(7, context={"for_person": for_person}))


def test_a_need_that_is_new_is_rescued_once_and_a_single_heavy_night_is_not_paid_for_daily():
    lasting, single = settled(), settled()
    lasting.need_mib = 9000
    assert len(harmed(lasting.runs(14))) == 1
    runs = nights(single, 40, lambda time, first=single.date: time == first)
    assert len(harmed(runs)) == 1 and sum(run.size.heap_mib > 9000 for run in runs) <= 6


def test_heavy_nights_that_keep_coming_unannounced_stop_being_rescued():
    job = settled()
    heavy = {job.date + day * DAY for day in (2, 11, 24, 35, 44, 57, 69, 80)}
    assert len(harmed(nights(job, 85, heavy.__contains__))) <= 3


def test_what_a_person_pastes_suits_the_heavy_weekday_too():
    job = Job()
    for _ in range(16):
        job.narrow_tasks = 80 if job.date.weekday() == 0 else 16
        job.run()
    assert job.decide().size.executors < job.decide(for_person=True).size.executors == 20


def test_narrower_executors_under_dynamic_allocation_are_not_credited_with_half_the_work():
    properties = asking(dynamicAllocation_enabled="true", dynamicAllocation_maxExecutors=400)
    own, run = (
        Job(properties=properties).run(),
        Job(properties=properties, policy=Policy(pins={"cores": 2})).run(),
    )
    assert run.cost + run.saving < 1.1 * own.cost
