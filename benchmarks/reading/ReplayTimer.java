import java.io.BufferedReader;
import java.io.FileInputStream;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import org.apache.spark.scheduler.ReplayListenerBus;

/**
 * For each path on standard input, replays that log with no listener and prints the CPU seconds it took.
 * Spark isn't charged for the threads that collect its garbage and compile its code.
 */
public class ReplayTimer {
    public static void main(String[] arguments) throws Exception {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        BufferedReader paths = new BufferedReader(new InputStreamReader(System.in));
        for (String path; (path = paths.readLine()) != null; ) {
            ReplayListenerBus bus = new ReplayListenerBus();
            long start = threads.getCurrentThreadCpuTime();
            try (InputStream log = new FileInputStream(path)) {
                if (!bus.replay(log, path, false, ReplayListenerBus.SELECT_ALL_FILTER())) {
                    throw new IllegalStateException("Spark stopped early in " + path);
                }
            }
            System.out.println((threads.getCurrentThreadCpuTime() - start) / 1e9);
        }
    }
}
