import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.TreeMap;
import org.apache.spark.SparkConf;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.resource.ExecutorResourceRequests;
import org.apache.spark.resource.ResourceProfileBuilder;
import org.apache.spark.resource.TaskResourceRequests;
import scala.Tuple2;
import scala.reflect.ClassTag$;

/** Tiny jobs with heavy nights. The arguments are a job's name and a number, and it prints its RESULT. */
public final class Jobs {
  private Jobs() {}

  public static void main(String[] arguments) throws Exception {
    if (arguments[0].equals("contexts")) {
      for (String each : Arrays.asList(arguments).subList(1, arguments.length)) {
        inOwnContext(each.split(","));
      }
    } else {
      run(new SparkConf(), arguments[0], Integer.parseInt(arguments[1]));
    }
  }

  /** Many trials in one driver. Each is a name, a job, a plugin's jar, and settings as key=value+value. */
  private static void inOwnContext(String[] trial) throws Exception {
    SparkConf conf = new SparkConf().set("spark.app.id", trial[0]).setAppName(trial[0]);
    for (String setting : Arrays.asList(trial).subList(3, trial.length)) {
      conf.set(setting.split("=")[0], setting.split("=")[1].replace('+', ','));
    }
    URL[] jar = {new File(trial[2]).toURI().toURL()};
    Thread.currentThread().setContextClassLoader(new URLClassLoader(jar, Jobs.class.getClassLoader()));
    run(conf, trial[1], 0);
  }

  private static void run(SparkConf conf, String job, int number) throws Exception {
    System.out.println("STARTED");
    try (JavaSparkContext spark = new JavaSparkContext(conf)) {
      System.out.println("RESULT " + result(spark, job, number));
    }
  }

  private static Object result(JavaSparkContext spark, String job, int number) throws Exception {
    switch (job) {
      case "heap":
        return numbers(spark, 6, 6).map(n -> n + hold(n == 2 ? number : 1)).collect();
      case "late_stage":
        return lateStage(spark, number);
      case "cached":
        JavaRDD<Integer> cached = numbers(spark, 6000, 6).map(n -> n % 1000 == 0 ? n + nap(300) : n).cache();
        long count = cached.count();
        long heavy = cached.map(n -> (long) n + (n == 2500 ? hold(number) : 0)).reduce(Long::sum);
        // Time for the small executors to leave, so that the last pass reads what they handed over.
        nap(3000);
        return Arrays.asList(count, heavy, cached.map(n -> 3L * n).reduce(Long::sum));
      case "narrowing":
        return narrowing(spark, number > 0);
      case "naps":
        return numbers(spark, number, number).map(n -> n + nap(1000)).reduce(Integer::sum);
      case "many_tasks":
        int total = numbers(spark, number, number).map(n -> n % 7).reduce(Integer::sum);
        printCpu();
        return total;
      case "many_stages":
        return manyStages(spark, number);
      case "dies_once":
        return numbers(spark, 6, 6).map(n -> n == 2 && firstAttempt() ? die() : n + nap(500)).collect();
      case "false_alarm":
        return falseAlarm(spark, number);
      case "two_false_alarms":
        numbers(spark, 1, 1).map(n -> TaskContext.get().attemptNumber() < 2 ? claimLackOfMemory() : n).count();
        return numbers(spark, 6, 6).map(n -> nap(500)).count();
      case "local_checkpoint":
        JavaRDD<Integer> checkpointed = numbers(spark, 4, 2);
        checkpointed.rdd().localCheckpoint();
        return checkpointed.count() + nap(300);
      case "barrier":
        return numbers(spark, 4, 1).rdd().barrier()
            .mapPartitions(new Same(), false, ClassTag$.MODULE$.<Integer>apply(Integer.class)).count() + nap(300);
      case "resource_profile":
        return numbers(spark, 4, 1).withResources(new ResourceProfileBuilder()
            .require(new ExecutorResourceRequests().cores(1)).require(new TaskResourceRequests().cpus(1))
            .build()).count();
      case "thrash":
        return numbers(spark, 1, 1).map(n -> churn(number)).collect();
      case "shuffled_naps":
        return new TreeMap<>(numbers(spark, number, number).mapToPair(n -> new Tuple2<>(n % 8, n + nap(700)))
            .reduceByKey(Integer::sum, 8).mapValues(sum -> sum + nap(2000)).collectAsMap());
      case "wide_rows":
        return numbers(spark, number, number).mapToPair(n -> {
          byte[] row = new byte[1 << 20];
          new Random(n + nap(500)).nextBytes(row);
          return new Tuple2<>(n, row);
        }).groupByKey(1).count();
      case "waits":
        return numbers(spark, number, number).map(n -> n + askServer()).reduce(Integer::sum);
      case "computes":
        return numbers(spark, number, number).map(n -> n + compute(1000)).reduce(Integer::sum);
      case "meter":
        return numbers(spark, 1, 1).map(n -> meterShare(number)).first();
      case "count":
        return numbers(spark, 4, 1).count();
      default:
        throw new IllegalArgumentException(job);
    }
  }

  /** The heavy task reads a second shuffle, and a later job reads that shuffle again. */
  private static Object lateStage(JavaSparkContext spark, int mebibytes) {
    JavaPairRDD<Integer, Integer> sums = numbers(spark, 6000, 6)
        .mapToPair(n -> new Tuple2<>(n % 600, n % 1000 == 0 ? n + nap(300) : n)).reduceByKey(Integer::sum, 4)
        .mapToPair(pair -> new Tuple2<>(pair._1() % 4, pair._2())).reduceByKey(Integer::sum, 4);
    List<Integer> heavy = sums.map(pair -> pair._2() + hold(pair._1() == 2 ? mebibytes : 1)).collect();
    nap(3000);
    return Arrays.asList(heavy, new TreeMap<>(sums.collectAsMap()));
  }

  /** Six tasks of a second each, then one that outlasts them, and one more that reads their shuffle again. */
  private static Object narrowing(JavaSparkContext spark, boolean runsOutOfHeap) {
    JavaPairRDD<Integer, Integer> sums = numbers(spark, 6000, 6)
        .mapToPair(n -> new Tuple2<>(n % 600, n % 1000 == 0 ? n + nap(1000) : n)).reduceByKey(Integer::sum, 1);
    int total = sums.values().glom().map(all -> {
      if (firstAttempt() && nap(runsOutOfHeap ? 15_000 : 24_000) == 0 && runsOutOfHeap) {
        throw new IllegalStateException("Java heap space");
      }
      return all.stream().reduce(0, Integer::sum);
    }).reduce(Integer::sum);
    return Arrays.asList(total, sums.count(), spark.defaultParallelism());
  }

  /** Starts one job of 20 chains of 100 shuffles, and prints its threads' CPU time before and after a wait. */
  private static Object manyStages(JavaSparkContext spark, int seconds) {
    spark.setCallSite("step");
    JavaRDD<Integer> all = spark.emptyRDD();
    for (int chain = 0; chain < 20; chain++) {
      JavaRDD<Integer> step = numbers(spark, 1, 1);
      for (int link = 0; link < 100; link++) {
        step = step.mapToPair(n -> new Tuple2<>(n, nap(1000))).reduceByKey(Integer::sum, 1).keys();
      }
      all = all.union(step);
    }
    int job = all.countAsync().jobIds().get(0);
    while (spark.statusTracker().getActiveStageIds().length == 0) {
      nap(200);
    }
    nap(10_000);
    printCpu();
    nap(1000 * seconds);
    printCpu();
    return job;
  }

  /** A task reports a lack of memory once, and would succeed on any executor at its next attempt. */
  private static Object falseAlarm(JavaSparkContext spark, int secondsForLeaving) {
    JavaPairRDD<Integer, Integer> sums =
        numbers(spark, 100, 2).mapToPair(n -> new Tuple2<>(n % 3, n)).reduceByKey(Integer::sum, 3);
    List<Integer> first = sums.map(pair -> {
      if (pair._1() == 0 && firstAttempt()) {
        throw new IllegalStateException("Java heap space");
      }
      return pair._2() + nap(300);
    }).collect();
    nap(2500);
    for (int waited = 0; waited < secondsForLeaving && Arrays.stream(spark.sc().statusTracker().getExecutorInfos())
        .anyMatch(executor -> executor.host().matches("pod-[12]")); waited++) {
      nap(1000);
    }
    return Arrays.asList(first, sums.count());
  }

  private static JavaRDD<Integer> numbers(JavaSparkContext spark, int count, int tasks) {
    List<Integer> numbers = new ArrayList<>();
    for (int n = 0; n < count; n++) {
      numbers.add(n);
    }
    return spark.parallelize(numbers, tasks);
  }

  private static int hold(int mebibytes) {
    List<byte[]> held = new ArrayList<>();
    for (int i = 0; i < mebibytes * 8; i++) {
      held.add(new byte[128 << 10]);
    }
    return held.size();
  }

  /** Holds some MiB of small objects, which are slow to trace, and makes 24 GiB of short-lived ones. */
  private static int churn(int mebibytes) {
    byte[][] held = new byte[mebibytes * 4096][];
    Arrays.setAll(held, place -> new byte[236]);
    byte[][] recent = new byte[16][];
    for (int count = 0; count < 24 << 20; count++) {
      recent[count % recent.length] = new byte[1008];
    }
    return held.length + recent[0].length;
  }

  /** Uses that much CPU time, however long it has to wait for it. */
  private static int compute(int millis) {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long end = threads.getCurrentThreadCpuTime() + millis * 1_000_000L;
    double sum = 0;
    while (threads.getCurrentThreadCpuTime() < end) {
      for (int step = 0; step < 10_000; step++) {
        sum += Math.sqrt(step);
      }
    }
    return sum < 0 ? 1 : 0;
  }

  /** Waits for the slow server that the benchmark runs on loopback. */
  private static int askServer() throws IOException {
    try (Socket server = new Socket(InetAddress.getLoopbackAddress(), Integer.parseInt(System.getenv("SLOW_PORT")))) {
      return server.getInputStream().read();
    }
  }

  /** The share of a core that the executor's meter uses over some seconds. */
  private static double meterShare(int seconds) {
    long meter = Thread.getAllStackTraces().keySet().stream()
        .filter(thread -> thread.getName().equals("rightsizer-cpu-meter")).findFirst().get().getId();
    long before = ManagementFactory.getThreadMXBean().getThreadCpuTime(meter);
    nap(1000 * seconds);
    return (ManagementFactory.getThreadMXBean().getThreadCpuTime(meter) - before) / 1e9 / seconds;
  }

  private static int nap(int millis) {
    try {
      Thread.sleep(millis);
      return 0;
    } catch (InterruptedException error) {
      throw new IllegalStateException(error);
    }
  }

  private static boolean firstAttempt() {
    return TaskContext.get().attemptNumber() == 0;
  }

  private static int claimLackOfMemory() {
    throw new IllegalStateException("Java heap space");
  }

  private static int die() {
    Runtime.getRuntime().halt(137);
    return 0;
  }

  private static void printCpu() {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    for (Thread thread : new ArrayList<>(Thread.getAllStackTraces().keySet())) {
      System.out.println("CPU " + threads.getThreadCpuTime(thread.getId()) + " " + thread.getName());
    }
    Object system = ManagementFactory.getOperatingSystemMXBean();
    System.out.println("CPU " + ((com.sun.management.OperatingSystemMXBean) system).getProcessCpuTime() + " all");
  }

  private static final class Same
      implements scala.Function1<scala.collection.Iterator<Integer>, scala.collection.Iterator<Integer>>,
          java.io.Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public scala.collection.Iterator<Integer> apply(scala.collection.Iterator<Integer> rows) {
      return rows;
    }
  }
}
