import gzip
import zipfile

import pytest

from rightsizer.errors import BadInput, WorkFailed
from rightsizer_tools.statement.bill_files import export_at
from rightsizer_tools.statement.bill_rows import charges_in
from tests.savings.bills import LABEL, node, pod, row, uplift, write, write_manifest

RUN = "00000003abcdefghijk"
MARCH, APRIL = "data/BILLING_PERIOD=2027-03", "data/BILLING_PERIOD=2027-04"


def read(path):
    return charges_in(export_at(str(path), "2027-03").files, [RUN], "2027-03")


def billed(path):
    return round(sum(read(path).matched.values()), 9)


def fargate(kind, **amounts):
    return row("FargatePod", "Fargate-GB-Hours", "pod/x", kind=kind, tags={LABEL: RUN}, **amounts)


@pytest.mark.parametrize("name", ["cur.csv", "cur [1].csv.gz", "cur-00001.snappy.parquet"])
def test_each_kind_of_row_counts_once_at_what_was_paid(tmp_path, name):
    rows = [
        uplift(RUN, 1),
        uplift(RUN, 9, "GB", line_item_net_unblended_cost=2),
        uplift(RUN, -5, kind="Credit"),
        pod(RUN, 10),
        pod(RUN, 10, day="2027-04-01"),
        pod(RUN, 99, "GB", split_line_item_net_split_cost=30, split_line_item_net_unused_cost=10),
        fargate("Usage", line_item_unblended_cost=100),
        fargate(
            "SavingsPlanCoveredUsage",
            line_item_unblended_cost=999,
            savings_plan_savings_plan_effective_cost=200,
        ),
        fargate("SavingsPlanNegation", line_item_unblended_cost=-999),
        node(5000, RUN),
        row(
            "StartJobRun",
            "EMR-SERVERLESS-vCPUHours",
            f"emr-serverless:/jobruns/{RUN}",
            line_item_unblended_cost=7,
        ),
        uplift("another", 3),
        uplift("another", 50, day="2027-04-02"),
        uplift(None, 4),
        pod(None, 5),
        pod(None, 6, name="coredns-1"),
    ]
    found = read(write(tmp_path / "cur" / name.replace(" [1]", ""), rows).rename(tmp_path / name))
    assert {charge[1:]: dollars for charge, dollars in found.matched.items()} == pytest.approx(
        {("uplift", "vcpu"): 1, ("uplift", "gib"): 2, ("compute", "vcpu"): 20, ("compute", "gib"): 340}
    )
    assert found.unmatched == pytest.approx(
        {"unknown_run": 3, "no_resource_id": 4, "unlabelled_spark_pod": 5, "other_pod": 6, "not_usage": -5}
    )


def test_the_label_is_found_in_the_newer_column_and_in_a_zip_file(tmp_path):
    labelled = pod(None, 2) | {"tags": {"resourceTags/emr-containers.amazonaws.com/job.id": RUN}}
    with zipfile.ZipFile(tmp_path / "cur.csv.zip", "w") as archive:
        archive.write(write(tmp_path / "cur.csv", [labelled], without=["resource_tags"]), "cur.csv")
    assert billed(tmp_path / "cur.csv.zip") == 2


def test_only_the_version_that_the_manifest_lists_is_read_with_the_next_months_first_hours(tmp_path):
    def version(name, dollars):
        return [
            write(tmp_path / MARCH / name / f"cur-0000{n}.csv.gz", [uplift(RUN, dollars)]) for n in (1, 2)
        ]

    version("2027-03-20T01-a", 1)
    listed = version("2027-04-02T01-b", 10)
    version("2027-04-03T01-c", 100)
    write(tmp_path / APRIL / "cur-00001.csv.gz", [uplift(RUN, 0.5, day="2027-04-01")])
    write(tmp_path / "data/BILLING_PERIOD=2027-02/cur-00001.csv.gz", [uplift(RUN, 1000)])
    assert (
        billed(tmp_path) == 200.5 and "newest of 3 versions" in export_at(str(tmp_path), "2027-03").notes[0]
    )
    write_manifest(tmp_path, "2027-03", listed)
    assert billed(tmp_path) == 20.5

    export = export_at(str(tmp_path), "2027-03")
    write_manifest(tmp_path, "2027-03", version("2027-04-04T01-d", 1))
    with pytest.raises(WorkFailed, match="new version"):
        export.check_unchanged()


def test_emptied_chunks_are_passed_over(tmp_path):
    first = write(tmp_path / "cur-00001.csv.gz", [uplift(RUN, 1)])
    header = gzip.decompress(first.read_bytes()).splitlines(keepends=True)[0]
    for number, body in enumerate((b"", gzip.compress(b""), gzip.compress(header)), 2):
        (tmp_path / f"cur-0000{number}.csv.gz").write_bytes(body)
    assert billed(tmp_path) == 1


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["cur-2027-03-15.csv", "cur-2027-03-16.csv"], "two versions"),
        (["old/cur-00001.csv", "new/cur-00001.csv"], "two versions"),
        ([f"{MARCH}/cur-00001.csv.gz", f"{MARCH}/cur-00001.snappy.parquet"], "two versions"),
        ([f"daily/{MARCH}/cur-00001.csv", f"hourly/{MARCH}/cur-00001.csv"], "several exports"),
        ([f"{APRIL}/cur-00001.csv"], "no bill for 2027-03. It has 2027-04"),
        (["notes.txt"], "no Parquet or CSV"),
    ],
)
def test_a_folder_that_could_count_twice_or_not_at_all_is_refused(tmp_path, names, message):
    for name in names:
        write(tmp_path / name, [uplift(RUN, 1)])
    with pytest.raises(BadInput, match=message):
        read(tmp_path)


@pytest.mark.parametrize("name", ["cur.csv", "cur.parquet"])
@pytest.mark.parametrize(
    "column", ["line_item_resource_id", "line_item_unblended_cost", "split_line_item_unused_cost"]
)
def test_a_missing_column_is_named(tmp_path, name, column):
    with pytest.raises(BadInput, match=f"no column {column}"):
        read(write(tmp_path / name, [uplift(RUN, 1), pod(RUN, 1)], without=[column]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"line_item_unblended_cost": "1,5"}, 'line_item_unblended_cost holds "1,5"'),
        ({"line_item_unblended_cost": "NaN"}, 'holds "NaN"'),
        ({"line_item_usage_start_date": "01/03/27"}, 'line_item_usage_start_date holds "01/03/27"'),
        ({"line_item_currency_code": "CNY"}, "CNY"),
        ({"lineItem/UnblendedCost": 1}, "legacy"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, change, message):
    with pytest.raises(BadInput, match=message):
        read(write(tmp_path / "cur.csv", [uplift(RUN, 1) | change]))


@pytest.mark.parametrize("name", ["cur.csv", "cur.parquet"])
@pytest.mark.parametrize("column", ["split_line_item_split_cost", "split_line_item_unused_cost"])
def test_a_missing_column_is_named_in_a_bill_without_discounts(tmp_path, name, column):
    without = [column, *(each for each in pod(RUN, 1) if "_net_" in each)]
    with pytest.raises(BadInput, match=f"no column {column}"):
        read(write(tmp_path / name, [uplift(RUN, 1), pod(RUN, 1)], without=without))


def test_a_file_of_another_month_is_refused(tmp_path):
    with pytest.raises(BadInput, match=r"no rows for 2027-03\. It has 2027-02"):
        read(write(tmp_path / "cur.csv", [uplift("earlier", 1, day="2027-02-10")]))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_sheet_saved_in_another_encoding_is_told_how_to_save_it(tmp_path, encoding):
    path = write(tmp_path / "cur.csv", [uplift(RUN, 1) | {"note": "café"}])
    path.write_bytes(path.read_bytes().decode().encode(encoding))
    with pytest.raises(BadInput, match="CSV UTF-8"):
        read(path)


def test_a_cut_file_is_refused(tmp_path):
    for name in ("cur.csv.gz", "cur.parquet"):
        path = write(tmp_path / name, [uplift(RUN, number) for number in range(5000)])
        path.write_bytes(path.read_bytes()[:-500])
        with pytest.raises(BadInput, match=name):
            read(path)
