import gzip
import io
import json
import zipfile

import pytest
import zstandard

from rightsizer.errors import BadInput
from rightsizer.eventlog import limits
from rightsizer.eventlog.files import File
from rightsizer.eventlog.reader import read_profiles
from tests.eventlog.writing import START, Log, file, read, text_of


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return stream.getvalue()


def parts_of(log, count):
    lines = log.text.splitlines(keepends=True)
    return [b"".join(lines[len(lines) * n // count : len(lines) * (n + 1) // count]) for n in range(count)]


@pytest.fixture
def log():
    return Log().job([100] * 20).job([50] * 20).end()


@pytest.mark.parametrize("codec", ["lz4", "lzf", "snappy", "zstd"])
def test_each_of_sparks_codecs_is_known_by_its_content(recorded, codec):
    profile = read((recorded / f"formats/join.{codec}").read_bytes())
    assert profile == read(text_of(recorded / "formats/join.zstd"))
    assert (profile.tasks, profile.whole, profile.peak_heap_bytes >> 20) == (38, True, 876)


@pytest.mark.parametrize(
    "save",
    [
        gzip.compress,
        lambda text: b"".join(map(gzip.compress, text.splitlines(keepends=True))),
        lambda text: b"".join(map(zstandard.compress, text.splitlines(keepends=True))),
        lambda text: zipped({"app": zstandard.compress(text), "__MACOSX/._app": b"\0\5"}),
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
        lambda text: b"\xef\xbb\xbf" + text.rstrip(),
        lambda text: text + b'{"Event":"com.example.Audit","Stage ID":"x"}\n',
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(log, save):
    assert read(save(log.text)) == log.read()


def respelt(text):
    """The same events with their keys sorted and spaced, so that no shortcut applies."""
    return "".join(json.dumps(json.loads(line), sort_keys=True) + "\n" for line in text.splitlines()).encode()


def test_shortcuts_give_what_a_full_parse_gives(recorded):
    for path in recorded.rglob("*.zstd"):
        text = text_of(path)
        assert read(text) == read(respelt(text)), path


def test_shortcuts_give_what_a_full_parse_gives_on_other_platforms(public_data):
    for name in ("db_subExecution_id", "xgboost_eventlog", "spark2-eventlog", "rp_sql_eventlog"):
        text = text_of(public_data / f"eventlogs/nvidia-spark-rapids-tools/{name}.zstd")
        assert read(text) == read(respelt(text)), name


def rolling(parts):
    return [file(f"logs/eventlog_v2_a/events_{name}", data) for name, data in parts.items()]


@pytest.mark.parametrize("first", [0, 1])
def test_rolling_parts_are_read_in_numeric_order(log, first):
    parts = rolling({f"{n}_a": part for n, part in enumerate(parts_of(log, 12), first)})
    assert read_profiles([*reversed(parts), file("logs/eventlog_v2_a/appstatus_a", b"")]) == [log.read()]


def test_a_missing_part_makes_the_log_partial(log):
    first, _, third = parts_of(log, 3)
    [profile] = read_profiles(rolling({"1_a": first, "3_a": third}))
    assert profile.complete and not profile.whole
    assert "some rolling parts are missing" in profile.damage


def test_a_compacted_file_replaces_the_parts_before_it(log):
    one, two, three = parts_of(log, 3)
    [profile] = read_profiles(rolling({"1_a": one, "2_a": two, "2_a.compact": one + two, "3_a": three}))
    assert (profile.tasks, profile.damage) == (40, ["its history was compacted"])


def test_databricks_undated_part_is_the_last(log):
    names = ["eventlog-2026-06-15--15-00.gz", "eventlog-2026-06-15--16-00.gz", "eventlog"]
    files = [file(f"logs/{name}", part) for name, part in zip(names, parts_of(log, 3), strict=True)]
    assert read_profiles(files) == [log.read()]


def test_attempts_are_separate_runs_and_copies_are_not():
    first, second = Log().job(), Log(start=START + 60_000).job().end()
    first.events[2]["App Attempt ID"], second.events[2]["App Attempt ID"] = "1", "2"
    archive = zipped({"a_2": second.text, "a_1.inprogress": first.text})
    profiles = read_profiles([file("a.zip", archive), file("a_2.inprogress", parts_of(second, 2)[0])])
    assert [(each.attempt, each.complete) for each in profiles] == [("1", False), ("2", True)]


@pytest.mark.parametrize(
    "data", [b"", b"a,b\n1,2\n", b'{"a": 1}', b'{"Event": "click"}\n', b"\x1f\x8b\0", b"ZV"]
)
def test_a_file_that_is_no_log_gets_one_line_and_stops_nothing(log, data):
    files, lines = [file("other", data), file("app", log.text)], []
    assert read_profiles(files) == read_profiles(files, report=lines.append) == [log.read()]
    assert len(lines) == 1 and lines[0].startswith("other: ")


class Endless:
    def __init__(self, head, filler):
        self.head, self.filler, self.served = io.BytesIO(head), filler, 0

    def read(self, size):
        self.served += size
        return self.head.read(size) or self.filler * (size // len(self.filler))

    def close(self):
        pass


@pytest.mark.parametrize(
    ("filler", "message"),
    [(b"x", "line is longer"), (b"x\n", "not events"), (b"\n", "not events"), (b"", "expands past")],
)
def test_reading_stops_at_a_limit(monkeypatch, filler, message):
    monkeypatch.setattr(limits, "LINE_BYTES", 2**20)
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 2**26)
    stream = Endless(Log().text, filler or b'{"Event":"Other"}\n')
    with pytest.raises(BadInput, match=f"app: .*{message}"):
        read_profiles([File("app", 1000, lambda: stream)])
    assert stream.served < 2**23


def test_too_many_stages_are_refused(monkeypatch, log):
    monkeypatch.setattr(limits, "STAGES", 1)
    with pytest.raises(BadInput, match="limit of 1 stages"):
        log.read()


def test_zips_do_not_nest(log):
    with pytest.raises(BadInput, match="zip inside a zip"):
        read(zipped({"inner.zip": zipped({"app": log.text})}))


def test_a_failed_download_is_not_taken_for_a_cut_log(log):
    class Dropped(io.BytesIO):
        def read(self, size):
            return super().read(size) or (_ for _ in ()).throw(ConnectionResetError())

    with pytest.raises(ConnectionResetError):
        read_profiles([File("app", 1, lambda: Dropped(gzip.compress(log.text)[:-50]))])
