from rightsizer.eventlog.profile import RunProfile
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.summary import summarise
from tests.sizing.pretend import Job


def test_pasted_advice_is_not_taken_for_a_size_that_the_code_sets():
    job = Job(properties={"spark.executor.memory": "8g"}, policy=Policy(mode="shadow"))

    def overridden(properties):
        log = RunProfile(complete=True, outcome="succeeded", properties=properties)
        return summarise(log, job.policy, [], request=job.request, decision=job.decide()).overridden

    smaller = {"spark.executor.memory": "4g"}
    assert overridden(smaller) == ["heap_mib"]
    assert overridden(smaller | {"spark.rightsizer.request": "executor.memory=8g"}) == []
