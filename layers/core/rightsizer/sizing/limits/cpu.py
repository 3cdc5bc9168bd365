"""How far the executors' CPU request may fall. Their cores, and so their task slots, stay."""

from rightsizer.sizing.estimate import Needs
from rightsizer.sizing.limits.limit import Limit
from rightsizer.sizing.reasons import because
from rightsizer.spark.quantities import quantity
from rightsizer.spark.size import slots_per_executor


def cpu_floor(needs: Needs) -> Limit:
    evidence = needs.evidence
    asked, stated = evidence.asked.cpu_millicores, evidence.request.stated
    if not (evidence.context.can_restore and evidence.similar[-1].metrics.cpu_demand):
        return Limit(because("cpu.unmeasured"), {"cpu_millicores": asked})
    limit = quantity(evidence.request.properties.get("spark.kubernetes.executor.limit.cores", 0))
    obstacles = {
        "Fargate, where a pod has no neighbours to borrow CPU from": evidence.policy.fargate,
        "its equal CPU limit, which gives its pods a guaranteed class of service": round(1000 * limit)
        == asked,
        "its shuffle manager or its Java 8": stated.remote_shuffle or stated.cpu_must_stay,
    }
    if why := next((words for words, applies in obstacles.items() if applies), None):
        return Limit(because("cpu.fixed", why=why), {"cpu_millicores": asked})
    # Below what its tasks use on average, they would slow by as much as the price falls.
    slots = slots_per_executor(evidence.asked.cores, evidence.request)
    used = slots * max(each.value for each in needs.of("cpu").expected)
    if 1000 * used > asked / 2:
        return Limit(because("cpu.used", used=used), {"cpu_millicores": min(asked, round(1000 * used))})
    return Limit(because("cpu.half"), {"cpu_millicores": -(-asked // 2)})
