package rightsizer.plugin;

import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/**
 * Finds pods that the cluster has no room for, and withdraws pods that are no longer wanted. It calls the API
 * server on a thread of its own, so that a slow answer never holds up a fence.
 */
final class PendingPods {
  /** The pods are listed this often in `pendingSeconds`, and only while one is awaited. Spark does so every 30 s. */
  private static final int LOOKS = 6;
  /** A pod may have passed the step and not yet reached the API server, which may also be down for a while. */
  private static final long FIRST_RETRY_SECONDS = 5;
  private static final long LAST_RETRY_SECONDS = 640;

  private final SparkInternals internals;
  private final Pods pods;
  private final long patienceMillis;
  private final ScheduledExecutorService thread = Supervisor.daemon("rightsizer-pending-pods");
  /** Since when each look has found new pods that were asked for and don't exist, as under a full quota. */
  private final Map<Pods.Nodes, Long> refusedSince = new EnumMap<>(Pods.Nodes.class);
  private long lookedAt = Supervisor.now();

  PendingPods(SparkInternals internals, Pods pods, long patienceMillis) {
    this.internals = internals;
    this.pods = pods;
    this.patienceMillis = patienceMillis;
  }

  /** Tells `stuck` of each kind of nodes for which a pod has waited too long, again and again while it lasts. */
  void watch(Consumer<Pods.Nodes> stuck) {
    thread.scheduleWithFixedDelay(() -> {
      try {
        look(Supervisor.now()).forEach(stuck);
      } catch (Throwable error) {
        LoggerFactory.getLogger(SafetyNet.class).warn("The safety net could not list the job's pods", error);
      }
    }, 1, 1, TimeUnit.SECONDS);
  }

  /** A pending pod of the wrong kind holds a place in the target, maybe for ever. */
  void withdraw(Set<String> executors) {
    Set<String> unwanted = new HashSet<>(executors);
    thread.execute(() -> delete(unwanted, FIRST_RETRY_SECONDS));
  }

  void stop() {
    thread.shutdownNow();
  }

  private Set<Pods.Nodes> look(long now) {
    Set<Pods.Nodes> stuck = EnumSet.noneOf(Pods.Nodes.class);
    long period = patienceMillis / LOOKS;
    boolean due = !pods.awaited(pod -> now - Math.max(pod.at, lookedAt) >= period
        || lookedAt < pod.at + patienceMillis && pod.at + patienceMillis <= now).isEmpty();
    if (!due) {
      if (pods.awaited(pod -> true).isEmpty()) {
        refusedSince.clear();
      }
      return stuck;
    }
    // Spark makes pods one after another, so only the newest can still be on its way to the API server.
    Set<String> awaited = pods.awaited(pod -> true);
    String newest = pods.newest();
    lookedAt = now;
    Map<String, Boolean> hasNode = internals.listPods();
    Map<Pods.Nodes, Long> refused = new EnumMap<>(Pods.Nodes.class);
    for (String executor : awaited) {
      Pods.Made pod = pods.of(executor);
      long since = now;
      if (hasNode.containsKey(executor)) {
        since = hasNode.get(executor) ? now : pod.at;
      } else if (!executor.equals(newest) && pods.forget(executor)) {
        refused.putIfAbsent(pod.nodes, refusedSince.getOrDefault(pod.nodes, Math.max(pod.at, now - period)));
        since = refused.get(pod.nodes);
      }
      if (now - since >= patienceMillis) {
        stuck.add(pod.nodes);
      }
    }
    refusedSince.clear();
    refusedSince.putAll(refused);
    return stuck;
  }

  private void delete(Set<String> executors, long retrySeconds) {
    executors.retainAll(pods.awaited(pod -> true));
    if (executors.isEmpty()) {
      return;
    }
    try {
      internals.deletePendingPods(executors);
    } catch (RuntimeException error) {
      LoggerFactory.getLogger(SafetyNet.class).warn("The safety net could not delete pending pods", error);
    }
    if (retrySeconds <= LAST_RETRY_SECONDS) {
      thread.schedule(() -> delete(executors, 2 * retrySeconds), retrySeconds, TimeUnit.SECONDS);
    }
  }
}
