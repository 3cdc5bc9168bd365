package rightsizer.plugin;

import java.util.Collection;
import java.util.Map;

/** What a hand-over and shaping need of Spark. */
interface Cluster {
  /** How many executors the job or its dynamic allocation asks for. */
  int wanted();

  /** Sets the number of pods, until whoever sets {@link #wanted} next does so. */
  void requestPods(int count);

  /** Sets the number of pods to {@link #wanted}, which can't change in between. */
  void requestWanted();

  /** A fenced executor gets no task and still serves its blocks. Its death is held against no task. */
  void fence(Collection<String> executors);

  void unfence(Collection<String> executors);

  boolean isBusy(String executor);

  /** The number of map outputs and cached partitions on each executor that has any. */
  Map<String, Integer> blocks();

  /** Keeps other executors from moving blocks to these. */
  void markLeaving(Collection<String> executors);

  /** Starts to move an executor's blocks to others. It can't store a block again, so it can't run tasks. */
  void moveBlocks(String executor);

  /** Makes stages that start from now on ask afresh where map outputs are. */
  void announceMove();

  void retire(Collection<String> executors);
}
