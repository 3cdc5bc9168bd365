"""No value in a plugin's report or a SQL plan stops a run from being read, sized and explained."""

import json
import random

import pytest

from rightsizer.findings.find import findings_of
from rightsizer.safety_net.wording import interventions
from rightsizer.sizing.decide import decide
from rightsizer.sizing.from_logs import histories, next_context
from rightsizer.sizing.policy import Policy
from rightsizer_tools.demo.story import NIGHTS, recording_of
from tests.eventlog.test_damage import fields, survive
from tests.eventlog.writing import text_of

VALUES = [None, -1, 0, 2**53, 2**70, 1.5, "", "x" * 2000, "heapMiB=² executors=-1", "rescued", [], ["1"], {}]


@pytest.mark.parametrize("kind", [b"rightsizer.plugin.Report", b"sql.execution.ui"])
def test_any_value_in_any_field(kind):
    whole, chance = text_of(recording_of(NIGHTS)).splitlines(), random.Random(20)
    places = [number for number, line in enumerate(whole) if kind in line[:80]]
    for _ in range(80):
        lines, number = list(whole), chance.choice(places)
        event = json.loads(lines[number])
        node, key = chance.choice(list(fields(event)))
        node[key] = chance.choice(VALUES)
        lines[number] = json.dumps(event, separators=(",", ":")).encode()
        [profile] = survive(b"\n".join(lines))
        assert all(0 <= finding.share <= 1 for finding in findings_of(profile, Policy()).found)
        assert all(note.endswith(".") for note in interventions(profile))
        [runs] = histories([profile], Policy()).values()
        context = next_context(runs)
        assert decide(runs[0].request, runs, Policy(), context, context.logical_date).reasons
