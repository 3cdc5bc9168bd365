package rightsizer.plugin;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Replaces a run's executors with new ones. Each old one is fenced, drained, then retired. */
final class HandOver {
  /** What a hand-over may cost the job. */
  enum Manner {
    /** Tasks may repeat, so old executors are killed if that makes room, or if their blocks can't move. */
    FORCEFUL,
    /** Only an executor with no task and no block leaves to make room. */
    LOSSLESS,
    /** The new pods are more than the request, and may never come. No old one leaves before one has. */
    TENTATIVE,
    /** The old executors are only slow, so each works on until a new one has come in its place. */
    ONE_FOR_ONE
  }

  private final Cluster cluster;
  private final Drain drain;
  private final Settings settings;
  private final double smallPerLarge;
  private final long startedAt;
  /** Every old executor, also those that are gone or have yet to register. */
  private final Set<String> old;
  private final Set<String> fenced = new HashSet<>();
  /** Old executors whose tasks will finish sooner if they start again on a new one. */
  private final Set<String> thrashing = new HashSet<>();
  private Manner manner;
  /** How many executors were working at the start, or 0 once the old ones have all gone. */
  private int toReplace;
  private long waitingSince;
  private long lastArrivalAt;
  private int mostArrived;
  private boolean handingOver = true;

  HandOver(Cluster cluster, Drain drain, Settings settings, Manner manner, Set<String> old, int working,
      double smallPerLarge, long now) {
    this.cluster = cluster;
    this.drain = drain;
    this.settings = settings;
    this.manner = manner;
    this.old = old;
    this.toReplace = working;
    this.smallPerLarge = smallPerLarge;
    this.startedAt = now;
    this.waitingSince = now;
    this.lastArrivalAt = now;
  }

  /** Fences those that must start no more tasks: all the old executors, or those that were leaving anyway. */
  void begin(Set<String> leaving) {
    old.addAll(leaving);
    fence(manner == Manner.ONE_FOR_ONE ? leaving : old);
  }

  /**
   * Takes the next step.
   *
   * @param running the executors whose block managers have registered
   * @param readingSince when the oldest running stage that reads a shuffle began, or Long.MAX_VALUE
   * @return false if no new executor has come in time
   */
  boolean advance(long now, Set<String> running, long readingSince) {
    List<String> present = new ArrayList<>(running);
    present.retainAll(old);
    int arrived = running.size() - present.size();
    present.removeAll(drain.retired);
    if (arrived > mostArrived) {
      mostArrived = arrived;
      lastArrivalAt = now;
    }
    if (present.isEmpty() && anyArrived()) {
      finish(now);
      return true;
    }
    handingOver = true;
    List<String> staying = new ArrayList<>(present);
    staying.removeAll(drain.begun);
    // Dynamic allocation may want one executor by now, whose disk wouldn't hold the blocks of twenty.
    int needed = Math.max(cluster.wanted(), staying.isEmpty() && anyArrived() ? 0 : Math.max(toReplace, 1));
    if (arrived > 0 || needed == 0) {
      waitingSince = now;
    } else if (now - waitingSince > settings.giveUpMillis) {
      return false;
    }
    // Blocks wait for all the replacements, or the first to come would get the blocks of many.
    boolean replaced = arrived >= Math.min(needed, Math.max(toReplace, 1));
    long waits = replaced ? 0 : (now - startedAt) / settings.roomMillis;
    List<String> working = new ArrayList<>(staying);
    working.removeAll(fenced);
    // Those that work on and those that have come must together be as many as the job needs.
    List<String> relieved = working.subList(0, replaced ? working.size()
        : Math.min(working.size(), Math.max(0, working.size() + arrived - needed)));
    fence(new HashSet<>(relieved));
    relieved.clear();
    staying.retainAll(fenced);
    retire(present, now, readingSince, waits > 0, arrived > 0);
    staying.removeAll(drain.retired);
    if (replaced) {
      drain.begin(staying, staying.size());
    } else if (waits > 0) {
      makeRoom(staying, arrived, waits);
    }
    present.removeAll(drain.retired);
    // Old pods count towards the target. It is set every time, since dynamic allocation overwrites it.
    cluster.requestPods(needed + present.size());
    if (arrived > 0 && now - lastArrivalAt > settings.giveUpMillis) {
      // No more are coming, so those that still work stay for good.
      old.removeAll(working);
    }
    return true;
  }

  /** After a later hand-over was given up, this one's pods get their full time to come. */
  void resume(long now) {
    waitingSince = now;
    lastArrivalAt = now;
  }

  /** From now on tasks must not repeat. */
  void forbidLosses() {
    if (manner == Manner.FORCEFUL) {
      manner = Manner.LOSSLESS;
    }
  }

  void endWhenReplaced(String executor) {
    thrashing.add(executor);
  }

  boolean anyArrived() {
    return mostArrived > 0;
  }

  /** Whether it asks for more pods than the job does. */
  boolean isUnderWay() {
    return handingOver;
  }

  /** How many executors the job has at work, or had before those that are now fenced. */
  int working(Set<String> running) {
    return Math.max(toReplace, (int) running.stream().filter(executor -> !fenced.contains(executor)).count());
  }

  Set<String> fenced() {
    return new HashSet<>(fenced);
  }

  void abandon(Set<String> running) {
    drain.abandon(fenced, running);
  }

  private void fence(Set<String> executors) {
    if (!executors.isEmpty()) {
      fenced.addAll(executors);
      cluster.fence(executors);
    }
  }

  private void retire(List<String> present, long now, long readingSince, boolean lacksRoom, boolean anyNew) {
    boolean forceful = manner == Manner.FORCEFUL;
    // A failed fetch is risked only for room.
    long readersSince = forceful && lacksRoom ? Long.MAX_VALUE : readingSince;
    Set<String> done = new HashSet<>(drain.finished(present, now, readersSince));
    List<String> stuck = drain.stuck(present, now, settings.drainMillis);
    if (forceful && readingSince == Long.MAX_VALUE) {
      done.addAll(stuck);
    }
    if (forceful && anyNew) {
      present.stream().filter(thrashing::contains).filter(cluster::isBusy).forEach(done::add);
    }
    drain.retire(done);
  }

  /** Those that go must pay for the new pods that have come, and for one more with each wait. */
  private void makeRoom(List<String> staying, int arrived, long waits) {
    int mayStay = Math.max(0, toReplace - (int) Math.ceil((arrived + waits) * smallPerLarge));
    int surplus = manner == Manner.ONE_FOR_ONE ? staying.size() : Math.max(0, staying.size() - mayStay);
    if (arrived > 0) {
      drain.begin(staying, surplus);
    } else if (surplus > 0 && (manner == Manner.FORCEFUL || manner == Manner.LOSSLESS)) {
      // With nowhere to move blocks to, the executors that would lose least go first.
      Map<String, Integer> blocks = cluster.blocks();
      Set<String> busy = new HashSet<>(staying);
      busy.removeIf(executor -> !cluster.isBusy(executor));
      if (manner == Manner.LOSSLESS) {
        staying.removeIf(executor -> busy.contains(executor) || blocks.containsKey(executor));
      }
      staying.sort(Comparator.comparing((String executor) -> busy.contains(executor))
          .thenComparing(executor -> blocks.getOrDefault(executor, 0)));
      drain.retire(staying.subList(0, Math.min(surplus, staying.size())));
    }
  }

  private void finish(long now) {
    if (handingOver) {
      cluster.requestWanted();
    }
    handingOver = false;
    toReplace = 0;
    waitingSince = now;
  }
}
