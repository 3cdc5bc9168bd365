import json

from tests.flow.rig import assembly
from tests.stack import rig


def test_a_deployment_without_flows_has_nothing_of_them():
    with_flows, without = (json.dumps(each.template) for each in (assembly(), rig.assembly()))
    for word in (
        "flow_tick",
        "flow_refit",
        "Rightsizer/Flow",
        "kinesis",
        "GetMetricData",
        "UpdateTable",
        "autoscaling",
    ):
        assert word in with_flows
        assert word not in without


def test_permissions_name_only_the_listed_resources(deploy):
    statements = deploy().lambdas.statements

    def changeable(module):
        found = set()
        for statement in statements[module]:
            actions, resources = (
                [each] if isinstance(each, str) else each
                for each in (statement["Action"], statement["Resource"])
            )
            if "*" in resources:
                assert all(
                    ":Describe" in action or action == "cloudwatch:GetMetricData" for action in actions
                )
            if any(
                action.split(":")[1].startswith(("Update", "Set")) and "Item" not in action
                for action in actions
            ):
                found |= {resource.rpartition(":")[2] for resource in resources}
        return found

    assert changeable("flow_tick") == {
        "stream/clicks",
        "service/web/counter",
        "table/counts",
        "table/users",
        "autoScalingGroupName/storm",
        "application/sessions",
    }
    assert changeable("plan") == {"table/counts"}
    assert changeable("flow_refit") == set()


def test_each_flow_has_a_dashboard_of_all_its_layers(deploy):
    dashboards = deploy().deployed.resources("CloudWatch::Dashboard")
    bodies = {each.get("DashboardName"): each["DashboardBody"] for each in dashboards}
    clicks, others = (json.loads(bodies[f"rightsizer-{flow}-us-east-1"]) for flow in ("clicks", "others"))
    for dashboard, layers in (
        (clicks, ["stream", "workers", "table"]),
        (others, ["group", "flink", "index"]),
    ):
        overview, *rows = (widget["properties"] for widget in dashboard["widgets"])
        assert [each[0]["label"] for each in overview["metrics"] if len(each) == 1] == layers
        assert [row["title"].partition(":")[0] for row in rows[::2]] == layers
