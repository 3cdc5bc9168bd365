package rightsizer.plugin;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.SparkContext;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;

/**
 * Carries out the shaping agent's orders, on the supervisor's thread. It never changes what the job itself
 * asks for, only the number of pods, so a rescue, a restore and dynamic allocation all start from the truth.
 */
final class Shaping {
  private static final long PATIENCE_MILLIS = 60_000;

  private final SparkContext spark;
  private final Cluster cluster;
  private final Drain drain;
  private final ShapingAgent agent;
  private final Set<String> leaving = new HashSet<>();
  /** Running stages that have read all their input. */
  private final Set<Integer> fetched = new HashSet<>();
  private int mostExecutors = Integer.MAX_VALUE;
  private boolean podsAreOurs;
  private boolean stoodDown;
  private long heardAt;
  private int executorsBefore;

  Shaping(SparkContext spark, Cluster cluster, Drain drain, ShapingAgent agent, long now) {
    this.spark = spark;
    this.cluster = cluster;
    this.drain = drain;
    this.agent = agent;
    heardAt = now;
  }

  static void say(String sentence) {
    System.err.println("rightsizer: " + sentence);
  }

  void obey(JsonNode answer, Set<String> running, long now) {
    if (stoodDown) {
      return;
    }
    heardAt = now;
    fetched.clear();
    answer.path("fetched").forEach(stage -> fetched.add(stage.asInt()));
    if (answer.has("stop")) {
      standDown(answer.get("stop").asText());
    } else if (answer.has("reason")) {
      Set<String> spare = new HashSet<>();
      answer.path("drain").forEach(executor -> spare.add(executor.asText()));
      spare.retainAll(running);
      if (!spare.isEmpty()) {
        executorsBefore = Math.max(executorsBefore, backend().totalRegisteredExecutors().get());
        holdParallelism();
      }
      podsAreOurs = true;
      mostExecutors = Math.max(1, answer.path("executors").asInt(Integer.MAX_VALUE));
      leaving.addAll(spare);
      cluster.fence(spare);
      drain.begin(leaving, leaving.size());
      say(answer.get("reason").asText());
    }
  }

  /** `shuffleReaders` tells when each running stage that reads a shuffle began. */
  void advance(long now, Set<String> running, Map<Integer, Long> shuffleReaders) {
    if (now - heardAt > PATIENCE_MILLIS) {
      standDown("the agent does not answer");
    }
    if (!podsAreOurs) {
      return;
    }
    leaving.retainAll(running);
    long readingSince = shuffleReaders.entrySet().stream().filter(stage -> !fetched.contains(stage.getKey()))
        .mapToLong(Map.Entry::getValue).min().orElse(Long.MAX_VALUE);
    List<String> done = drain.finished(leaving, now, readingSince);
    drain.begin(leaving, leaving.size());
    // Before any pod ends, or Spark would replace it. Those that are leaving count towards the target.
    int pods = leaving.size() - done.size();
    if (pods == 0 && mostExecutors == Integer.MAX_VALUE) {
      cluster.requestWanted();
    } else {
      cluster.requestPods(pods + Math.min(mostExecutors, cluster.wanted()));
    }
    if (!done.isEmpty()) {
      Report.post(spark, "released", done, "");
      drain.retire(done);
      leaving.removeAll(done);
    }
    podsAreOurs = !leaving.isEmpty();
  }

  /** The job gets its own count back. Executors that are on their way out still leave in good order. */
  void standDown(String why) {
    if (!stoodDown) {
      stoodDown = true;
      podsAreOurs |= mostExecutors != Integer.MAX_VALUE;
      mostExecutors = Integer.MAX_VALUE;
      fetched.clear();
      agent.stop();
      say("Shaping stood down: " + why + ".");
    }
  }

  /** A hand-over sets the number of pods itself. It takes over the executors that are leaving, which this returns. */
  Set<String> yieldToHandOver() {
    standDown("the safety net is rescuing the run");
    Set<String> taken = new HashSet<>(leaving);
    leaving.clear();
    podsAreOurs = false;
    return taken;
  }

  /** For when no further step will come. */
  void abandon(Set<String> running) {
    standDown("the plugin has switched itself off");
    if (podsAreOurs) {
      drain.abandon(leaving, running);
    }
  }

  /**
   * Keeps default partition counts, which Spark takes from this counter, as they were before any release.
   * Setting spark.default.parallelism would also repartition RDD shuffles that follow their parent's count.
   */
  void holdParallelism() {
    if (executorsBefore > 0) {
      AtomicInteger cores = backend().totalCoreCount();
      int executors = Math.max(executorsBefore, backend().totalRegisteredExecutors().get());
      cores.set(executors * spark.conf().getInt("spark.executor.cores", 1));
    }
  }

  private CoarseGrainedSchedulerBackend backend() {
    return (CoarseGrainedSchedulerBackend) spark.schedulerBackend();
  }
}
