package rightsizer.plugin;

import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * The CPU time of this process and all that it started, Python workers among them, and how long their threads
 * waited for a CPU. It reads Linux's /proc, and the container's cgroup if no other process shares that.
 */
final class PodCpu {
  /** Linux counts in hundredths of a second, on every architecture that EKS has. */
  private static final long TICK_MILLIS = 10;
  /** A JVM makes these by the node's cores, so dozens may wait at once while no task loses that much. */
  private static final Pattern JVM_HELPER = Pattern.compile("C[12] Compiler|GC Thread|G1 ");
  private static final int PARENT = 1;
  private static final int USER_TICKS = 11;
  private static final int SYSTEM_TICKS = 12;

  private final Path proc;
  private final Path cgroup;
  private final byte[] buffer = new byte[16_384];
  private Map<String, Long> ticksByProcess = new HashMap<>();
  private Map<String, Long> waitByThread = new HashMap<>();
  private Set<String> helpers = new HashSet<>();
  private Boolean ownsCgroup;
  private long ticks;
  private long cgroupMillis;
  private long waitNanos;

  PodCpu(Path root) {
    proc = root.resolve("proc");
    cgroup = root.resolve("sys/fs/cgroup");
  }

  /** Says whether the system tells both figures. CPU time without waiting would allow a cut that nothing watches. */
  boolean read() {
    String self = text(proc.resolve("self/stat")).split(" ")[0];
    Map<String, String[]> processes = processes();
    if (!processes.containsKey(self)) {
      return false;
    }
    List<String> tree = new ArrayList<>(Arrays.asList(self));
    for (int next = 0; next < tree.size(); next++) {
      String parent = tree.get(next);
      processes.forEach((pid, fields) -> {
        if (fields[PARENT].equals(parent) && !tree.contains(pid)) {
          tree.add(pid);
        }
      });
    }
    if (ownsCgroup == null) {
      ownsCgroup = holdsOnly(tree, processes);
    }
    addTicks(tree, processes);
    addWaits(tree);
    if (ownsCgroup) {
      readCgroup();
    }
    return !waitByThread.isEmpty();
  }

  /** The cgroup also keeps what workers used that began and ended between two readings. */
  long cpuMillis() {
    return Math.max(ticks * TICK_MILLIS, cgroupMillis);
  }

  long waitMillis() {
    return waitNanos / 1_000_000;
  }

  /** The fields of each process's stat file that follow its name, which may hold spaces and brackets. */
  private Map<String, String[]> processes() {
    Map<String, String[]> processes = new HashMap<>();
    for (String pid : names(proc)) {
      String stat = Character.isDigit(pid.charAt(0)) ? text(proc.resolve(pid + "/stat")) : "";
      if (!stat.isEmpty()) {
        processes.put(pid, stat.substring(stat.lastIndexOf(')') + 2).split(" ", SYSTEM_TICKS + 2));
      }
    }
    return processes;
  }

  private void addTicks(List<String> tree, Map<String, String[]> processes) {
    Map<String, Long> before = ticksByProcess;
    ticksByProcess = new HashMap<>();
    for (String pid : tree) {
      long total = Long.parseLong(processes.get(pid)[USER_TICKS]) + Long.parseLong(processes.get(pid)[SYSTEM_TICKS]);
      ticksByProcess.put(pid, total);
      ticks += Math.max(0, total - before.getOrDefault(pid, 0L));
    }
  }

  private void addWaits(List<String> tree) {
    Map<String, Long> before = waitByThread;
    Set<String> knownHelpers = helpers;
    waitByThread = new HashMap<>();
    helpers = new HashSet<>();
    for (String pid : tree) {
      Path threads = proc.resolve(pid + "/task");
      for (String thread : names(threads)) {
        if (knownHelpers.contains(thread)
            || !before.containsKey(thread) && JVM_HELPER.matcher(text(threads.resolve(thread + "/comm"))).lookingAt()) {
          helpers.add(thread);
          continue;
        }
        // Nanoseconds on a CPU, nanoseconds in the run queue, and turns. A kernel that doesn't count gives zeros.
        String[] figures = text(threads.resolve(thread + "/schedstat")).split(" ");
        if (figures.length == 3 && !figures[0].equals("0")) {
          long total = Long.parseLong(figures[1]);
          waitByThread.put(thread, total);
          waitNanos += Math.max(0, total - before.getOrDefault(thread, 0L));
        }
      }
    }
  }

  /** The image's init process and entry point are the JVM's ancestors. */
  private boolean holdsOnly(List<String> tree, Map<String, String[]> processes) {
    Set<String> own = new HashSet<>(tree);
    String pid = tree.get(0);
    while (processes.containsKey(pid) && own.add(processes.get(pid)[PARENT])) {
      pid = processes.get(pid)[PARENT];
    }
    String members = text(cgroup.resolve("cgroup.procs")) + text(cgroup.resolve("cpuacct/cgroup.procs"));
    List<String> listed = Arrays.asList(members.split("\n"));
    return listed.contains(tree.get(0)) && own.containsAll(listed);
  }

  private void readCgroup() {
    String[] version2 = text(cgroup.resolve("cpu.stat")).split("\\s");
    String version1 = text(cgroup.resolve("cpuacct/cpuacct.usage")).trim();
    if (version2[0].equals("usage_usec")) {
      cgroupMillis = Long.parseLong(version2[1]) / 1000;
    } else if (!version1.isEmpty()) {
      cgroupMillis = Long.parseLong(version1) / 1_000_000;
    }
  }

  private static String[] names(Path folder) {
    String[] names = folder.toFile().list();
    return names == null ? new String[0] : names;
  }

  /** Empty if the process or thread has just ended. */
  private String text(Path file) {
    try (InputStream stream = new FileInputStream(file.toFile())) {
      return new String(buffer, 0, Math.max(0, stream.read(buffer)), StandardCharsets.ISO_8859_1);
    } catch (IOException absent) {
      return "";
    }
  }
}
