"""The rows of a CUR 2.0 file, added up by run. DuckDB streams them, so memory doesn't grow with the bill."""

import glob
import shutil
import zipfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

import duckdb

from rightsizer.errors import BadInput
from rightsizer.eventlog.files import File

RUN_LABEL = "emr-containers.amazonaws.com/job.id"
_NEEDED = (
    "line_item_line_item_type",
    "line_item_operation",
    "line_item_usage_type",
    "line_item_resource_id",
    "line_item_usage_start_date",
    "line_item_unblended_cost",
)
_TAGS = ("resource_tags", "tags")
_LABEL_VALUE = r"""emr.containers.amazonaws.com\\?.job.id["']?\s*[:=]\s*["']?([\w-]+)"""
"""It fits either column's spelling of the label, in Parquet's map or in the JSON text of a CSV file."""
_NOT_CSV = (
    "It must be UTF-8 text with the same columns on every line. Use the file as AWS delivered it, or save "
    'the sheet as "CSV UTF-8".'
)
_DUCKDB = {
    # Each thread holds a row group of Parquet, or a buffer of CSV. Two keep the process well under 1 GB.
    "threads": "2",
    "memory_limit": "600MB",
    "preserve_insertion_order": "false",
    "autoinstall_known_extensions": "false",
}

Part = Literal["compute", "uplift"]
Unmatched = Literal["no_resource_id", "unlabelled_spark_pod", "other_pod", "unknown_run", "not_usage"]


class Charge(NamedTuple):
    run: str
    part: Part
    resource: Literal["vcpu", "gib", "other"]


@dataclass
class Charges:
    matched: dict[Charge, float] = field(default_factory=dict)
    unmatched: dict[Unmatched, float] = field(default_factory=dict)
    """Of the month's own days. Nodes' rows are in neither, since they repeat what their pods' rows say."""
    unmatched_rows: Counter[Unmatched] = field(default_factory=Counter)
    files: int = 0
    """Those that weren't empty."""
    months: set[str] = field(default_factory=set)
    """Those in which it has a row of pods or of uplift."""
    absent: set[str] = field(default_factory=set)
    """Columns without which pods' rows can't be had, or can't be matched."""


def charges_in(files: Iterable[File], runs: Collection[str], month: str) -> Charges:
    charges = Charges()
    with (
        TemporaryDirectory() as scratch,
        duckdb.connect(config={**_DUCKDB, "temp_directory": scratch}) as database,
    ):
        database.execute("SET enable_progress_bar = false")
        database.execute(
            "CREATE TABLE runs AS SELECT unnest(string_split(?, ' ')) AS id", [" ".join({*runs})]
        )
        for file in files:
            try:
                # An export that overwrites its files leaves empty those that it no longer needs.
                for path in _on_disk(file, Path(scratch)) if file.size else ():
                    _add_file(charges, database, path, file.path, month)
            except (duckdb.Error, zipfile.BadZipFile) as error:
                cause = str(error).partition("\n")[0].partition("Error: ")[2] or str(error)
                if cause.startswith(("CSV Error", "Error when sniffing")):
                    cause = f"{cause.rstrip('.')}. {_NOT_CSV}"
                raise BadInput(f"{file.path} can't be read as a CUR 2.0 export: {cause[:600]}") from None
    if not charges.files:
        raise BadInput("The bill is empty. Check that the export was delivered, and copied whole.")
    if charges.months and month not in charges.months and not charges.matched:
        has = ", ".join(sorted(charges.months))
        raise BadInput(f"The bill has no rows for {month}. It has {has}. Choose the month with --month.")
    return charges


def _on_disk(file: File, scratch: Path) -> Iterator[Path]:
    """Parquet and ZIP are read from the end, so an object in S3 is downloaded. One is kept at a time."""
    path = Path(file.path)
    if file.path.startswith("s3://"):
        path = scratch / f"download{path.suffix}"
        with file.open() as stream, path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
    if path.suffix.lower() != ".zip":
        yield path
        return
    with zipfile.ZipFile(path) as archive:
        if len(names := archive.namelist()) != 1:
            raise BadInput(f"{file.path} holds {len(names)} files. Unpack it, and name the folder.")
        unpacked = Path(archive.extract(names[0], scratch))
    yield unpacked
    unpacked.unlink()


def _add_file(
    charges: Charges, database: duckdb.DuckDBPyConnection, path: Path, name: str, month: str
) -> None:
    pattern = glob.escape(str(path))
    if path.suffix.lower() == ".parquet":
        rows = database.read_parquet(pattern, hive_partitioning=False)
    else:
        rows = database.read_csv(pattern, all_varchar=True, hive_partitioning=False)
    if len(rows.columns) == 1 and not rows.limit(1).fetchall():  # an emptied chunk, with no header either
        return
    columns = {column.lower() for column in rows.columns}
    _check_columns(columns, name)
    charges.files += 1
    if "split_line_item_split_cost" not in columns:
        charges.absent.add("split_line_item_split_cost")
    if columns.isdisjoint(_TAGS):
        charges.absent.add(_TAGS[0])
    rows.create_view("bill")
    found = database.execute(_query(columns), {"label": _LABEL_VALUE}).fetchall()
    for run, reason, part, resource, dollars, count, billed_in in found:
        charges.months.add(billed_in)
        if run:
            charge = Charge(run, part, resource)
            charges.matched[charge] = charges.matched.get(charge, 0) + dollars
        elif billed_in == month:
            charges.unmatched[reason] = charges.unmatched.get(reason, 0) + dollars
            charges.unmatched_rows[reason] += count


def _check_columns(columns: set[str], name: str) -> None:
    if "lineitem/unblendedcost" in columns:
        raise BadInput(f"{name} is a legacy Cost and Usage Report. Make a CUR 2.0 export in Data Exports.")
    if missing := [column for column in _NEEDED if column not in columns]:
        if len(missing) == len(_NEEDED):
            fix = "Its first line must name a CUR 2.0 export's columns, and every line must have them all."
        elif "line_item_resource_id" in missing:
            fix = "Switch on resource IDs in the export."
        else:
            fix = "Select all columns in the export's query."
        raise BadInput(f"{name} has no column {', '.join(missing)}. {fix}")


def _query(columns: set[str]) -> str:
    def number(column: str) -> str:
        """Only a row that needs an absent column is stopped by it."""
        if column not in columns:
            return f"error('it has no column {column}, which some of its rows need')::DOUBLE"
        return f"""CASE WHEN isfinite(TRY_CAST({column} AS DOUBLE)) THEN TRY_CAST({column} AS DOUBLE)
            WHEN coalesce(trim({column}::VARCHAR), '') = '' THEN 0
            ELSE error('{column} holds "' || {column} || '". Write amounts as AWS does, such as 1234.56')
            END"""

    def net(prefix: str, cost: str) -> str:
        """After negotiated discounts. Only an account that has some has the column."""
        plain, discounted = prefix + cost, f"{prefix}net_{cost}"
        if discounted not in columns:
            return number(plain)
        return f"coalesce(nullif({number(discounted)}, 0), {number(plain)})"

    tags = ", ".join(f"{column}::VARCHAR" for column in _TAGS if column in columns) or "''"
    currency = "line_item_currency_code" if "line_item_currency_code" in columns else "'USD'"
    return f"""
        WITH charged AS (
            SELECT
                lower(trim(line_item_operation)) AS operation,
                lower(trim(line_item_line_item_type)) AS line_type,
                coalesce(trim(line_item_resource_id), '') AS arn,
                CASE WHEN operation = 'startjobrun' THEN 'uplift' ELSE 'compute' END AS part,
                CASE
                    WHEN contains(line_item_usage_type, 'vCPU') THEN 'vcpu'
                    WHEN regexp_matches(line_item_usage_type, '-GB-?Hours') THEN 'gib'
                    ELSE 'other'
                END AS resource,
                operation = 'ekspod-ec2' OR line_type IN ('usage', 'savingsplancoveredusage') AS is_usage,
                CASE
                    WHEN is_usage IS NOT TRUE THEN ''
                    WHEN part = 'uplift' THEN regexp_extract(arn, '/jobruns/([\\w-]+)', 1)
                    ELSE regexp_extract(concat({tags}), $label, 1)
                END AS run,
                CASE
                    WHEN trim({currency}) NOT IN ('USD', '')
                        THEN error('its amounts are in ' || {currency} || ', and only USD can be compared')
                    WHEN operation = 'ekspod-ec2'
                        THEN {net("split_line_item_", "split_cost")}
                            + {net("split_line_item_", "unused_cost")}
                    WHEN line_type = 'savingsplancoveredusage'
                        THEN {net("savings_plan_", "savings_plan_effective_cost")}
                    ELSE {net("line_item_", "unblended_cost")}
                END AS dollars,
                CASE
                    WHEN year(TRY_CAST(line_item_usage_start_date AS TIMESTAMP)) > 2000
                        THEN strftime(TRY_CAST(line_item_usage_start_date AS TIMESTAMP), '%Y-%m')
                    ELSE error(concat('line_item_usage_start_date holds "', line_item_usage_start_date,
                        '". Write times as AWS does, such as 2027-03-01T00:00:00Z'))
                END AS month
            FROM bill
            -- A negation cancels the list price of covered usage, which isn't counted in the first place.
            WHERE line_type IS DISTINCT FROM 'savingsplannegation' AND (
                operation IN ('ekspod-ec2', 'fargatepod')
                -- EMR Serverless and Glue have a StartJobRun too.
                OR operation = 'startjobrun'
                AND (contains(line_item_usage_type, 'EMR-EKS') OR contains(arn, ':emr-containers:'))
            )
        )
        SELECT
            runs.id,
            CASE
                WHEN runs.id IS NOT NULL THEN NULL
                WHEN is_usage IS NOT TRUE THEN 'not_usage'
                WHEN run NOT IN ('', 'NULL') THEN 'unknown_run'
                WHEN part = 'uplift' THEN 'no_resource_id'
                WHEN regexp_matches(arn, '-(driver|exec-\\d+)/[^/]*$') THEN 'unlabelled_spark_pod'
                ELSE 'other_pod'
            END,
            part, resource, sum(dollars), count(*), month
        FROM charged LEFT JOIN runs ON runs.id = nullif(run, '')
        GROUP BY ALL
    """
