package rightsizer.plugin;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.apache.spark.SparkConf;

/**
 * Hand-overs on made-up clusters, far larger and slower than real Spark's tests can afford. It takes a number of
 * seeds and a manner, and prints a line of JSON for each seed: the cluster, and what the hand-over did to it.
 */
final class MadeUpCluster implements Cluster {
  private static final long STEP_MILLIS = 500;
  private static final long HOUR_MILLIS = 3_600_000;

  private final int count;
  private final double ratio;
  /** In small pods. */
  private final double capacity;
  private final long startMillis;
  private final long stageEndsAt;
  private final int wanted;
  private final boolean schedulable;
  private final Set<String> running = new LinkedHashSet<>();
  private final Set<String> fenced = new HashSet<>();
  private final Set<String> leaving = new HashSet<>();
  private final Map<String, Long> busyUntil = new HashMap<>();
  private final Map<String, Integer> blocks = new HashMap<>();
  private final Map<String, Long> movesEndAt = new HashMap<>();
  private final List<Long> largeStartAt = new ArrayList<>();
  private long now;
  private int target;
  private int large;
  private int mostPods;
  private int killed;
  private int lostWork;
  private int leftUnderReader;
  private int drainedWhileBusy;
  private long firstKillAt = -1;

  private MadeUpCluster(Random random) {
    count = 1 + random.nextInt(40);
    ratio = 1.1 + 3 * random.nextDouble();
    capacity = random.nextBoolean() ? 1000 : Math.max(count, ratio) + random.nextDouble() * count * (ratio - 1);
    startMillis = 1000 * (1 + random.nextInt(60));
    stageEndsAt = 1000 * random.nextInt(900);
    wanted = random.nextBoolean() ? count : 1 + random.nextInt(count);
    schedulable = random.nextInt(5) > 0;
    target = wanted;
    for (int executor = 0; executor < count; executor++) {
      running.add("small" + executor);
      busyUntil.put("small" + executor, 1000L * random.nextInt(200));
      if (random.nextInt(4) > 0) {
        blocks.put("small" + executor, 1 + random.nextInt(50));
      }
    }
  }

  public static void main(String[] arguments) {
    for (int seed = 0; seed < Integer.parseInt(arguments[0]); seed++) {
      new MadeUpCluster(new Random(seed * 7919L)).run(HandOver.Manner.valueOf(arguments[1]));
    }
  }

  private void run(HandOver.Manner manner) {
    Settings settings = new Settings(new SparkConf(false));
    HandOver handOver = new HandOver(this, new Drain(this), settings, manner, new HashSet<>(running), count, ratio, 0);
    handOver.begin(new HashSet<>());
    long gaveUpAt = -1;
    long fewestWorking = count;
    for (; now < HOUR_MILLIS && gaveUpAt < 0; now += STEP_MILLIS) {
      if (!handOver.advance(now, running, now < stageEndsAt ? -1 : Long.MAX_VALUE)) {
        handOver.abandon(running);
        gaveUpAt = now;
      }
      fewestWorking = Math.min(fewestWorking, running.stream().filter(each -> !fenced.contains(each)).count());
      schedule();
    }
    fenced.retainAll(running);
    System.out.println(String.format(java.util.Locale.ROOT,
        "{'count': %d, 'ratio': %s, 'capacity': %s, 'wanted': %d, 'schedulable': %b, 'large': %d, 'small': %d,"
            + " 'fenced': %d, 'target': %d, 'most_pods': %d, 'killed': %d, 'first_kill_s': %d, 'gave_up_s': %d,"
            + " 'left_under_reader': %d, 'drained_while_busy': %d, 'lost_work': %d, 'fewest_working': %d}",
        count, ratio, capacity, wanted, schedulable, large, running.size() - large, fenced.size(), target, mostPods,
        killed, Math.floorDiv(firstKillAt, 1000L), Math.floorDiv(gaveUpAt, 1000L), leftUnderReader, drainedWhileBusy,
        lostWork, fewestWorking)
        .replace('\'', '"'));
  }

  private void schedule() {
    while (schedulable && running.size() + largeStartAt.size() < target
        && running.size() - large + (large + largeStartAt.size() + 1) * ratio <= capacity) {
      largeStartAt.add(now + startMillis);
    }
    // Some come late, as when nodes are added one by one.
    if (!largeStartAt.isEmpty() && largeStartAt.get(0) <= now) {
      largeStartAt.remove(0);
      running.add("large" + large++);
    }
    movesEndAt.forEach((executor, end) -> {
      if (end <= now) {
        blocks.remove(executor);
      }
    });
    mostPods = Math.max(mostPods, running.size());
  }

  @Override
  public int wanted() {
    return wanted;
  }

  @Override
  public void requestPods(int pods) {
    target = pods;
  }

  @Override
  public void requestWanted() {
    target = wanted;
  }

  @Override
  public void fence(Collection<String> executors) {
    fenced.addAll(executors);
  }

  @Override
  public void unfence(Collection<String> executors) {
    fenced.removeAll(executors);
  }

  @Override
  public boolean isBusy(String executor) {
    return busyUntil.get(executor) > now;
  }

  @Override
  public Map<String, Integer> blocks() {
    return new HashMap<>(blocks);
  }

  @Override
  public void markLeaving(Collection<String> executors) {
    leaving.addAll(executors);
  }

  @Override
  public void moveBlocks(String executor) {
    drainedWhileBusy += isBusy(executor) ? 1 : 0;
    // Blocks move only to an executor that isn't leaving, and no fenced one should be left to get them.
    if (blocks.containsKey(executor) && running.stream().filter(fenced::contains).allMatch(leaving::contains)) {
      movesEndAt.put(executor, now + 200L * blocks.get(executor));
    }
  }

  @Override
  public void announceMove() {}

  @Override
  public void retire(Collection<String> executors) {
    for (String executor : executors) {
      if (large == 0 || blocks.containsKey(executor) || isBusy(executor)) {
        killed++;
        firstKillAt = firstKillAt < 0 ? now : firstKillAt;
      }
      lostWork += blocks.containsKey(executor) || isBusy(executor) ? 1 : 0;
      leftUnderReader += movesEndAt.containsKey(executor) && now < stageEndsAt ? 1 : 0;
      running.remove(executor);
      blocks.remove(executor);
    }
  }
}
