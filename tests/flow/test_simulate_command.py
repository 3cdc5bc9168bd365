import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

VALUES = [1200.5, 1350, 2900.25, 14100, 15000, 14800, 900, 850, 800, 1234]
TIMES = [datetime(2026, 2, 1, 23, 40, tzinfo=UTC) + timedelta(minutes=5 * n) for n in range(10)]


def table(time="%Y-%m-%d %H:%M:%S", row="{t},{v}", head="time,demand", order=1, swap=False):
    lines = [
        row.format(t=f"{at:{time}}", v=value, n=n, epoch=int(at.timestamp()))
        for n, (at, value) in enumerate(zip(TIMES, VALUES, strict=True))
    ]
    text = "\n".join([head, *lines[::order]])
    return text.translate(str.maketrans(".,", ",.")) if swap else text


@pytest.fixture
def simulate(cli, tmp_path):
    def run(text, *options):
        (tmp_path / "trace.csv").write_bytes(text.encode())
        return cli("flow", "simulate", tmp_path / "trace.csv", "--unit-capacity", 100, "--lag", 1, *options)

    return run


def test_a_change_takes_effect_after_the_lag(simulate):
    text = "time,demand\n" + "\n".join(f"{n},{350 if n < 5 else 700}" for n in range(9))
    capacity = json.loads(simulate(text, "--target", "50%", "--json").stdout)["capacity"]
    assert capacity[:7] == [7] * 7
    assert capacity[7] >= 14


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + table().replace("\n", "\r\n\r\n"),
        table(head=""),
        table(order=-1),
        table(head="Clicks, by minute\nExported 2026-02-03\n,\nTimestamp,Requests")
        + "\nTotal,53134\nSource: CloudWatch",
        table(row="{t};{v:,.2f}", head="sep=;\nZeit;Wert", swap=True),
        table(row='{t},"{v:,}"'),
        table(row="{v}\t{t}", head="Demand\tTime"),
        table(row="{n},{t},eu-west-1,{v},", head=",time,region,load,"),
        table(row="{epoch}000,{v}"),
        table(time="%d/%m/%Y %H:%M"),
        table(time="%m/%d/%y %I:%M %p"),
        table(time="%d.%m.%Y,%H:%M", head="Date,Time,Clicks"),
        table(time="%Y-%m-%dT%H:%M:%SZ"),
        table(time="%H:%M"),
        table(time="%Y%m%d%H%M"),
        table(time="%Y%m%d%H%M%S", head=""),
        table(time="%Y%m%d,%H:%M", head="Date,Time,Clicks"),
        table(time="%Y/%m/%d %H:%M:%S", head="Id,m1\nStatusCode,Complete\nMessages,\nLabel,IncomingRecords"),
    ],
)
def test_a_trace_is_read_as_people_export_it(simulate, text):
    assert json.loads(simulate(text, "--json").stdout) == json.loads(simulate(table(), "--json").stdout)


@pytest.mark.parametrize(
    ("head", "start", "rise", "step_s"),
    [
        ("date,value", 41821, 1, 86400),
        ("timestamp,value", 41821, 7, 7 * 86400),
        ("", 41821, 1, 86400),
        ("date,value", 41821, 30, 30 * 86400),
        ("time,value", 41821, 0.25, 6 * 3600),
        ("minute,value", 41821, 1, 60),
        ("time,value", 41821, 300, 300),
        ("time,value", 0, 1, 60),
        ("time,value", 100_000, 1, 60),
    ],
)
def test_spreadsheet_serials_are_days_and_other_counts_are_not(simulate, head, start, rise, step_s):
    rows = [f"{start + n * rise},{value}" for n, value in enumerate(VALUES)]
    assert f"10 rows, {step_s:g} s apart" in simulate("\n".join([head, *rows])).stdout


@pytest.mark.parametrize("head", ["date,value", "time,value", ""])
@pytest.mark.parametrize(
    ("spelling", "hours"), [("%Y%m%d", 24), ("%d%m%Y", 24), ("%m%d%Y", 24), ("%-d%m%Y", 24), ("%Y%m%d%H", 6)]
)
def test_dates_without_separators_are_dates(simulate, head, spelling, hours):
    times = [datetime(2014, 6, 29, tzinfo=UTC) + timedelta(hours=hours * n) for n in range(10)]
    compact, clean = (
        simulate(
            "\n".join([head, *(f"{at:{each}},{value}" for at, value in zip(times, VALUES, strict=True))])
        ).stdout
        for each in (spelling, "%F %T")
    )
    assert compact == clean and f"10 rows, {hours * 3600} s apart" in compact


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no rows"),
        ("time,demand\n1,5\n2,many\n3,6", "line 3: 'many' is not a number"),
        ("time;demand\n1;1.234\n2;987", "--decimal"),
        ("time,demand\n1,5\n2,1,200", "line 3 has more than 2 cells"),
        ("time,demand\n1,5\n2,-4", "negative"),
        ("time,a,b\n1,5,6", "--column, from: a, b"),
        ("time,demand\n2026-01-01,5\nsoon,6", "line 3: 'soon' is not a date"),
        ("date,demand\n20140730,5\n20140731,6\n20140732,7", "line 4: '20140732' is not a date"),
        ("time,stream,value\n1,a,5\n2,a,5\n2,b,90", "line 4 repeats a time with another 'stream'"),
        ("time,demand\n2026-01-01,1.2 K", "without units"),
        ("time,demand\n1,5\n1,6\n2,5\n2,7", "more than once"),
    ],
)
def test_an_unusable_trace_is_refused_with_the_cause(simulate, text, message):
    result = simulate(text, "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    "option",
    [
        ("--target", "70"),
        ("--target", "0"),
        ("--max-unserved", "5"),
        ("--unit-capacity", "nan"),
        ("--min", 9, "--max", 3),
    ],
)
def test_unusable_options_are_refused(simulate, option):
    assert simulate(table(), *option).exit_code == 2


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.sampled_from(
            ["1", "25", "1e9", "-", ",", ",", ";", "\n", "\n", '"', ".", "x", "2026-01-02", " 10:30", "time"]
        )
    )
)
def test_no_text_crashes_the_reader(simulate, pieces):
    assert simulate("time,demand\n" * (len(pieces) % 2) + "".join(pieces) + "\n7,8").exit_code in (0, 2)


def test_it_plots_and_explains(simulate, tmp_path):
    result = simulate(table(), "--service", "kinesis", "--plot", tmp_path / "plot.svg")
    assert "halve or double" in " ".join(result.stdout.split())
    assert "of demand unserved" in (tmp_path / "plot.svg").read_text()


def test_a_plot_needs_its_folder(simulate, tmp_path):
    result = simulate(table(), "--plot", tmp_path / "missing/plot.png")
    assert result.exit_code == 2 and "no folder" in result.stderr


def test_a_quota_follows_the_times_where_rows_are_left_out(simulate):
    """Ten minutes of each day, and each day needs another size."""
    rows = [f"{day * 1440 + minute},{1000 * 1.5**day}" for day in range(16) for minute in range(10)]
    text = "\n".join(["minute,demand", *rows])
    capacity = json.loads(simulate(text, "--service", "kinesis", "--json").stdout)["capacity"]
    assert len(capacity) == 160
    assert capacity[-1] >= 10 * 1.5**15
    assert "leaves out 21,450 rows" in simulate(text).stdout


def test_it_gives_both_prices_where_on_demand_is_cheaper(simulate):
    text = "\n".join(["minute,demand", *(f"{n},{100_000 * (n % 15 == 0)}" for n in range(150))])
    options = ("--service", "dynamodb", "--initial", 1500, "--max", 1500)
    prices = json.loads(simulate(text, *options, "--json").stdout)["dollars_a_day"]
    assert prices == pytest.approx({"provisioned": 23.4, "on_demand": 3.6})
    assert "$3.60 a day, against $23.40 provisioned" in " ".join(simulate(text, *options).stdout.split())


def test_a_fortnightly_batch_is_served_from_its_second_occurrence(simulate):
    demand = {minute: 40 if 5000 <= minute % 20_160 < 5060 else 4 for minute in range(0, 46_000, 20)}
    text = "\n".join(["minute,demand", *(f"{minute},{100 * each}" for minute, each in demand.items())])
    capacity = json.loads(simulate(text, "--service", "kinesis", "--initial", 52, "--json").stdout)[
        "capacity"
    ]
    short = [minute for (minute, each), units in zip(demand.items(), capacity, strict=True) if each > units]
    assert short and max(short) < 20_160


def test_a_trace_without_dates_may_start_on_a_saturday(simulate):
    text = "\n".join(["hour,demand", *(f"{hour},400" for hour in range(80))])
    capacity = json.loads(simulate(text, "--initial", 50, "--json").stdout)["capacity"]
    assert (capacity[71], capacity[-1]) == (50, 5)


def test_max_unserved_trades_demand_for_size(simulate):
    text = "\n".join(["hour,demand", *(f"{hour},{1000 + hour**3 % 97 * 20}" for hour in range(300))])
    strict, loose = (
        json.loads(simulate(text, "--max-unserved", each, "--json").stdout) for each in ("0", "5%")
    )
    assert strict["unserved"] < loose["unserved"] < 0.05
    assert loose["mean_units"] < 0.85 * strict["mean_units"]


@pytest.mark.parametrize(
    "units", ["UTC,records/s,WCU", ",records/s,", "(local),in thousands,items", "min,count,%"]
)
def test_a_row_of_units_is_not_the_header(simulate, units):
    text = table(row="{t},{v},7", head=f"Exported,2026-02-03\ntime,stream,table\n{units}")
    assert simulate(text, "--column", "stream", "--json").stdout == simulate(table(), "--json").stdout


def test_a_trace_past_the_limits_is_refused(simulate, monkeypatch):
    assert "over 32 MiB" in simulate("1,2\n" * 2**23 + "3,4").stderr
    monkeypatch.setattr("rightsizer_tools.flows.traces.MAX_CELLS", 20)
    assert "over 20 cells" in simulate(table()).stderr


def test_a_configuration_is_refused_before_all_its_values_are_read(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("rightsizer.config.yaml_text.MAX_VALUES", 1000)
    (path := tmp_path / "rightsizer.yaml").write_text("alert_emails: [" + "a," * 5000 + "never closed")
    assert "more than 1,000 keys and values" in cli("validate", "-c", path).stderr
