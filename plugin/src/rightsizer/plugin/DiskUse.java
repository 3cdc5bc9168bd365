package rightsizer.plugin;

import java.util.HashMap;
import java.util.Map;

/** What each executor's finished tasks have written to its disk, in shuffle files and spills. */
final class DiskUse {
  private final Map<String, Long> bytes = new HashMap<>();
  private long mostBytes;

  synchronized void written(String executor, long more) {
    mostBytes = Math.max(mostBytes, bytes.merge(executor, more, Long::sum));
  }

  synchronized long mostMiB() {
    return mostBytes >> 20;
  }
}
