package rightsizer.plugin;

import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.client.KubernetesClient;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.apache.spark.ExecutorAllocationManager;
import org.apache.spark.MapOutputTrackerMaster;
import org.apache.spark.ShuffleStatus;
import org.apache.spark.SparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.resource.ResourceProfile;
import org.apache.spark.rpc.RpcEndpointRef;
import org.apache.spark.scheduler.ExecutorDecommissionInfo;
import org.apache.spark.scheduler.MapStatus;
import org.apache.spark.scheduler.StageInfo;
import org.apache.spark.scheduler.TaskSchedulerImpl;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.apache.spark.scheduler.cluster.k8s.AbstractPodsAllocator;
import org.apache.spark.scheduler.cluster.k8s.KubernetesClusterSchedulerBackend;
import org.apache.spark.storage.BlockManagerMaster;
import org.apache.spark.storage.RDDInfo;
import org.apache.spark.storage.StorageStatus;
import scala.Option;

/**
 * Everything that the plugin does through Spark's private interfaces. Reflection is for private fields, and
 * for methods that mention Seq, which is one type in Scala 2.12 and another in 2.13.
 */
final class SparkInternals implements Cluster {
  private final SparkContext spark;
  private final ExecutorDecommissionInfo dismissed =
      new ExecutorDecommissionInfo("Dismissed by Rightsizer", Option.empty());
  private final Method doKillExecutors = method(CoarseGrainedSchedulerBackend.class, "doKillExecutors");
  private final Method decommissionBlockManagers = method(BlockManagerMaster.class, "decommissionBlockManagers");
  private final Method parentIds = method(StageInfo.class, "parentIds");
  private final Method rddInfos = method(StageInfo.class, "rddInfos");
  private final Field maxNumExecutors = field(ExecutorAllocationManager.class, "maxNumExecutors");
  private final Field kubernetesClient = field(KubernetesClusterSchedulerBackend.class, "kubernetesClient");
  private final Field podAllocator = field(KubernetesClusterSchedulerBackend.class, "podAllocator");
  /** Null before Spark 4.2. From then on, the allocator tells it of each pod that the API server refuses. */
  private final Field refusalCounter = Arrays.stream(AbstractPodsAllocator.class.getDeclaredFields())
      .filter(field -> field.getName().equals("executorPodsLifecycleManager")).findFirst().orElse(null);
  private final Field requestedTotals =
      field(CoarseGrainedSchedulerBackend.class, "requestedTotalExecutorsPerResourceProfile");
  /** Java can't spell the name of a Scala object within an object. */
  private final Object decommissionBlockManager = Class
      .forName("org.apache.spark.storage.BlockManagerMessages$DecommissionBlockManager$")
      .getField("MODULE$").get(null);
  /** What `refusalCounter` held, while refusals aren't counted. */
  private Object detachedCounter;

  SparkInternals(SparkContext spark) throws ReflectiveOperationException {
    this.spark = spark;
  }

  /** The scheduler is made after plugins start. Fails if it, or what it keeps, isn't of the expected kind. */
  void checkScheduler() {
    wanted();
    isBusy("");
    mapOutputs();
    KubernetesClient.class.cast(read(kubernetesClient, backend()));
  }

  @Override
  public int wanted() {
    synchronized (backend()) {
      @SuppressWarnings("unchecked")
      Option<Integer> requested =
          ((scala.collection.Map<ResourceProfile, Integer>) read(requestedTotals, backend())).get(profile());
      return requested.isDefined() ? requested.get() : spark.conf().getInt("spark.executor.instances", 2);
    }
  }

  @Override
  public void requestPods(int count) {
    backend().doRequestTotalExecutors(new scala.collection.immutable.Map.Map1<>(profile(), count));
  }

  @Override
  public void requestWanted() {
    synchronized (backend()) {
      requestPods(wanted());
    }
  }

  /** Marks executors as decommissioning in the driver alone. They are not told, so this can be undone. */
  @Override
  public void fence(Collection<String> executors) {
    // Spark takes the two locks in this order.
    synchronized (scheduler()) {
      synchronized (backend()) {
        for (String executor : executors) {
          if (!backend().executorsPendingDecommission().contains(executor)) {
            backend().executorsPendingDecommission().put(executor, dismissed);
          }
        }
      }
    }
  }

  @Override
  public void unfence(Collection<String> executors) {
    synchronized (scheduler()) {
      synchronized (backend()) {
        for (String executor : executors) {
          // One that Spark is decommissioning for a reason of its own stays as it is.
          if (backend().executorsPendingDecommission().get(executor).contains(dismissed)) {
            backend().executorsPendingDecommission().remove(executor);
          }
        }
      }
    }
  }

  @Override
  public boolean isBusy(String executor) {
    return scheduler().isExecutorBusy(executor);
  }

  @Override
  public Map<String, Integer> blocks() {
    Map<String, Integer> blocks = new HashMap<>();
    for (ShuffleStatus shuffle : list(mapOutputs().shuffleStatuses().values())) {
      for (MapStatus output : shuffle.mapStatuses()) {
        if (output != null) {
          blocks.merge(output.location().executorId(), 1, Integer::sum);
        }
      }
    }
    for (StorageStatus storage : blockManagers().getStorageStatus()) {
      int cached = storage.rddBlocks().size();
      if (cached > 0) {
        blocks.merge(storage.blockManagerId().executorId(), cached, Integer::sum);
      }
    }
    return blocks;
  }

  @Override
  public void markLeaving(Collection<String> executors) {
    call(decommissionBlockManagers, blockManagers(), seq(executors));
  }

  /**
   * Speaks to the block manager itself. The executor would obey only under spark.decommission.enabled, which
   * changes every pod and how dynamic allocation works, and would then exit while stages still fetch from it.
   */
  @Override
  public void moveBlocks(String executor) {
    scheduler().executorDecommission(executor, dismissed);
    Option<RpcEndpointRef> storage = blockManagers().getExecutorEndpointRef(executor);
    if (storage.isDefined()) {
      storage.get().ask(decommissionBlockManager, scala.reflect.ClassTag$.MODULE$.Any());
    }
  }

  @Override
  public void announceMove() {
    mapOutputs().incrementEpoch();
  }

  /** After killExecutors, the running stage would repeat its finished map tasks although their output moved. */
  @Override
  public void retire(Collection<String> executors) {
    call(doKillExecutors, backend(), seq(executors));
  }

  /** Only pending pods: a running one that is deleted may count towards spark.executor.maxNumFailures. */
  void deletePendingPods(Collection<String> executors) {
    ((KubernetesClient) read(kubernetesClient, backend())).pods()
        .inNamespace(spark.conf().get("spark.kubernetes.namespace", "default"))
        .withField("status.phase", "Pending")
        .withLabel("spark-app-selector", backend().applicationId())
        .withLabel("spark-role", "executor")
        .withLabelIn("spark-exec-id", executors.toArray(new String[0]))
        .delete();
  }

  boolean isActive(String executor) {
    return backend().isExecutorActive(executor);
  }

  /** For each executor that has a pod, whether the pod has a node. */
  Map<String, Boolean> listPods() {
    Map<String, Boolean> hasNode = new HashMap<>();
    for (Pod pod : ((KubernetesClient) read(kubernetesClient, backend())).pods()
        .inNamespace(spark.conf().get("spark.kubernetes.namespace", "default"))
        .withLabel("spark-app-selector", backend().applicationId())
        .withLabel("spark-role", "executor")
        .list().getItems()) {
      hasNode.put(pod.getMetadata().getLabels().get("spark-exec-id"), pod.getSpec().getNodeName() != null);
    }
    return hasNode;
  }

  /**
   * Spark 4.2 counts each refused pod as a failed executor (SPARK-55075), and so ends the driver within seconds
   * of a full quota. Pods that the request would not have asked for must not count.
   */
  void countRefusals(boolean counted) throws IllegalAccessException {
    if (refusalCounter != null && counted != (detachedCounter == null)) {
      Object allocator = read(podAllocator, backend());
      refusalCounter.setAccessible(true);
      Object held = refusalCounter.get(allocator);
      refusalCounter.set(allocator, counted ? detachedCounter : Option.empty());
      detachedCounter = counted ? null : held;
    }
  }

  /** Raises the count, or dynamic allocation's maximum, unless the job's code chose it. Says if it did. */
  boolean raiseExecutors(int count) throws IllegalAccessException {
    Option<ExecutorAllocationManager> dynamic = spark.executorAllocationManager();
    String key = dynamic.isDefined() ? "spark.dynamicAllocation.maxExecutors" : "spark.executor.instances";
    // spark-submit leaves what it was given in the system properties.
    if (!spark.conf().get(key, "").equals(System.getProperty(key, ""))) {
      return false;
    }
    if (!dynamic.isDefined()) {
      return wanted() < count && spark.requestTotalExecutors(count, 0, scala.collection.immutable.Map$.MODULE$.empty());
    }
    synchronized (dynamic.get()) {
      int before = maxNumExecutors.getInt(dynamic.get());
      maxNumExecutors.setInt(dynamic.get(), Math.max(before, count));
      return before < count;
    }
  }

  List<?> parentsOf(StageInfo stage) {
    return list((scala.collection.Iterable<?>) call(parentIds, stage));
  }

  /** The lines that `stageSigns` is matched against. */
  String describe(StageInfo stage, boolean inQuery) {
    List<String> lines = new ArrayList<>();
    lines.add("stage " + stage.name());
    for (Object each : list((scala.collection.Iterable<?>) call(rddInfos, stage))) {
      RDDInfo rdd = (RDDInfo) each;
      String scope = rdd.scope().isDefined() ? rdd.scope().get().name() : "";
      lines.add("rdd " + rdd.name() + " | " + scope + " | " + rdd.callSite());
    }
    if (!inQuery) {
      lines.add("no query");
    }
    lines.replaceAll(line -> line.replaceAll("\\R", " "));
    return String.join("\n", lines);
  }

  boolean isBarrier(StageInfo stage) {
    return anyRdd(stage, rdd -> rdd.isBarrier());
  }

  boolean usesLocalCheckpoint(StageInfo stage) {
    return anyRdd(stage, info -> {
      Option<RDD<?>> persisted = spark.persistentRdds().get(info.id());
      return persisted.isDefined() && persisted.get().isLocallyCheckpointed();
    });
  }

  boolean anyRdd(StageInfo stage, Predicate<RDDInfo> test) {
    return list((scala.collection.Iterable<?>) call(rddInfos, stage)).stream().map(RDDInfo.class::cast).anyMatch(test);
  }

  private CoarseGrainedSchedulerBackend backend() {
    return (CoarseGrainedSchedulerBackend) spark.schedulerBackend();
  }

  private TaskSchedulerImpl scheduler() {
    return (TaskSchedulerImpl) spark.taskScheduler();
  }

  private ResourceProfile profile() {
    return spark.resourceProfileManager().defaultResourceProfile();
  }

  private MapOutputTrackerMaster mapOutputs() {
    return (MapOutputTrackerMaster) spark.env().mapOutputTracker();
  }

  private BlockManagerMaster blockManagers() {
    return spark.env().blockManager().master();
  }

  static <T> List<T> list(scala.collection.Iterable<T> items) {
    List<T> list = new ArrayList<>();
    for (scala.collection.Iterator<T> each = items.iterator(); each.hasNext(); ) {
      list.add(each.next());
    }
    return list;
  }

  private static Object seq(Collection<String> items) {
    scala.collection.immutable.List<String> seq = scala.collection.immutable.List$.MODULE$.empty();
    for (String item : items) {
      seq = seq.$colon$colon(item);
    }
    return seq;
  }

  private static Method method(Class<?> owner, String name) throws NoSuchMethodException {
    for (Method method : owner.getMethods()) {
      Class<?>[] parameters = method.getParameterTypes();
      Class<?> type = parameters.length == 0 ? method.getReturnType() : parameters[0];
      if (method.getName().equals(name) && parameters.length <= 1 && type.getSimpleName().equals("Seq")) {
        return method;
      }
    }
    throw new NoSuchMethodException(owner.getName() + "." + name);
  }

  /** Scala prefixes the name of a private field that an inner class uses. */
  private static Field field(Class<?> owner, String name) throws NoSuchFieldException {
    for (Field field : owner.getDeclaredFields()) {
      if (field.getName().equals(name) || field.getName().endsWith("$$" + name)) {
        field.setAccessible(true);
        return field;
      }
    }
    throw new NoSuchFieldException(owner.getName() + "." + name);
  }

  private static Object call(Method method, Object target, Object... arguments) {
    try {
      return method.invoke(target, arguments);
    } catch (ReflectiveOperationException error) {
      throw new IllegalStateException(error);
    }
  }

  private static Object read(Field field, Object target) {
    try {
      return field.get(target);
    } catch (IllegalAccessException error) {
      throw new IllegalStateException(error);
    }
  }
}
