package rightsizer.plugin;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.apache.spark.SparkContext;
import rightsizer.plugin.Pods.Nodes;

/** Says which executors ran on Spot, and decides when new pods leave it. */
final class Spot {
  /** Over nine in ten interruptions of one pool come within three minutes of each other. */
  private static final long BURST_MILLIS = 180_000;
  /**
   * Spark gives the reason for an executor's end within seconds if its pod says one. If the pod has vanished, that
   * takes a minute, and the replacement has been made by then.
   */
  private static final long REASON_MILLIS = 5000;
  /** How Spark words the removal of an executor that the driver itself let go. */
  private static final Pattern LET_GO = Pattern.compile("killed by driver|spark scale down|Dismissed by Rightsizer");

  private final SparkContext spark;
  private final Settings settings;
  private final Pods pods;
  private final PendingPods pending;
  private final Map<String, Long> lostAt = new HashMap<>();
  /** Executors on Spot that the driver has lost touch with, for no reason yet. */
  private final Map<String, Long> silentSince = new HashMap<>();
  private final List<String> unreported = new ArrayList<>();
  private long mayReportAt = Supervisor.now();

  Spot(SparkContext spark, Settings settings, Pods pods, PendingPods pending) {
    this.spark = spark;
    this.settings = settings;
    this.pods = pods;
    this.pending = pending;
  }

  synchronized void arrived(String executor) {
    if (isOnSpot(executor)) {
      unreported.add(executor);
    }
  }

  void disconnected(String executor, long now) {
    if (isOnSpot(executor)) {
      silentSince.put(executor, now);
    }
  }

  /** `explained` if it lacked memory, or the plugin let it go. */
  void removed(String executor, String reason, boolean explained, long now) {
    silentSince.remove(executor);
    if (isOnSpot(executor) && !explained && !LET_GO.matcher(reason).find()) {
      lose(executor, now);
    }
  }

  void leave(Nodes nodes, String cause) {
    if (pods.leave(nodes)) {
      Set<String> awaited = pods.awaited(pod -> pod.nodes == nodes);
      Report.post(spark, nodes == Nodes.SPOT ? "left_spot" : "left_fallback", awaited, "cause=" + cause);
      pending.withdraw(awaited);
    }
  }

  /** With nothing left to take a placement back, new pods get the job's own. */
  void abandon() {
    pods.leave(Nodes.SPOT);
    pods.leave(Nodes.FALLBACK);
    pending.withdraw(pods.awaited(pod -> pod.nodes != Nodes.OWN));
    reportArrivals();
  }

  /** Spark also drops the block manager of an executor that is alive, after a failed fetch from it. */
  void advance(long now, Predicate<String> isAlive) {
    for (String executor : new ArrayList<>(silentSince.keySet())) {
      if (now - silentSince.get(executor) >= REASON_MILLIS) {
        silentSince.remove(executor);
        if (!isAlive.test(executor)) {
          lose(executor, now);
        }
      }
    }
    if (now >= mayReportAt && reportArrivals()) {
      mayReportAt = now + Report.SHORTEST_GAP_MILLIS;
    }
  }

  /** Says whether there were any. The listener's thread calls this too, at the application's end. */
  synchronized boolean reportArrivals() {
    if (unreported.isEmpty()) {
      return false;
    }
    Report.post(spark, "spot", unreported, "");
    unreported.clear();
    return true;
  }

  private void lose(String executor, long now) {
    lostAt.putIfAbsent(executor, now);
    long recent = lostAt.values().stream().filter(time -> now - time <= BURST_MILLIS).count();
    if (recent >= settings.spotLosses || lostAt.size() > settings.spotLosses) {
      leave(Nodes.SPOT, "losses");
    }
  }

  private boolean isOnSpot(String executor) {
    Nodes nodes = pods.of(executor).nodes;
    return nodes == Nodes.SPOT || nodes == Nodes.OWN && settings.demandsSpot();
  }
}
