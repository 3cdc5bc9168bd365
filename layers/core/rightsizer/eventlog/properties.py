"""The Spark properties that sizing uses. No other is ever stored, since any other may hold a secret."""

import re
from collections.abc import Mapping

_SIZING = re.compile(
    r"""spark\.(
        (executor|driver)\.(memory|cores|memoryOverhead|memoryOverheadFactor|minMemoryOverhead)
      | executor\.(instances|pyspark\.memory)
      | (kubernetes|yarn)\.memoryOverheadFactor
      | yarn\.(executor|driver)\.memoryOverhead(Factor)?
      | kubernetes\.(executor|driver)\.(request|limit)\.cores
      | kubernetes\.driver\.(annotation|label)\.emr-containers\.amazonaws\.com/dynamic\.sizing(\.mode)?
      | memory\.(fraction|storageFraction|offHeap\.enabled|offHeap\.size)
      | dynamicAllocation\.(enabled|(min|max|initial)Executors|\w+IdleTimeout|shuffleTracking\.\w+)
      | task\.cpus
      | default\.parallelism
      | rightsizer\.[\w.]+
    )""",
    re.VERBOSE,
)


def sizing_properties(properties: Mapping[str, str]) -> dict[str, str]:
    return {key: value for key, value in properties.items() if _SIZING.fullmatch(key)}
