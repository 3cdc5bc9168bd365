package rightsizer.plugin;

import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.EnvVar;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Quantity;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.spark.SparkConf;
import org.apache.spark.network.util.JavaUtils;

/** Gives each new executor pod its size and placement, and remembers which got which. */
final class Pods {
  private static final String MEMORY = "memory";
  private static final String CPU = "cpu";

  enum Nodes { SPOT, FALLBACK, OWN }

  /** What one executor's pod was given. */
  static final class Made {
    final PodSize size;
    final Nodes nodes;
    final long at;
    private boolean arrived;

    Made(PodSize size, Nodes nodes, long at) {
      this.size = size;
      this.nodes = nodes;
      this.at = at;
    }
  }

  private final Settings settings;
  /** What a pod holds besides heap and overhead. */
  private final long otherMiB;
  /** Executors stay here when they have gone, since the ends of their tasks may be told later. */
  private final Map<String, Made> made = new HashMap<>();
  /** Those that are alive or on their way, oldest first. */
  private final Map<String, Made> live = new LinkedHashMap<>();
  private String newest;
  private String containerName;
  private String slots;
  private PodSize planned;
  private PodSize next;
  private boolean usesSpot;
  private boolean usesFallback;
  private boolean keepsSlots = true;

  Pods(SparkConf conf, Settings settings) {
    this.settings = settings;
    boolean offHeap = conf.getBoolean("spark.memory.offHeap.enabled", false);
    boolean python = conf.get("spark.kubernetes.resource.type", "").equals("python");
    otherMiB = (offHeap ? conf.getSizeAsBytes("spark.memory.offHeap.size", "0") >> 20 : 0)
        + (python ? conf.getSizeAsMb("spark.executor.pyspark.memory", "0") : 0);
    usesSpot = settings.spotPercent > 0;
    usesFallback = usesSpot && settings.fallbackNodes != null;
  }

  /** Reads every pod as if to change it, so that one that can't be is found before a hand-over needs it. */
  synchronized void configure(PodSpec pod, Container container, long now) {
    Map<String, EnvVar> environment = new HashMap<>();
    for (EnvVar variable : container.getEnv()) {
      environment.put(variable.getName(), variable);
    }
    // Another profile inherits the shrunk memory, but its executors have a target of their own.
    if (!required(environment.get("SPARK_RESOURCE_PROFILE_ID")).getValue().equals("0")) {
      throw new NoNet("resource_profile");
    }
    String executor = required(environment.get("SPARK_EXECUTOR_ID")).getValue();
    EnvVar heap = required(environment.get("SPARK_EXECUTOR_MEMORY"));
    EnvVar cores = required(environment.get("SPARK_EXECUTOR_CORES"));
    Map<String, Quantity> requests = required(container.getResources()).getRequests();
    Map<String, Quantity> limits = container.getResources().getLimits();
    long heapMiB = JavaUtils.byteStringAsMb(heap.getValue());
    PodSize stated = new PodSize(heapMiB, mebibytes(required(requests.get(MEMORY))) - heapMiB - otherMiB,
        Quantity.getAmountInBytes(required(requests.get(CPU))).movePointRight(3).longValue());
    if (planned == null) {
      planned = stated;
      next = stated;
      slots = cores.getValue();
      containerName = container.getName();
    }
    if (next.heapMiB != stated.heapMiB || next.overheadMiB != stated.overheadMiB) {
      // An error halfway must not leave a heap that is larger than its pod.
      heap.setValue(Math.min(next.heapMiB, heapMiB) + "m");
      addMemory(limits, next.memoryMiB() - stated.memoryMiB());
      addMemory(requests, next.memoryMiB() - stated.memoryMiB());
      heap.setValue(next.heapMiB + "m");
      if (keepsSlots) {
        cores.setValue(slots);
      }
    }
    if (next.cpuMillicores != stated.cpuMillicores) {
      requests.put(CPU, new Quantity(next.cpuMillicores + "m"));
    }
    Nodes nodes = nextNodes();
    Placement placement =
        nodes == Nodes.SPOT ? settings.spotNodes : nodes == Nodes.FALLBACK ? settings.fallbackNodes : null;
    if (placement != null) {
      placement.addTo(required(pod));
    }
    newest = executor;
    made.put(executor, new Made(next, nodes, now));
    live.put(executor, made.get(executor));
  }

  /** The size that the run began with. */
  synchronized PodSize planned() {
    return planned;
  }

  synchronized PodSize next() {
    return next;
  }

  synchronized void resize(PodSize size) {
    next = size;
  }

  /**
   * From its first memory kill on, Spark 4.2 gives each new pod one slot. That is undone while only the cut
   * has caused kills. This ends that, since the request would now be in recovery mode too.
   */
  synchronized void allowRecoveryMode() {
    keepsSlots = false;
  }

  /** Says whether new pods could still be placed there. */
  synchronized boolean leave(Nodes nodes) {
    boolean used = nodes == Nodes.SPOT ? usesSpot : usesFallback;
    usesSpot &= nodes != Nodes.SPOT;
    usesFallback &= nodes != Nodes.FALLBACK;
    return used;
  }

  synchronized boolean placesPods() {
    return usesSpot || usesFallback;
  }

  /** Null for an executor that is not the plugin's to look after. */
  synchronized Made of(String executor) {
    return made.get(executor);
  }

  /** Among those that are alive or on their way. */
  synchronized Set<String> select(Predicate<Made> test) {
    Set<String> chosen = new LinkedHashSet<>(live.keySet());
    chosen.removeIf(executor -> !test.test(live.get(executor)));
    return chosen;
  }

  /** Among those that have yet to register. */
  synchronized Set<String> awaited(Predicate<Made> test) {
    return select(pod -> !pod.arrived && test.test(pod));
  }

  synchronized String newest() {
    return newest;
  }

  /** Says whether it is one of these pods, and has not gone. */
  synchronized boolean arrive(String executor) {
    Made pod = live.get(executor);
    if (pod != null) {
      pod.arrived = true;
    }
    return pod != null;
  }

  /** Says whether it was alive or on its way. */
  synchronized boolean depart(String executor) {
    return live.remove(executor) != null;
  }

  /** For a pod that the API server doesn't have. Says whether it was still awaited. */
  synchronized boolean forget(String executor) {
    return live.containsKey(executor) && !live.get(executor).arrived && depart(executor)
        && made.remove(executor) != null;
  }

  /** How many pods of one size hold as much memory as one of the other. */
  double smallPerLarge(PodSize small, PodSize large) {
    return (double) (large.memoryMiB() + otherMiB) / (small.memoryMiB() + otherMiB);
  }

  synchronized String containerName() {
    return containerName;
  }

  private Nodes nextNodes() {
    if (!usesSpot) {
      return usesFallback ? Nodes.FALLBACK : Nodes.OWN;
    }
    // Pods that a hand-over is replacing don't count towards the share.
    int all = select(pod -> pod.size.covers(next)).size();
    int onSpot = select(pod -> pod.size.covers(next) && pod.nodes == Nodes.SPOT).size();
    if (100 * (onSpot + 1) <= settings.spotPercent * (all + 1)) {
      return Nodes.SPOT;
    }
    return usesFallback && settings.demandsSpot() ? Nodes.FALLBACK : Nodes.OWN;
  }

  private static void addMemory(Map<String, Quantity> resources, long mebibytes) {
    Quantity memory = resources.get(MEMORY);
    if (memory != null) {
      resources.put(MEMORY, new Quantity(mebibytes(memory) + mebibytes + "Mi"));
    }
  }

  private static long mebibytes(Quantity quantity) {
    return Quantity.getAmountInBytes(quantity).longValue() >> 20;
  }

  private static <T> T required(T part) {
    if (part == null) {
      throw new NoNet("unknown_pod");
    }
    return part;
  }
}
