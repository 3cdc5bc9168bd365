"""The product's own strategies, called as the Lambdas call them."""

from msgspec.structs import replace

from benchmarks.sizing.loop import Choice
from rightsizer.eventlog.profile import RunProfile
from rightsizer.savings.schedule import with_control_turn
from rightsizer.sizing.decide import decide
from rightsizer.sizing.evidence.history import remember
from rightsizer.sizing.policy import Policy
from rightsizer.sizing.records import Decision, Run, RunContext
from rightsizer.sizing.summary import summarise
from rightsizer.spark.size import Request


class Product:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.history: list[Run] = []
        self._planned: dict[int, tuple[Request, RunContext, Decision]] = {}

    def choose(self, request: Request, context: RunContext) -> Choice:
        context = with_control_turn(context, "fleet", repr(request.properties), self.history)
        plan = decide(request, self.history, self.policy, context, context.logical_date)
        if plan.applied and plan.probe and any(other.probe for _, _, other in self._planned.values()):
            context = replace(context, probe_in_flight=True)
            plan = decide(request, self.history, self.policy, context, context.logical_date)
        choice = Choice(plan.size, plan.conf if plan.applied else {}, tuple(plan.reasons), plan.fallback)
        self._planned[id(choice)] = request, context, plan
        return choice

    def learn(self, choice: Choice, profile: RunProfile) -> float:
        request, context, plan = self._planned.pop(id(choice))
        run = summarise(profile, self.policy, self.history, request=request, context=context, decision=plan)
        self.history = remember(self.history, run)
        return (run.saving or 0) + (run.shadow_saving or 0)
