package rightsizer.plugin;

import java.util.Collection;
import java.util.Collections;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.slf4j.LoggerFactory;

/** A line in the event log. Spark writes the public fields as JSON, and its history server reads them. */
public final class Report implements SparkListenerEvent {
  /** Between two reports of a kind that recurs, so that a long run adds little to its log. */
  static final long SHORTEST_GAP_MILLIS = 10_000;

  public long time;
  public String what;
  public String[] executors;
  /** Names and numbers only: an error's text may hold the job's data or secrets. */
  public String detail;

  private Report() {}

  static void post(SparkContext spark, String what, Collection<String> executors, String detail) {
    Report report = new Report();
    report.time = System.currentTimeMillis();
    report.what = what;
    report.executors = executors.toArray(new String[0]);
    report.detail = detail;
    spark.listenerBus().post(report);
    LoggerFactory.getLogger(SafetyNet.class).info("Safety net " + what + ": " + detail + " " + executors);
  }

  /** Never throws: it is called where errors have been caught. */
  static void off(SparkContext spark, String entryPoint, Throwable error) {
    try {
      String cause = "error at=" + entryPoint + " type=" + error.getClass().getName();
      if (error instanceof NoNet) {
        cause = error.getMessage();
      } else if (error instanceof LinkageError || error instanceof ReflectiveOperationException) {
        cause = "missing_internal";
      }
      post(spark, "off", Collections.emptyList(), "cause=" + cause);
      LoggerFactory.getLogger(SafetyNet.class)
          .warn("The safety net is off, and the job goes on without it: " + cause,
              error instanceof NoNet ? error.getCause() : error);
    } catch (Throwable ignored) {
      // A run with no report is read as one with no net.
    }
  }
}
