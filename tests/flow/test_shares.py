import json
from itertools import product

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rightsizer.flow.constraints import parse_constraint
from rightsizer.flow.settings import Flow
from rightsizer.flow.shares import Space
from rightsizer_tools.flows.front import nsga2_front, pareto_front

PAPER = {
    "budget": {"amount": 0.6, "per": "1h"},
    "layers": {
        "shards": {"service": "kinesis", "resource": "clicks", "min": 1, "max": 30},
        "vms": {"service": "autoscaling", "resource": "storm", "min": 1, "max": 10, "price": 0.05},
        "writes": {"service": "dynamodb", "resource": "counts", "min": 1, "max": 100, "price": 0.0065},
    },
    "constraints": ["5*vms >= shards", "2*vms <= shards", "2·shards ≤ writes"],
}


def undominated(points):
    front = []
    for point in sorted(points, reverse=True):
        if not any(all(a >= b for a, b in zip(other, point, strict=True)) for other in front):
            front.append(point)
    return sorted(front)


@pytest.fixture
def shares(cli, tmp_path):
    def run(flow, *options):
        path = tmp_path / "rightsizer.yaml"
        path.write_text(yaml.safe_dump({"flows": {"clicks": flow}}, sort_keys=False))
        return cli("flow", "shares", "--config", path, *options)

    return run


def test_both_methods_find_the_front_of_the_papers_example():
    feasible = [
        (shards, vms, writes)
        for shards, vms, writes in product(range(1, 31), range(1, 11), range(1, 101))
        if 2 * vms <= shards <= 5 * vms
        and 2 * shards <= writes
        and 150 * shards + 500 * vms + 65 * writes <= 6000
    ]
    space = Flow.model_validate(PAPER).space()
    assert space.front() == undominated(feasible)
    assert nsga2_front(space) == space.front()
    assert len(space.front()) > 20


@given(
    st.lists(st.integers(1, 9), min_size=3, max_size=3),
    st.integers(27, 120),
    st.integers(1, 4),
    st.integers(-3, 3),
)
def test_enumeration_agrees_with_brute_force(costs, budget, slope, offset):
    constraint = parse_constraint(f"{slope}*a >= b {offset:+}")
    space = Space(("a", "b", "c"), (1, 1, 1), (6, 7, 8), tuple(costs), budget + 27, (constraint,))
    points = product(range(1, 7), range(1, 8), range(1, 9))
    feasible = [p for p in points if slope * p[0] >= p[1] + offset and space.cost(p) <= space.budget]
    assert space.front() == undominated(feasible)
    assert space.balanced() in space.front()


def test_a_large_space_is_searched_and_gives_only_optimal_points():
    space = Space(tuple("abcd"), (1,) * 4, (4000,) * 4, (1, 2, 3, 5), 9000, (parse_constraint("2a >= b"),))
    front, method = pareto_front(space)
    assert method == "nsga2"
    assert len(front) > 100
    assert all(space.affordable(point) == point and space.is_optimal(point) for point in front)


def test_a_picked_point_bounds_the_controllers(shares):
    report = json.loads(shares(PAPER, "--pick", 3, "--json").stdout)
    assert report["in_force"] == report["default"]["units"] != report["picked"]["units"]
    lines = yaml.safe_load(shares(PAPER, "--pick", 3).stdout.partition("deploy:")[2])
    picked = PAPER | {"layers": {name: layer | lines[name] for name, layer in PAPER["layers"].items()}}
    assert Flow.model_validate(picked).ceilings() == report["picked"]["units"]
    assert "default" in shares(picked).stdout


def test_an_impossible_budget_names_the_least_possible(shares):
    for result in (
        shares(PAPER, "--budget", 0.05),
        shares(PAPER | {"budget": {"amount": 0.05, "per": "1h"}}),
    ):
        assert result.exit_code == 2
        assert "least possible is $0.11 (shards 2, vms 1, writes 4)" in result.stderr
    assert shares(PAPER, "--budget", 0.11).exit_code == 0


def layer(name, **changes):
    return {"layers": PAPER["layers"] | {name: PAPER["layers"]["vms"] | changes}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"constraints": ["vms + shards <= 9"]}, "relate two layers"),
        ({"constraints": ["vms >= shard"]}, "no layer is named shard"),
        ({"constraints": ["vms >= shards + 1", "shards >= vms"]}, "meet the constraints"),
        (layer("vms", price=None), "needs a price for vms"),
        (layer("vms", max=None), "max: this key is required"),
        (layer("vms", min=11), "max must lie between"),
        (layer("vms", safe=9, share=8), "safe must not be above share"),
        (layer("vms", share=9), "least possible"),
        (layer("vms", resource="storm*"), "not an ARN or a pattern"),
        (layer("vms", index="by-user"), "only for service: dynamodb"),
        (layer("vms", upstream="vms"), "upstream of itself"),
        (layer("again"), "same resource"),
    ],
)
def test_mistakes_in_a_flow_are_named(shares, change, message):
    result = shares(PAPER | change)
    assert result.exit_code == 2
    assert message in result.stderr


def test_a_flow_starts_in_shadow_mode():
    assert Flow.model_validate(PAPER).mode == "shadow"


def test_a_month_written_as_1m_is_refused(shares):
    result = shares(PAPER | {"budget": {"amount": 400, "per": "1m"}})
    assert result.exit_code == 2 and "write a month as 30d" in result.stderr


def test_a_point_of_another_budget_comes_with_that_budget(shares):
    assert "Set the budget's amount to 0.9." in shares(PAPER, "--budget", 0.9, "--pick", 1).stdout
