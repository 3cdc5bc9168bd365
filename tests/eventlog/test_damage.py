"""Whatever happens to a log, the reader gives a valid profile or one line, and never a traceback."""

import gzip
import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rightsizer.eventlog.reader import read_profiles
from tests.eventlog.test_formats import zipped
from tests.eventlog.writing import Log, file, read, text_of

FORMATS = ["plain", "gzip", "zip", "zstd", "lz4", "lzf", "snappy"]
places = st.integers(0, 9999).map(lambda place: place / 10_000)


@pytest.fixture(scope="module")
def logs(recorded):
    text = text_of(recorded / "heap/broadcast/512m.zstd")
    found = {codec: (recorded / f"formats/join.{codec}").read_bytes() for codec in FORMATS[3:]}
    return found | {"plain": text, "gzip": gzip.compress(text), "zip": zipped({"app": text})}


def survive(data):
    lines = []
    profiles = read_profiles([file("app", data)], report=lines.append)
    assert len(profiles) + len(lines) == 1
    for profile in profiles:
        assert read(msgspec.json.encode(profile)) == profile
    return profiles


@pytest.mark.parametrize("name", FORMATS)
@given(place=places)
def test_a_cut_log_is_never_taken_for_more_than_it_is(logs, name, place):
    full = read(logs[name])
    for profile in survive(logs[name][: int(place * len(logs[name]))]):
        assert profile.tasks <= full.tasks
        assert not profile.whole or profile.stages == full.stages


@pytest.mark.parametrize("name", FORMATS)
@given(st.lists(st.tuples(places, st.integers(0, 300), st.binary(max_size=8)), min_size=1, max_size=4))
def test_overwritten_bytes(logs, name, edits):
    data = bytearray(logs[name])
    for place, length, junk in edits:
        at = int(place * len(data))
        data[at : at + (length if length > 150 else len(junk))] = junk
    survive(bytes(data))


def fields(node):
    for key, value in node.items() if isinstance(node, dict) else list(enumerate(node))[:2]:
        if len(node) < 30:
            yield node, key
        if isinstance(value, dict | list):
            yield from fields(value)


@settings(max_examples=300)
@given(
    places, st.sampled_from([None, -1, 0, -(2**53), 2**43, 2**53, 2**70, 1.5, "", "x" * 2000, [], {}]), places
)
def test_any_value_in_any_field(logs, line, value, field):
    lines = logs["plain"].splitlines()
    number = int(line * len(lines))
    event = json.loads(lines[number])
    slots = list(fields(event))
    node, key = slots[int(field * len(slots))]
    node[key] = value
    lines[number] = json.dumps(event, separators=(",", ":")).encode()
    survive(b"\n".join(lines))


@given(st.randoms(use_true_random=False))
def test_events_lost_repeated_and_out_of_order(logs, random):
    lines = logs["plain"].splitlines(keepends=True)
    survive(b"".join([lines[0], *random.choices(lines, k=40)]))


def test_a_corrupt_line_costs_only_itself():
    lines = Log().job([100] * 5).end().text.splitlines(keepends=True)
    lines[7] = lines[7][:90] + b"\n"
    profile = read(b"".join(lines))
    assert (profile.tasks, profile.complete, profile.damage) == (4, True, ["1 unreadable line"])


def test_events_that_spark_dropped_are_noticed():
    log = Log().job([100] * 5).end()
    del log.events[7]
    assert log.read().damage == ["some stages lack task events"]


def test_a_cut_archive_gives_what_it_has(logs):
    for name in ("gzip", "lz4", "lzf", "snappy", "zstd"):
        profile = read(logs[name][: len(logs[name]) * 3 // 4])
        assert profile.tasks and not profile.complete


def test_deep_nesting_is_an_unreadable_line():
    nested = b'{"Event":"SparkListenerJobEnd","x":' + b"[" * 100_000 + b"]" * 100_000 + b"}\n"
    assert read(Log().text + nested).damage == ["1 unreadable line"]
