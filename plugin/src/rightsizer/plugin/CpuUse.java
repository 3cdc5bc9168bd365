package rightsizer.plugin;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerStageCompleted;

/** Adds up the executors' readings and reports them. It goes on when the net is off, and never switches it off. */
final class CpuUse extends SparkListener {
  private static final int READINGS_PER_WINDOW = 6;
  /** A reading takes a few milliseconds, and the meter may use half a percent of a core. */
  private static final long SHORTEST_PERIOD_MILLIS = 2000;

  private static final class Reading {
    final long at;
    final long cpuMillis;
    final long waitMillis;

    Reading(long at, long cpuMillis, long waitMillis) {
      this.at = at;
      this.cpuMillis = cpuMillis;
      this.waitMillis = waitMillis;
    }
  }

  private final SparkContext spark;
  private final long windowMillis;
  /** For each executor, the fewest readings that span the window, oldest first. */
  private final Map<String, Deque<Reading>> readings = new HashMap<>();
  private long mayReportAt = Supervisor.now();

  CpuUse(SparkContext spark, long windowMillis) {
    this.spark = spark;
    this.windowMillis = windowMillis;
  }

  long periodMillis() {
    return Math.max(SHORTEST_PERIOD_MILLIS, windowMillis / READINGS_PER_WINDOW);
  }

  /** `message` is an executor's id, and its CPU time and waiting so far in milliseconds. */
  synchronized void record(String message, long now) {
    String[] words = message.split(" ");
    Deque<Reading> recent = readings.computeIfAbsent(words[0], executor -> new ArrayDeque<>());
    recent.add(new Reading(now, Long.parseLong(words[1]), Long.parseLong(words[2])));
    Reading oldest = recent.remove();
    while (!recent.isEmpty() && now - recent.element().at >= windowMillis) {
      oldest = recent.remove();
    }
    recent.addFirst(oldest);
  }

  /** How many threads waited for a CPU in each of these executors, on average over the last window. */
  synchronized double waitingThreads(Collection<String> executors) {
    long waited = 0;
    long elapsed = 0;
    for (String executor : executors) {
      Deque<Reading> recent = readings.get(executor);
      if (recent != null && recent.getLast().at - recent.getFirst().at >= windowMillis) {
        waited += recent.getLast().waitMillis - recent.getFirst().waitMillis;
        elapsed += recent.getLast().at - recent.getFirst().at;
      }
    }
    return elapsed == 0 ? 0 : (double) waited / elapsed;
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    try {
      if (Supervisor.now() >= mayReportAt) {
        report();
      }
    } catch (Throwable ignored) {
      // A run with no report justifies no cut.
    }
  }

  @Override
  public void onApplicationEnd(SparkListenerApplicationEnd event) {
    try {
      report();
    } catch (Throwable ignored) {
      // The last report that was made stands.
    }
  }

  private synchronized void report() {
    if (!readings.isEmpty()) {
      long cpu = readings.values().stream().mapToLong(recent -> recent.getLast().cpuMillis).sum();
      long wait = readings.values().stream().mapToLong(recent -> recent.getLast().waitMillis).sum();
      Report.post(spark, "cpu", Collections.emptyList(),
          "cpuSeconds=" + Math.round(cpu / 1000.0) + " waitSeconds=" + Math.round(wait / 1000.0));
      mayReportAt = Supervisor.now() + Report.SHORTEST_GAP_MILLIS;
    }
  }
}
