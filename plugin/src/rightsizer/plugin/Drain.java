package rightsizer.plugin;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Empties fenced executors and retires them. A hand-over shares it with shaping, whose work it may take over. */
final class Drain {
  /** Told to move their blocks, which can't be undone. */
  final Set<String> begun = new HashSet<>();
  final Set<String> retired = new HashSet<>();
  private final Cluster cluster;
  private final Set<String> hadBlocks = new HashSet<>();
  private final Map<String, Long> movingSince = new HashMap<>();
  private final Map<String, Long> movedAt = new HashMap<>();

  Drain(Cluster cluster) {
    this.cluster = cluster;
  }

  /** Begins with up to `count` of the idle ones, emptiest first. None of those given gets another's blocks. */
  void begin(Collection<String> fenced, int count) {
    List<String> idle = new ArrayList<>(fenced);
    idle.removeIf(executor -> begun.contains(executor) || cluster.isBusy(executor));
    if (count == 0 || idle.isEmpty()) {
      return;
    }
    Map<String, Integer> blocks = blocks();
    idle.sort(Comparator.comparing(executor -> blocks.getOrDefault(executor, 0)));
    cluster.markLeaving(fenced);
    for (String executor : idle.subList(0, Math.min(count, idle.size()))) {
      begun.add(executor);
      cluster.moveBlocks(executor);
    }
  }

  /**
   * Those that can go. A running stage keeps fetching from where a block was. A failed fetch restarts the
   * stage, and ends the job if its input can't be made again in the same order.
   *
   * @param readingSince when the oldest stage that may still fetch began, or Long.MAX_VALUE
   */
  List<String> finished(Collection<String> fenced, long now, long readingSince) {
    List<String> emptied = new ArrayList<>(fenced);
    emptied.retainAll(begun);
    if (!movedAt.keySet().containsAll(emptied)) {
      emptied.removeAll(blocks().keySet());
    }
    List<String> done = new ArrayList<>();
    for (String executor : emptied) {
      // The stages that were running at the announcement are known by the next step.
      if (!movedAt.containsKey(executor)) {
        cluster.announceMove();
        movedAt.put(executor, Long.MAX_VALUE);
      } else {
        movedAt.merge(executor, now, Math::min);
        if (!hadBlocks.contains(executor) || readingSince > movedAt.get(executor)) {
          done.add(executor);
        }
      }
    }
    return done;
  }

  /** Those that still hold blocks long after they were told to move them, as with a remote shuffle service. */
  List<String> stuck(Collection<String> fenced, long now, long patienceMillis) {
    List<String> stuck = new ArrayList<>(fenced);
    stuck.retainAll(begun);
    stuck.removeAll(movedAt.keySet());
    stuck.removeIf(executor -> now - movingSince.computeIfAbsent(executor, first -> now) <= patienceMillis);
    return stuck;
  }

  void retire(Collection<String> executors) {
    if (!executors.isEmpty()) {
      cluster.retire(executors);
      retired.addAll(executors);
    }
  }

  /** Leaves the job with executors that take tasks, and with its own target. */
  void abandon(Set<String> fenced, Set<String> running) {
    Set<String> useless = new HashSet<>(fenced);
    try {
      Set<String> usable = new HashSet<>(fenced);
      usable.removeAll(begun);
      usable.removeAll(retired);
      cluster.unfence(usable);
      useless.removeAll(usable);
    } finally {
      useless.retainAll(running);
      useless.removeAll(retired);
      try {
        retire(useless);
      } finally {
        cluster.requestWanted();
      }
    }
  }

  private Map<String, Integer> blocks() {
    Map<String, Integer> blocks = cluster.blocks();
    hadBlocks.addAll(blocks.keySet());
    return blocks;
  }
}
