"""The properties that tell the plugin what it may do for a run. plugin/README.md is the contract."""

from rightsizer.safety_net.records import Net
from rightsizer.safety_net.signs import sign_properties, task_code_signs
from rightsizer.sizing.records import Fallback
from rightsizer.spark.dimensions import Size
from rightsizer.spark.plugin import NET


def net_settings(net: Net, size: Size, fallback: Fallback) -> dict[str, str]:
    """With none, the plugin only reports whether it is ready."""
    full, larger, ungrown = fallback.size, fallback.larger or fallback.size, fallback.ungrown or size
    numbers: dict[str, int | None] = {}
    signs: dict[str, str] = {}
    if net.can_rescue and (full.heap_mib > size.heap_mib or full.overhead_mib > size.overhead_mib):
        numbers |= {"heapMiB": full.heap_mib, "overheadMiB": full.overhead_mib}
    if net.can_rescue and _memory(larger) > _memory(full):
        numbers |= {"largerHeapMiB": larger.heap_mib, "largerOverheadMiB": larger.overhead_mib}
    if numbers:
        signs = sign_properties() | (task_code_signs() if net.checks_stages else {})
    if _memory(size) > _memory(ungrown):
        numbers |= {"requestHeapMiB": ungrown.heap_mib, "requestOverheadMiB": ungrown.overhead_mib}
    if net.can_restore and full.executors > size.executors:
        numbers |= {
            "executors": full.executors,
            "restoreAboveTasks": fallback.above_tasks,
            "restoreAboveTaskSeconds": fallback.above_task_s,
            "restoreAboveDiskMiB": fallback.above_disk_mib,
        }
    if net.can_restore and full.cpu_millicores > size.cpu_millicores:
        numbers |= {"cpuMillicores": full.cpu_millicores, "restoreAboveCpuWait": fallback.above_cpu_wait}
    # The plugin switches itself off on a number that isn't positive.
    return {NET + name: str(max(1, value)) for name, value in numbers.items() if value is not None} | signs


def _memory(size: Size) -> int:
    return size.heap_mib + size.overhead_mib
