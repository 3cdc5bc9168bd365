package rightsizer.plugin;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.spark.SparkContext;
import rightsizer.plugin.HandOver.Manner;
import rightsizer.plugin.Pods.Nodes;

/** Decides what size new pods get after each kind of trouble, and starts the hand-over to them. */
final class Resizing {
  /** One failure on the full memory may be a neighbour's doing, and Spark's own retry often cures it. */
  private static final int FAILURES_TO_ENLARGE = 2;
  /** Healthy executors spend under a tenth of their time in GC. Past a half, a task takes twice as long. */
  private static final double THRASHING_SHARE = 0.5;

  /** A hand-over, with what is needed to take it back. */
  private static final class Step {
    final HandOver handOver;
    final boolean isRescue;
    final PodSize before;
    final Step earlier;

    Step(HandOver handOver, boolean isRescue, PodSize before, Step earlier) {
      this.handOver = handOver;
      this.isRescue = isRescue;
      this.before = before;
      this.earlier = earlier;
    }
  }

  private final SparkContext spark;
  private final SparkInternals internals;
  private final Settings settings;
  private final Pods pods;
  private final PendingPods pending;
  private final Drain drain;
  private final Set<String> running;
  private final Supplier<Set<String>> takeOverFromShaping;
  private final Map<String, Integer> failuresByTask = new HashMap<>();
  /** For each executor, a time and its total GC time then. */
  private final Map<String, long[]> gcTimes = new HashMap<>();
  private Step latest;
  private boolean tasksMayRepeat = true;
  private boolean backOnRequest;
  private boolean enlarged;
  private boolean starved;

  Resizing(SparkContext spark, SparkInternals internals, Settings settings, Pods pods, PendingPods pending,
      Drain drain, Set<String> running, Supplier<Set<String>> takeOverFromShaping) {
    this.spark = spark;
    this.internals = internals;
    this.settings = settings;
    this.pods = pods;
    this.pending = pending;
    this.drain = drain;
    this.running = running;
    this.takeOverFromShaping = takeOverFromShaping;
  }

  /** `held` is how many executors the job had just before. */
  void lackOfMemory(String executor, String cause, int held) throws IllegalAccessException {
    PodSize size = pods.next();
    if (hasFullMemory(executor)) {
      pods.allowRecoveryMode();
    }
    if (backOnRequest) {
      // The job did need its grown pods. If it has some, it can at least finish on those.
      if (!enlarged && running.stream().anyMatch(this::hasFullMemory) && !hasFullMemory(executor)) {
        enlarge(size.atLeast(pods.planned()), cause, held);
      }
    } else if (!size.covers(settings.fallbackMemory)) {
      Set<String> old = handOver(size.atLeast(settings.fallbackMemory),
          tasksMayRepeat ? Manner.FORCEFUL : Manner.LOSSLESS, true, held);
      Report.post(spark, "rescued", old, "cause=" + cause + " " + pods.next().describeMemory());
    }
  }

  void taskLackedMemory(String task, String executor, String cause) throws IllegalAccessException {
    if (hasFullMemory(executor) && failuresByTask.merge(task, 1, Integer::sum) >= FAILURES_TO_ENLARGE
        && tasksMayRepeat && !enlarged && !backOnRequest && !pods.next().covers(settings.largerMemory)) {
      enlarge(pods.next().atLeast(settings.largerMemory), cause, running.size());
    }
  }

  void gcTimeSeen(String executor, long totalMillis, long now) throws IllegalAccessException {
    if (!running.contains(executor) || pods.of(executor).size.covers(settings.fallbackMemory)) {
      return;
    }
    long[] first = gcTimes.computeIfAbsent(executor, unseen -> new long[] {now, totalMillis});
    if (now - first[0] >= settings.thrashMillis) {
      gcTimes.put(executor, new long[] {now, totalMillis});
      if (totalMillis - first[1] > THRASHING_SHARE * (now - first[0])) {
        lackOfMemory(executor, "gc_thrash", running.size());
        if (latest != null) {
          latest.handOver.endWhenReplaced(executor);
        }
      }
    }
  }

  /** A stage or a query shows that tasks must not run twice, so the run needs the request's memory and nodes. */
  void forbidRepeats(String cause) throws IllegalAccessException {
    tasksMayRepeat = false;
    for (Step step = latest; step != null; step = step.earlier) {
      step.handOver.forbidLosses();
    }
    pods.leave(Nodes.SPOT);
    pods.leave(Nodes.FALLBACK);
    PodSize size = backOnRequest ? pods.next() : pods.next().atLeast(settings.fallbackMemory);
    if (!pods.next().covers(size) || !pods.select(this::isWronglyOnSpot).isEmpty()) {
      reportHandOver(handOver(size, Manner.LOSSLESS, false, running.size()), cause);
    }
    // Nothing would take these back now if they stayed pending.
    pending.withdraw(pods.awaited(pod -> pod.nodes == Nodes.FALLBACK));
  }

  /** The cut executors wait for CPU far more than was planned. */
  void starved() throws IllegalAccessException {
    starved = true;
    reportHandOver(handOver(pods.next().atLeast(settings.requestCpu), Manner.ONE_FOR_ONE, false, running.size()),
        "starved");
  }

  /** Not while memory is being handed over, which matters more and holds the room that new pods would need. */
  boolean mayRaiseCpu() {
    return !starved && !pods.next().covers(settings.requestCpu) && !isHandingOver();
  }

  /** Pods with the job's own placement have been pending or refused for too long. */
  void noRoom() {
    // A run that has half of its executors is better off on those than with more that may be too small.
    if (isGrown() && !isHandingOver() && 2 * running.size() < internals.wanted()) {
      backOnRequest = true;
      pods.resize(pods.next().withMemoryOf(settings.requestMemory));
      Set<String> grown = pods.select(pod -> !settings.requestMemory.covers(pod.size.memory()));
      reportHandOver(grown, "no_room");
      pending.withdraw(grown);
    }
  }

  /** @throws NoNet if a rescue is given up */
  void advance(long now, long readingSince) {
    if (latest != null && !latest.handOver.advance(now, running, readingSince)) {
      if (latest.isRescue) {
        throw new NoNet("no_room");
      }
      giveUp();
    }
  }

  /** Whether Spark is asking for pods that the request would not have asked for. */
  boolean exceedsRequest() {
    return isGrown() || isHandingOver() || enlarged && latest != null;
  }

  /** For when no further step will come. */
  void abandon(boolean noRoom) {
    if (latest != null) {
      // Once the job has had a new executor, it may well need them.
      Set<String> unwanted = noRoom || !latest.handOver.anyArrived() ? takeBack(latest) : new HashSet<>();
      try {
        latest.handOver.abandon(running);
      } finally {
        pending.withdraw(unwanted);
      }
    }
  }

  private void enlarge(PodSize size, String cause, int held) throws IllegalAccessException {
    enlarged = true;
    Set<String> old = handOver(size, Manner.TENTATIVE, false, held);
    Report.post(spark, "enlarged", old, "cause=" + cause + " " + size.describeMemory());
  }

  /** Returns the old executors. A hand-over that is still going on becomes part of the new one. */
  private Set<String> handOver(PodSize size, Manner manner, boolean isRescue, int held) throws IllegalAccessException {
    internals.countRefusals(false);
    PodSize before = pods.next();
    pods.resize(size);
    Set<String> old = pods.select(pod -> !pod.size.covers(size) || isWronglyOnSpot(pod));
    Set<String> leaving = takeOverFromShaping.get();
    int working = held;
    if (isHandingOver()) {
      leaving.addAll(latest.handOver.fenced());
      working = Math.min(held, latest.handOver.working(running));
    }
    HandOver handOver = new HandOver(internals, drain, settings, manner, new HashSet<>(old), working,
        pods.smallPerLarge(before, size), Supervisor.now());
    latest = new Step(handOver, isRescue, before, isHandingOver() ? latest : null);
    handOver.begin(leaving);
    pending.withdraw(old);
    return old;
  }

  private void giveUp() {
    Step given = latest;
    Set<String> unwanted = takeBack(given);
    latest = given.earlier;
    if (latest == null) {
      given.handOver.abandon(running);
    } else {
      // The earlier hand-over goes on, so those that it fenced stay fenced.
      Set<String> lifted = given.handOver.fenced();
      lifted.removeAll(latest.handOver.fenced());
      drain.abandon(lifted, running);
      latest.handOver.resume(Supervisor.now());
    }
    Report.post(spark, "gave_up", unwanted, "cause=no_room " + pods.next().describe());
    pending.withdraw(unwanted);
  }

  private Set<String> takeBack(Step step) {
    pods.resize(step.before);
    return pods.awaited(pod -> !step.before.covers(pod.size));
  }

  private void reportHandOver(Set<String> old, String cause) {
    Report.post(spark, "handed_over", old, "cause=" + cause + " " + pods.next().describe());
  }

  private boolean isHandingOver() {
    return latest != null && latest.handOver.isUnderWay();
  }

  private boolean isGrown() {
    return settings.requestMemory != null && !backOnRequest && !settings.requestMemory.covers(pods.next().memory());
  }

  private boolean hasFullMemory(String executor) {
    Pods.Made pod = pods.of(executor);
    return pod != null && pod.size.covers(pods.planned().memory().atLeast(settings.fallbackMemory));
  }

  private boolean isWronglyOnSpot(Pods.Made pod) {
    return !tasksMayRepeat && pod.nodes == Nodes.SPOT && !settings.demandsSpot();
  }
}
