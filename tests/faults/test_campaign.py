import pytest

from benchmarks.faults.episode import play
from benchmarks.faults.faults import CALL_FAULTS
from benchmarks.faults.guards import GUARDS
from benchmarks.faults.releases import is_in_history


def test_no_invariant_breaks_under_every_kind_of_fault():
    episode = play(seed=1, triggers=70)
    assert episode.broken == []
    happened = {name for name, count in episode.counts.items() if count}
    assert happened >= {f"call: {fault}" for fault in CALL_FAULTS}
    assert happened >= {"event: lost", "event: repeated", "event: late", "log: late", "log: never"}
    assert happened >= {"operator: stop", "operator: redrive", "run: out of memory"}
    assert happened >= {"run: at another size than requested", "run: with the plugin"}


@pytest.mark.skipif(not is_in_history(), reason="it needs the last release's commit")
def test_an_upgrade_strands_no_run():
    episode = play(seed=3, triggers=50, with_upgrade=True)
    assert episode.broken == []
    wanted = ("in flight at an upgrade", "run: with the plugin")
    assert all(episode.counts[name] for name in wanted)


def test_a_flow_keeps_its_budget_and_rations_beside_the_jobs():
    episode = play(seed=2, triggers=25, with_flow=True)
    assert episode.broken == []
    assert episode.counts["resize: kinesis"]
    assert episode.counts["resize: dynamodb"]


def test_a_seed_repeats_itself():
    assert play(seed=3, triggers=8) == play(seed=3, triggers=8)


@pytest.mark.parametrize("name", ["client-token", "reconciler"])
def test_the_campaign_catches_a_removed_guard(name):
    with GUARDS[name].removed():
        assert GUARDS[name].protects in dict(play(seed=1, triggers=20).broken)


@pytest.mark.parametrize("name", GUARDS)
def test_every_guard_names_code_that_exists(name):
    with GUARDS[name].removed() as replacement:
        assert replacement is GUARDS[name].replacement
