package rightsizer.plugin;

import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.scheduler.StageInfo;
import org.slf4j.LoggerFactory;

/**
 * Reads Spark's events for trouble, restores the count, and switches off. Spark's threads only hand it work. That
 * work runs in order on one thread of its own, which alone touches the private state and may wait for Spark's locks.
 */
final class Supervisor {
  private static final long TICK_MILLIS = 500;
  private static final long HOLD_MILLIS = 100;

  private interface Work {
    void run() throws Exception;
  }

  final Pods pods;
  final Spot spot;
  final TaskTime taskTime = new TaskTime();
  final DiskUse diskUse = new DiskUse();
  private final SparkContext spark;
  private final SparkInternals internals;
  private final Settings settings;
  private final CpuUse cpuUse;
  private final Drain drain;
  private final PendingPods pending;
  private final Resizing resizing;
  /** Null, like `shaping`, unless the run is shaped. */
  private final ShapingAgent agent;
  private final ScheduledThreadPoolExecutor thread = daemon("rightsizer-safety-net");
  private final AtomicBoolean off = new AtomicBoolean();
  private final Set<String> running = new HashSet<>();
  /** When each running stage that reads a shuffle began. */
  private final Map<Integer, Long> shuffleReaders = new HashMap<>();
  private final Map<String, Long> firstBusyAt = new HashMap<>();
  private boolean ready;
  private boolean mayRestore;
  /** The first sign that tasks must not repeat, or null. */
  private String sign;
  private Shaping shaping;

  Supervisor(SparkContext spark, SparkInternals internals, Settings settings, CpuUse cpuUse) {
    this.spark = spark;
    this.internals = internals;
    this.settings = settings;
    this.cpuUse = cpuUse;
    pods = new Pods(spark.conf(), settings);
    drain = new Drain(internals);
    pending = new PendingPods(internals, pods, settings.pendingMillis);
    spot = new Spot(spark, settings, pods, pending);
    resizing = new Resizing(spark, internals, settings, pods, pending, drain, running,
        () -> shaping == null ? new HashSet<>() : shaping.yieldToHandOver());
    agent = spark.conf().contains(ShapingAgent.LOCATION) ? new ShapingAgent(spark, internals) : null;
    mayRestore = settings.executors > 0;
    // Started here, so that there is a thread to switch off on even if the driver later can't make one.
    thread.prestartCoreThread();
  }

  static ScheduledThreadPoolExecutor daemon(String name) {
    return new ScheduledThreadPoolExecutor(1, work -> {
      Thread daemon = new Thread(work, name);
      daemon.setDaemon(true);
      return daemon;
    }, new ThreadPoolExecutor.DiscardPolicy());
  }

  static long now() {
    return System.nanoTime() / 1_000_000;
  }

  void podSeen() {
    later(() -> {
      if (!ready) {
        internals.checkScheduler();
        ready = true;
        thread.scheduleWithFixedDelay(() -> guarded(this::tick), 0, TICK_MILLIS, TimeUnit.MILLISECONDS);
        pending.watch(nodes -> later(() -> noRoom(nodes)));
        Report.post(spark, "ready", Collections.emptyList(), "");
        if (agent != null) {
          startShaping();
        }
        if (sign != null) {
          resizing.forbidRepeats(sign);
        }
      }
    });
  }

  void executorArrived(String executor) {
    later(() -> {
      if (pods.arrive(executor)) {
        running.add(executor);
        spot.arrived(executor);
      }
    });
  }

  void executorRemoved(String executor, String reason) {
    later(() -> {
      int held = running.size();
      boolean hadArrived = running.remove(executor);
      // An executor that was released or timed out is removed again when its pod ends, perhaps by SIGKILL.
      if (pods.depart(executor) && ready) {
        Optional<String> cause = settings.lossSigns.lackOfMemory(reason, pods.containerName());
        if (cause.isPresent()) {
          resizing.lackOfMemory(executor, cause.get(), held);
        }
        if (hadArrived) {
          spot.removed(executor, reason, cause.isPresent() || drain.retired.contains(executor), now());
        }
      }
    });
  }

  void executorDisconnected(String executor) {
    later(() -> {
      if (running.contains(executor) && !drain.retired.contains(executor)) {
        spot.disconnected(executor, now());
      }
    });
  }

  /** `task` is the same for each attempt. One that was `lost` with its executor quotes the reason for that. */
  void taskFailed(String task, String executor, TaskFailedReason reason, boolean lost) {
    later(() -> {
      Signs signs = lost ? settings.lossSigns : settings.taskSigns;
      Optional<String> cause = signs.lackOfMemory(reason.toErrorString(), pods.containerName());
      if (ready && cause.isPresent()) {
        if (!lost) {
          resizing.lackOfMemory(executor, cause.get(), running.size());
        }
        resizing.taskLackedMemory(task, executor, cause.get());
      }
    });
  }

  void gcTimeSeen(String executor, long totalMillis) {
    long now = now();
    later(() -> resizing.gcTimeSeen(executor, totalMillis, now));
  }

  void queryStarted(long execution, String plan) {
    if (!settings.planSigns.isEmpty()) {
      later(() -> check(settings.planSigns, plan + NamedUdfs.lines(execution)));
    }
  }

  void stageSubmitted(StageInfo stage, boolean inQuery) {
    later(() -> {
      // A barrier stage can't start while executors are fenced, and a local checkpoint dies with its executor.
      if (internals.isBarrier(stage)) {
        throw new NoNet("barrier_stage");
      }
      if (internals.usesLocalCheckpoint(stage)) {
        throw new NoNet("local_checkpoint");
      }
      if (!settings.stageSigns.isEmpty()) {
        check(settings.stageSigns, internals.describe(stage, inQuery));
      }
      if (!internals.parentsOf(stage).isEmpty()) {
        shuffleReaders.put(stage.stageId(), now());
      }
      if (stage.numTasks() > settings.restoreAboveTasks) {
        restore("wide_stage");
      }
    });
  }

  void stageCompleted(int stage) {
    later(() -> shuffleReaders.remove(stage));
  }

  /** Never throws: it is called where errors have been caught. */
  void switchOff(String entryPoint, Throwable error) {
    try {
      if (off.compareAndSet(false, true)) {
        thread.execute(() -> standDown(entryPoint, error));
      }
    } catch (Throwable again) {
      // The driver is out of memory, most likely. The next error tries again, and the net works until then.
      off.set(false);
    }
  }

  void stop() {
    off.set(true);
    thread.shutdownNow();
    pending.stop();
    if (agent != null) {
      agent.stop();
    }
  }

  private void startShaping() {
    shaping = new Shaping(spark, internals, drain, agent, now());
    // Not guarded, since it has to go on after the plugin has switched itself off.
    thread.scheduleWithFixedDelay(shaping::holdParallelism, HOLD_MILLIS, HOLD_MILLIS, TimeUnit.MILLISECONDS);
    agent.start(answer -> later(() -> shaping.obey(answer, running, now())),
        why -> later(() -> shaping.standDown(why)));
  }

  private void tick() throws IllegalAccessException {
    if (mayRestore && taskTime.seconds(System.currentTimeMillis()) > settings.restoreAboveTaskSeconds) {
      restore("task_time");
    }
    if (diskUse.mostMiB() > settings.restoreAboveDiskMiB) {
      restore("disk");
    }
    if (shaping != null) {
      shaping.advance(now(), running, shuffleReaders);
    }
    if (resizing.mayRaiseCpu() && isStarved()) {
      resizing.starved();
    }
    resizing.advance(now(), shuffleReaders.values().stream().reduce(Long.MAX_VALUE, Math::min));
    spot.advance(now(), internals::isActive);
    internals.countRefusals(!resizing.exceedsRequest() && !pods.placesPods());
  }

  private void check(Signs signs, String text) throws IllegalAccessException {
    if (sign == null) {
      sign = signs.inLines(text).orElse(null);
      if (sign != null && ready) {
        resizing.forbidRepeats(sign);
      }
    }
  }

  /**
   * Idle executors are left out, since they would hide that the others hold up a narrow stage. So is each
   * executor's first window of work, in which any job is hungry: it loads classes and starts Python workers.
   */
  private boolean isStarved() {
    long now = now();
    Set<String> busy = new HashSet<>(running);
    busy.removeIf(executor -> !internals.isBusy(executor)
        || now - firstBusyAt.computeIfAbsent(executor, first -> now) < 2 * settings.cpuWindowMillis);
    return 100 * cpuUse.waitingThreads(busy)
        > settings.restoreAboveCpuWait * spark.conf().getInt("spark.executor.cores", 1);
  }

  private void noRoom(Pods.Nodes nodes) {
    if (nodes == Pods.Nodes.OWN) {
      resizing.noRoom();
    } else {
      spot.leave(nodes, "pending");
    }
  }

  private void restore(String cause) throws IllegalAccessException {
    if (mayRestore && shaping != null) {
      shaping.standDown("the run has more work than was planned");
    }
    if (mayRestore && internals.raiseExecutors(settings.executors)) {
      Report.post(spark, "restored", Collections.emptyList(), "cause=" + cause + " executors=" + settings.executors);
    }
    mayRestore = false;
  }

  private void standDown(String entryPoint, Throwable error) {
    // A context that is stopping makes errors that say nothing of the net.
    if (spark.isStopped()) {
      return;
    }
    try {
      spot.abandon();
      if (agent != null) {
        agent.stop();
      }
      if (shaping != null) {
        shaping.abandon(running);
      }
      resizing.abandon(error instanceof NoNet && error.getMessage().equals("no_room"));
    } catch (Throwable another) {
      LoggerFactory.getLogger(SafetyNet.class).warn("The safety net could not undo all of its rescue", another);
    } finally {
      Report.off(spark, entryPoint, error);
    }
  }

  private void later(Work work) {
    if (!off.get()) {
      thread.execute(() -> guarded(work));
    }
  }

  private void guarded(Work work) {
    try {
      if (!off.get()) {
        work.run();
      }
    } catch (Throwable error) {
      switchOff("thread", error);
    }
  }
}
