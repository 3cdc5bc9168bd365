import re
from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from rightsizer.config.schedule import check_schedule, cron_for_rate
from rightsizer_tools.local.cloudformation import synthesise
from rightsizer_tools.local.moto_shortcuts import FastStack
from tests.stack.rig import MIDNIGHT, TEMPLATES, config, no_log


@given(st.builds(int.__mul__, st.integers(1, 200), st.sampled_from([1, 60, 1440])))
def test_the_cron_fires_at_every_multiple_of_the_rate(minutes):
    cron, exact = cron_for_rate(minutes)
    assert check_schedule(cron) == cron

    def matches(field, value):
        return field in ("*", str(value)) or ("/" in field and value % int(field[2:]) == 0)

    minute, hour = re.fullmatch(r"cron\((\S+) (\S+) \* \* \? \*\)", cron).groups()
    fires = {at for at in range(1440) if matches(minute, at % 60) and matches(hour, at // 60)}
    assert {count * minutes % 1440 for count in range(1440)} <= fires
    assert exact == (len(fires) * minutes == 1440)


def test_a_rate_is_not_fired_by_its_deployment_and_keeps_its_interval():
    settings = config(schedule="rate(5 hours)", timezone="Asia/Kolkata")
    with FastStack(settings, no_log(), synthesise(settings, TEMPLATES), MIDNIGHT) as stack:
        (schedule,) = stack.deployed.resources("Scheduler::Schedule")
        assert schedule["ScheduleExpression"] == "cron(0 0/1 * * ? *)"
        assert schedule["ScheduleExpressionTimezone"] == "UTC"
        started = []
        for hour in range(10):
            execution = stack.finish(stack.fire_schedule("orders", MIDNIGHT + timedelta(hours=hour)))
            assert execution.status == "SUCCEEDED"
            started += [hour] * (len(stack.emr.runs) - len(started))
    assert started == [started[0], started[0] + 5]
