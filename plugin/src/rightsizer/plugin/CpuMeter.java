package rightsizer.plugin;

import java.nio.file.Paths;
import java.util.Map;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;

/** The plugin's part in an executor: it sends the pod's CPU time and waiting to the driver. No error leaves it. */
final class CpuMeter implements ExecutorPlugin {
  /** The driver passes it, in milliseconds, if it wants readings. */
  static final String PERIOD = "cpuPeriodMillis";

  private volatile ScheduledExecutorService thread;

  @Override
  public void init(PluginContext context, Map<String, String> fromDriver) {
    try {
      long period = Long.parseLong(fromDriver.get(PERIOD));
      PodCpu pod = new PodCpu(Paths.get("/"));
      thread = Supervisor.daemon("rightsizer-cpu-meter");
      thread.scheduleWithFixedDelay(() -> send(context, pod), 0, period, TimeUnit.MILLISECONDS);
    } catch (Throwable ignored) {
      // A run with no readings has no report, and so justifies no cut.
    }
  }

  @Override
  public void shutdown() {
    try {
      thread.shutdownNow();
    } catch (Throwable ignored) {
      // The only thing left running is a daemon thread.
    }
  }

  private static void send(PluginContext context, PodCpu pod) {
    try {
      if (pod.read()) {
        context.send(context.executorID() + " " + pod.cpuMillis() + " " + pod.waitMillis());
      }
    } catch (Throwable ignored) {
      // Readings are totals, so the next one makes up for this.
    }
  }
}
