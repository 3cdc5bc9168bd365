import json
from pathlib import Path

import jsonschema
import msgspec
import pytest

from rightsizer.errors import BadInput
from rightsizer.eventlog.document import schema
from rightsizer.eventlog.reader import read_profiles
from tests.eventlog.writing import file, read

PUBLISHED = Path(__file__).parents[2] / "docs/run-profile.schema.json"
LEAST = {"complete": True, "outcome": "succeeded"}
STAGE = {"id": 1, "planned_tasks": 1, "submitted_s": 0}


def test_the_published_schema_is_current():
    assert json.loads(PUBLISHED.read_text()) == schema(), "rightsizer profile --schema writes it"


def test_profiles_fit_the_schema_and_read_back(recorded):
    profiles = read_profiles(file(path.name, path.read_bytes()) for path in recorded.glob("failures/*"))
    document = msgspec.json.format(msgspec.json.encode(profiles))
    for profile in json.loads(document):
        jsonschema.validate(profile, json.loads(PUBLISHED.read_text()))
    assert len(profiles) == 5 and read_profiles([file("runs.json", document)]) == profiles


def test_a_teams_properties_are_filtered():
    properties = {"spark.executor.memory": "4g", "spark.db.password": "hunter2"}
    stages = [STAGE | {"name": "select 'hunter2'"}]
    profile = read(
        json.dumps(LEAST | {"properties": properties, "asked": properties, "stages": stages}).encode()
    )
    assert profile.properties == profile.asked == {"spark.executor.memory": "4g"}
    assert (profile.stages[0].name, profile.input_bytes) == ("", None)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"format_version": 2, "outcome": {"new": "shape"}}, "format version 2.*Upgrade"),
        ({"outcome": "fine"}, r"\$.outcome"),
        ({"peak_heap_bytes": -1}, r"\$.peak_heap_bytes"),
        ({"duration_s": float("nan")}, "not a valid run profile"),
        ({"started_at": "2026-01-01T00:00:00"}, "timezone"),
        ({"failure": "heap_oom"}, "needs the outcome `failed`"),
        ({"stages": [STAGE | {"parents": [1]}]}, "stage 1 has a parent"),
        ({"stages": [STAGE, STAGE]}, "listed twice"),
    ],
)
def test_an_invalid_document_is_refused_with_its_cause(fields, message):
    with pytest.raises(BadInput, match=message):
        read(json.dumps(LEAST | fields).encode())
