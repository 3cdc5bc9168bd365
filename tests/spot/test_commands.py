"""Spot in `doctor --smoke`, `recommend` and the report."""

import json
from datetime import timedelta

import msgspec
import pytest
from msgspec.structs import replace

from tests.safety_net.rig import settings, with_net
from tests.spot.rig import Night, placement, play
from tests.stack.rig import MIDNIGHT, heap_replay
from tests.team.test_doctor import PRINTED, set_up_account


def test_the_smoke_test_shows_which_placement_gets_pods(deploy, cli):
    def only_spot_has_room(run):
        nodes = settings(run).get("spotNodes")
        came = nodes and "SPOT" in placement(nodes)["selector"].values()
        report = {
            "Event": "rightsizer.plugin.Report",
            "time": 1,
            "what": "spot",
            "executors": ["0", "1"],
            "detail": "",
        }
        return with_net(heap_replay("join", **PRINTED), rescue=True, more=[report] if came else [])(run)

    policy = {"spot_nodes": {"selector": {"eks.amazonaws.com/capacityType": "SPOT"}}}
    set_up_account(deploy(only_spot_has_room, policy=policy))
    found = {each["check"]: each for each in json.loads(cli("doctor", "--smoke", "--json").stdout)}
    assert found["smoke: spot_nodes"]["status"] == "ok"
    assert found["smoke: on_demand_nodes"]["status"] == "failed"
    assert "capacityType=ON_DEMAND" in found["smoke: on_demand_nodes"]["detail"]


@pytest.mark.parametrize(
    ("hazards", "said"), [((), "Spot would take 100%"), (("user_code",), "set repeatable_tasks: true")]
)
def test_logs_alone_show_what_spot_would_save_apart_from_the_size(cli, tmp_path, hazards, said):
    night = Night(hazards=hazards)
    for day in range(4):
        log = play(night.request("orders"), night).profile
        log = replace(
            log, app_name="orders", app_id=f"spark-{day}", started_at=MIDNIGHT + timedelta(days=day)
        )
        (tmp_path / f"{day}.json").write_bytes(msgspec.json.encode(log))
    assert "Spot" not in cli("recommend", tmp_path / "0.json").stdout
    [job] = json.loads(cli("recommend", tmp_path, "--json").stdout)
    assert said in " ".join(cli("recommend", tmp_path).stdout.split())
    left = job["monthly_cost"] - job["monthly_saving"]
    assert job["monthly_spot_saving"] == (0 if hazards else pytest.approx(0.4 * left, rel=0.2))
    assert not any("spot" in key for key in job["conf"])
    assert cli("report", tmp_path, "--output", tmp_path / "report.html").exit_code == 0
    assert said in (tmp_path / "report.html").read_text()
