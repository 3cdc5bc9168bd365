package rightsizer.plugin;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/** Takes a name for a link and some folders. Each folder in turn stands for the root of one pod's file system. */
final class ReadCpu {
  private ReadCpu() {}

  public static void main(String[] arguments) throws IOException {
    Path root = Paths.get(arguments[0]);
    PodCpu pod = new PodCpu(root);
    for (int i = 1; i < arguments.length; i++) {
      Files.createSymbolicLink(root, Paths.get(arguments[i]));
      System.out.println(pod.read() ? pod.cpuMillis() + " " + pod.waitMillis() : "unknown");
      Files.delete(root);
    }
  }
}
