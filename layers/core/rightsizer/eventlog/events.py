"""The fields of Spark's events that a profile needs. The decoder skips all others without building them."""

from typing import Annotated

from msgspec import Meta, Raw, Struct, field

from rightsizer.eventlog import tuning

Number = Annotated[int, Meta(ge=-(2**53), le=2**53)]
Millis = Annotated[int, Meta(ge=-1, le=2**43)]
Id = Annotated[int, Meta(ge=0, le=2**31)]


def _words(name: str) -> str:
    """`executor_cpu_time` is Spark's `Executor CPU Time`."""
    spelt = {"id": "ID", "ids": "IDs", "cpu": "CPU", "jvm": "JVM", "gc": "GC", "rdd": "RDD", "of": "of"}
    return " ".join(spelt.get(word, word.title()) for word in name.split("_"))


class Fields(Struct, rename=_words, gc=False):
    pass


class Named(Fields):
    event: str


class LogStart(Fields):
    spark_version: str | None = None


class ApplicationStart(Fields):
    timestamp: Millis
    app_name: str | None = None
    app_id: str | None = None
    app_attempt_id: str | None = None


class ApplicationEnd(Fields):
    timestamp: Millis
    exit_code: int | None = field(name="ExitCode", default=None)


class Environment(Fields):
    spark_properties: dict[str, object] = {}
    system_properties: dict[str, object] = {}


class ResourceRequest(Fields):
    amount: Number


class ResourceProfile(Fields):
    id: int = field(name="Resource Profile Id")
    executor_resource_requests: dict[str, ResourceRequest] = {}


class ExecutorInfo(Fields):
    total_cores: Id
    resource_profile: Id = field(name="Resource Profile Id", default=0)


class ExecutorAdded(Fields):
    timestamp: Millis
    executor_id: str
    executor_info: ExecutorInfo


class ExecutorRemoved(Fields):
    timestamp: Millis
    executor_id: str
    removed_reason: str | None = None


class BlockManager(Fields):
    executor_id: str


class BlockManagerAdded(Fields):
    block_manager_id: BlockManager
    maximum_memory: Number = 0
    timestamp: Millis = 0


class BlockManagerRemoved(Fields):
    block_manager_id: BlockManager
    timestamp: Millis = 0


class StorageLevel(Fields):
    use_memory: bool = False
    use_disk: bool = False


class Block(Fields):
    block_manager_id: BlockManager
    block_id: str
    storage_level: StorageLevel
    memory_size: Number = 0
    disk_size: Number = 0


class BlockUpdated(Fields):
    block_updated_info: Block


class Unpersist(Fields):
    rdd_id: int


class Memory(Struct, gc=False):
    """Peak bytes. Zero means not sampled."""

    heap: Number = field(name="JVMHeapMemory", default=0)
    non_heap: Number = field(name="JVMOffHeapMemory", default=0)
    storage: Number = field(name="OnHeapStorageMemory", default=0)
    off_heap_storage: Number = field(name="OffHeapStorageMemory", default=0)
    unified: Number = field(name="OnHeapUnifiedMemory", default=0)
    direct: Number = field(name="DirectPoolMemory", default=0)
    jvm_rss: Number = field(name="ProcessTreeJVMRSSMemory", default=0)
    python_rss: Number = field(name="ProcessTreePythonRSSMemory", default=0)
    other_rss: Number = field(name="ProcessTreeOtherRSSMemory", default=0)


class MetricsSample(Fields):
    executor_metrics: Memory


class StageExecutorMetrics(MetricsSample):
    executor_id: str


class MetricsUpdate(Fields):
    executor_id: str
    executor_metrics_updated: list[MetricsSample] = []


class Rdd(Fields):
    rdd_id: int
    name: str = ""
    parent_ids: tuple[int, ...] = ()
    storage_level: StorageLevel | None = None
    number_of_partitions: int = 0
    callsite: str = ""
    scope: str = ""
    """JSON, with the name of the operator or method that made it."""
    barrier: bool = False


class AccumulableId(Fields):
    id: int


class Accumulable(AccumulableId):
    name: str | None = None


class StageInfo(Fields):
    stage_id: Id
    number_of_tasks: Id
    stage_attempt_id: Id = 0
    stage_name: str = ""
    parent_ids: list[Id] = []
    rdd_info: list[Rdd] = []
    accumulables: Raw = Raw(b"[]")
    submission_time: Millis | None = None
    completion_time: Millis | None = None
    failure_reason: str | None = None


class StageEvent(Fields):
    stage_info: StageInfo


class JobProperties(Struct, gc=False):
    sql_execution: str | None = field(name="spark.sql.execution.id", default=None)
    streaming_query: str | None = field(name="sql.streaming.queryId", default=None)
    streaming_batch: str | None = field(name="spark.streaming.internal.batchTime", default=None)
    description: str | None = field(name="spark.job.description", default=None)
    adaptive: str | None = field(name=tuning.ADAPTIVE, default=None)
    skew_join: str | None = field(name=tuning.SKEW_JOIN, default=None)
    coalesce: str | None = field(name=tuning.COALESCE, default=None)
    shuffle_partitions: str | None = field(name=tuning.SHUFFLE_PARTITIONS, default=None)


class JobStart(Fields):
    job_id: Id
    submission_time: Millis | None = None
    stage_ids: list[Id] = []
    properties: JobProperties | None = None


class Thrown(Fields):
    message: str | None = None


class JobResult(Fields):
    result: str
    exception: Thrown | None = None


class JobEnd(Fields):
    job_id: Id
    job_result: JobResult
    completion_time: Millis | None = None


class SqlEvent(Struct, rename="camel", gc=False):
    execution_id: int
    time: Millis = 0
    error_message: str | None = None


class QueryStart(Struct, rename="camel", gc=False):
    execution_id: int
    physical_plan_description: str | None = None


class DriverUpdates(Struct, rename="camel", gc=False):
    execution_id: int
    accum_updates: list[tuple[int, Number]] = []


class PlanMetric(Struct, rename="camel", gc=False):
    name: str
    accumulator_id: int


class ScanMetadata(Struct, rename="pascal", gc=False):
    location: str = ""
    partition_filters: str = ""


class PlanNode(Struct, rename="camel", gc=False):
    node_name: str
    simple_string: str = ""
    children: "list[PlanNode]" = []
    metadata: ScanMetadata = field(default_factory=ScanMetadata)
    metrics: list[PlanMetric] = []


class QueryPlan(Struct, rename="camel", gc=False):
    spark_plan_info: PlanNode


class PluginReport(Struct, gc=False):
    what: str
    time: Millis = 0
    executors: list[str | int] | None = None
    detail: str | None = None


class TaskEndReason(Fields):
    reason: str
    class_name: str | None = None
    description: str | None = None
    full_stack_trace: str | None = None
    loss_reason: str | None = None
    message: str | None = None


class TaskInfo(Fields):
    executor_id: str
    launch_time: Millis
    finish_time: Millis


class ShuffleRead(Fields):
    remote_bytes_read: Number = 0
    local_bytes_read: Number = 0
    total_records_read: Number = 0


class ShuffleWrite(Fields):
    shuffle_bytes_written: Number = 0


class InputMetrics(Fields):
    bytes_read: Number = 0
    records_read: Number | None = None


class OutputMetrics(Fields):
    bytes_written: Number = 0


class TaskMetrics(Fields):
    executor_run_time: Number | None = None
    executor_cpu_time: Number | None = None
    jvm_gc_time: Number | None = None
    peak_execution_memory: Number | None = None
    memory_bytes_spilled: Number = 0
    disk_bytes_spilled: Number | None = None
    shuffle_read_metrics: ShuffleRead | None = None
    shuffle_write_metrics: ShuffleWrite | None = None
    input_metrics: InputMetrics | None = None
    output_metrics: OutputMetrics | None = None


class TaskEnd(Fields):
    stage_id: Id
    task_end_reason: TaskEndReason
    task_info: TaskInfo
    stage_attempt_id: Annotated[int, Meta(ge=-1, le=2**31)] = 0
    task_executor_metrics: Memory | None = None
    task_metrics: TaskMetrics | None = None
