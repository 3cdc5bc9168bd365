package rightsizer.plugin;

import java.io.File;
import java.security.CodeSource;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;
import org.apache.spark.api.plugin.DriverPlugin;
import org.apache.spark.api.plugin.ExecutorPlugin;
import org.apache.spark.api.plugin.PluginContext;
import org.apache.spark.api.plugin.SparkPlugin;

/**
 * The class that Spark is told to load.
 *
 * <p>An error that reaches Spark from here kills the driver, one from {@link Listener} stops the context,
 * and one from {@link PodStep} stops pods from being made. So each method that Spark calls catches
 * Throwable, and no constructor that Spark calls does any work.
 */
public final class SafetyNet implements SparkPlugin, DriverPlugin {
  private static final String PLUGINS = "spark.plugins.defaultList";
  private static final String STEPS = "spark.kubernetes.executor.pod.featureSteps";
  /** These abort a job when an executor is lost while one of its tasks commits a file (SPARK-39195). */
  private static final String ABORT_ON_LOST_COMMIT = "3\\.(4\\.[0-3]|5\\.[01])(\\D.*)?";

  private volatile Supervisor supervisor;
  private volatile CpuUse cpuUse;

  /** Spark calls this by reflection. */
  public SafetyNet() {}

  @Override
  public DriverPlugin driverPlugin() {
    return this;
  }

  @Override
  public ExecutorPlugin executorPlugin() {
    try {
      return new CpuMeter();
    } catch (Throwable error) {
      // The executor works as well without a meter.
      return null;
    }
  }

  @Override
  public Map<String, String> init(SparkContext spark, PluginContext context) {
    Map<String, String> forExecutors = Collections.emptyMap();
    try {
      SparkConf conf = context.conf();
      // Executors load every class in the list, and die if the job's code has replaced spark.jars.
      String listed = conf.get(PLUGINS, "");
      conf.set(PLUGINS, String.join(",", listedWithout(conf, PLUGINS, SafetyNet.class)));
      Links.check();
      SparkInternals internals = new SparkInternals(spark);
      Settings settings = new Settings(conf);
      cpuUse = new CpuUse(spark, settings.cpuWindowMillis);
      if (executorsGetJar(conf)) {
        // They run the meter, and a context that the job makes from this one's settings has a net too.
        conf.set(PLUGINS, listed);
        spark.listenerBus().addToManagementQueue(cpuUse);
        forExecutors = Collections.singletonMap(CpuMeter.PERIOD, Long.toString(cpuUse.periodMillis()));
      }
      refuseUnsupported(spark.version(), conf);
      supervisor = new Supervisor(spark, internals, settings, cpuUse);
      spark.listenerBus().addToManagementQueue(new Listener(supervisor));
      PodStep.supervisor = supervisor;
      List<String> steps = listedWithout(conf, STEPS, PodStep.class);
      steps.add(PodStep.class.getName());
      // Or executors that leave one after another, to make room, could use up a stage's four attempts.
      conf.setIfMissing("spark.stage.ignoreDecommissionFetchFailure", "true");
      conf.set(STEPS, String.join(",", steps));
    } catch (Throwable error) {
      shutdown();
      Report.off(spark, "init", error);
    }
    return forExecutors;
  }

  /** A reading from an executor's meter. */
  @Override
  public Object receive(Object message) {
    try {
      cpuUse.record((String) message, Supervisor.now());
    } catch (Throwable ignored) {
      // Readings are totals, so the next one makes up for this.
    }
    return null;
  }

  @Override
  public void shutdown() {
    try {
      if (supervisor != null) {
        PodStep.supervisor = null;
        supervisor.stop();
      }
    } catch (Throwable ignored) {
      // The only thing left running is a daemon thread.
    }
  }

  private static boolean executorsGetJar(SparkConf conf) {
    CodeSource source = SafetyNet.class.getProtectionDomain().getCodeSource();
    if (source == null || source.getLocation() == null) {
      return false;
    }
    String name = "/" + new File(source.getLocation().getPath()).getName();
    return Arrays.stream(conf.get("spark.app.initial.jar.urls", "").split(",")).anyMatch(url -> url.endsWith(name));
  }

  private static void refuseUnsupported(String version, SparkConf conf) throws ClassNotFoundException {
    if (version.matches("([12]|3\\.[0-3])\\..*")) {
      throw new NoNet("old_spark");
    }
    if (version.matches(ABORT_ON_LOST_COMMIT)) {
      throw new NoNet("commit_abort");
    }
    if (!conf.get("spark.master").startsWith("k8s")
        || !conf.get("spark.kubernetes.allocation.pods.allocator", "direct").equals("direct")) {
      throw new NoNet("not_on_pods");
    }
    // Spark then makes no more pods than the count that the run began with.
    if (conf.getBoolean("spark.kubernetes.driver.waitToReusePersistentVolumeClaim", false)
        && conf.getBoolean("spark.kubernetes.driver.ownPersistentVolumeClaim", true)
        && conf.getBoolean("spark.kubernetes.driver.reusePersistentVolumeClaim", true)) {
      throw new NoNet("capped_claims");
    }
    // The failure that starts a rescue takes one attempt, and a second can start before the fence is up.
    if (conf.getInt("spark.task.maxFailures", 4) < 3) {
      throw new NoNet("task_attempts");
    }
    // Spark will look the step up in this way, and make no pod if it can't.
    Class.forName(PodStep.class.getName(), true, Thread.currentThread().getContextClassLoader());
  }

  private static List<String> listedWithout(SparkConf conf, String key, Class<?> ours) {
    List<String> names = new ArrayList<>(Arrays.asList(conf.get(key, "").trim().split("\\s*,\\s*")));
    names.removeAll(Arrays.asList("", ours.getName()));
    return names;
  }
}
