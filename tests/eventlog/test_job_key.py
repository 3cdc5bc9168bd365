from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rightsizer.eventlog.job_key import job_key

JOBS = ["orders", "load_shard_1", "load_shard_12", "q66", "etl-v2", "Daily Sales", "s3/copy"]
SPELLINGS = """
%Y-%m-%d %Y%m%d %Y_%m_%d %Y/%m/%d %Y.%m.%d %d-%m-%Y %m/%d/%Y %d.%m.%Y %d%b%Y %d-%b-%Y %Y-%b-%d %Y-%m %Y%m
%Y%m%d%H %Y%m%d%H%M %Y%m%d%H%M%S %Y%m%d_%H%M%S %Y%m%d-%H%M %Y%m%dT%H%M%S %Y%m%dT%H%M%SZ %Y-%m-%dT%H
%Y-%m-%dT%H:%M:%S.%f+00:00 %Y-%m-%dT%H-%M-%S %Y-%m-%d~%H:%M:%S %Y-%m-%d_%H-%M %Y-%m-%d-%H-%M-%S %s %s123
%B~%d,~%Y %a~%b~%d~%H:%M:%S~UTC~%Y dt=%Y-%m-%d year=%Y/month=%m/day=%d %G-W%V (%Y-%m-%d) [%Y%m%d]
scheduled__%Y-%m-%dT%H:%M:%S+00:00 manual__%Y-%m-%dT%H:%M:%S.%f+00:00 backfill__%Y-%m-%dT%H_%M_%S_00_00
scheduled__%Y-%m-%dT%H%M%S0000 manual__%Y-%m-%dT%H:%M:%S.%f+00:00_aB3dEfGh scheduled__%Y-%m-%dT%H-%M-%S-00-00
dataset_triggered__%Y-%m-%dT%H:%M:%S.%f+00:00 run_id=scheduled__%Y-%m-%dT%H:%M:%S+00:00
run_%Y%m%d run-%Y-%m-%d
""".split()  # noqa: SIM905
moments = st.datetimes(datetime(2020, 1, 6), datetime(2035, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


@pytest.mark.parametrize("spelling", SPELLINGS)
@settings(max_examples=25)
@given(job=st.sampled_from(JOBS), separator=st.sampled_from(["_", "-", " ", " - "]), moment=moments)
def test_dates_never_split_a_job(spelling, job, separator, moment):
    date_format = job + separator + spelling.replace("~", " ")
    key = job_key(moment.strftime(date_format))
    assert key == job_key(datetime(2026, 3, 9, tzinfo=UTC).strftime(date_format))
    assert key in (job, f"{job}{separator}run", f"{job}{separator}run_id")


@given(st.sampled_from(JOBS), st.uuids(version=4))
def test_uuids_never_split_a_job(job, uuid):
    assert {
        job_key(f"{job}-{uuid}"),
        job_key(f"{job}_{uuid.hex}"),
        job_key(f"{uuid}_{job}".upper()).lower(),
    } <= {job, job.lower()}


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("2026-01-05_orders", "orders"),
        ("orders_2026-01-05_eu", "orders_eu"),
        ("orders20260105", "orders"),
        ("orders_2026-01-05_2", "orders_2"),
        ("orders_20260105_12", "orders_12"),
        ("orders-run-4711", "orders"),
        ("orders run_id=a81x", "orders"),
        ("orders_attempt_2", "orders"),
        ("orders-3f9a1c2e", "orders"),
        ("orders-000000031ua2k9bq7cd", "orders"),
        ("orders_application_1713000000000_0001", "orders"),
        ("orders_01JGZ8Q4T6X9V2M5N7P3R8S1WK", "orders"),
    ],
)
def test_ids(name, key):
    assert job_key(name) == key


@pytest.mark.parametrize(
    "name",
    [
        *JOBS,
        *[
            "q72",
            "load_shard_2",
            "tpcds_sf1000",
            "top_100",
            "census_2020",
            "tenant_202401",
            "facade",
            "decade2",
        ],
        *[
            "customer_1700000001",
            "etl-1.2.3",
            "sha256",
            "ec2_b2b",
            "march_madness",
            "overrun_3",
            "2026-01-05",
        ],
        *["sync_job_id_7", "copy_123456789012", "rollup_24h", "dry_run", "_private_", "sync_db01a2b"],
    ],
)
def test_a_name_without_dates_or_ids_is_its_own_key(name):
    assert job_key(name) == name


@given(st.text("0123456789-_:TZab ", max_size=60))
def test_a_key_is_never_empty(text):
    assert job_key(f"x{text}")
