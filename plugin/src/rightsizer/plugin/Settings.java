package rightsizer.plugin;

import java.io.IOException;
import org.apache.spark.SparkConf;

/** What Plan decided before the run. plugin/README.md describes each property. */
final class Settings {
  private static final String PREFIX = "spark.rightsizer.net.";

  final PodSize fallbackMemory;
  /** Null unless the run was grown past its request. */
  final PodSize requestMemory;
  final PodSize largerMemory;
  final PodSize requestCpu;
  final int executors;
  final long restoreAboveTasks;
  final long restoreAboveTaskSeconds;
  final long restoreAboveDiskMiB;
  final long restoreAboveCpuWait;
  final long spotPercent;
  final long spotLosses;
  /** Each is null if it is the job's own placement. */
  final Placement spotNodes;
  final Placement fallbackNodes;
  final long roomMillis;
  final long giveUpMillis;
  final long drainMillis;
  final long pendingMillis;
  final long thrashMillis;
  final long cpuWindowMillis;
  final Signs lossSigns;
  final Signs taskSigns;
  final Signs stageSigns;
  final Signs planSigns;

  Settings(SparkConf conf) {
    try {
      fallbackMemory = new PodSize(number(conf, "heapMiB", 0), number(conf, "overheadMiB", 0), 0);
      PodSize request = new PodSize(number(conf, "requestHeapMiB", 0), number(conf, "requestOverheadMiB", 0), 0);
      require((request.heapMiB > 0) == (request.overheadMiB > 0), "requestHeapMiB goes with requestOverheadMiB");
      requestMemory = request.heapMiB > 0 ? request : null;
      largerMemory = new PodSize(number(conf, "largerHeapMiB", 0), number(conf, "largerOverheadMiB", 0), 0);
      requestCpu = new PodSize(0, 0, number(conf, "cpuMillicores", 0));
      executors = Math.toIntExact(number(conf, "executors", 0));
      restoreAboveTasks = number(conf, "restoreAboveTasks", Long.MAX_VALUE);
      restoreAboveTaskSeconds = number(conf, "restoreAboveTaskSeconds", Long.MAX_VALUE);
      restoreAboveDiskMiB = number(conf, "restoreAboveDiskMiB", Long.MAX_VALUE);
      restoreAboveCpuWait = number(conf, "restoreAboveCpuWait", 25);
      spotPercent = number(conf, "spotPercent", 0);
      require(spotPercent <= 100, "spotPercent is at most 100");
      spotLosses = number(conf, "spotLosses", 2);
      spotNodes = placement(conf, "spotNodes");
      fallbackNodes = placement(conf, "fallbackNodes");
      require(!demandsSpot() || fallbackNodes != null, "spotPercent needs spotNodes or fallbackNodes");
      roomMillis = millis(conf, "roomSeconds", 120);
      giveUpMillis = millis(conf, "giveUpSeconds", 600);
      drainMillis = millis(conf, "drainSeconds", 600);
      pendingMillis = millis(conf, "pendingSeconds", 180);
      thrashMillis = millis(conf, "thrashSeconds", 60);
      cpuWindowMillis = millis(conf, "cpuWindowSeconds", 30);
      lossSigns = new Signs(conf.get(PREFIX + "lossSigns", ""));
      taskSigns = new Signs(conf.get(PREFIX + "taskSigns", ""));
      stageSigns = new Signs(conf.get(PREFIX + "stageSigns", ""));
      planSigns = new Signs(conf.get(PREFIX + "planSigns", ""));
    } catch (IllegalArgumentException | ArithmeticException | IOException error) {
      throw new NoNet("bad_settings", error);
    }
  }

  /** Whether the job's own placement is Spot. */
  boolean demandsSpot() {
    return spotPercent > 0 && spotNodes == null;
  }

  private static long number(SparkConf conf, String name, long otherwise) {
    if (!conf.contains(PREFIX + name)) {
      return otherwise;
    }
    long number = Long.parseLong(conf.get(PREFIX + name));
    require(number > 0, name + " must be positive");
    return number;
  }

  private static long millis(SparkConf conf, String name, long otherwiseSeconds) {
    return Math.multiplyExact(number(conf, name, otherwiseSeconds), 1000L);
  }

  private static Placement placement(SparkConf conf, String name) throws IOException {
    return conf.contains(PREFIX + name) ? Placement.decode(conf.get(PREFIX + name)) : null;
  }

  private static void require(boolean holds, String rule) {
    if (!holds) {
      throw new IllegalArgumentException(PREFIX + rule);
    }
  }
}
