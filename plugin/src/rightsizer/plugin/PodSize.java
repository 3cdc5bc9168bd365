package rightsizer.plugin;

/** The part of an executor pod's size that the plugin may change. A 0 stands for "no wish". */
final class PodSize {
  final long heapMiB;
  final long overheadMiB;
  final long cpuMillicores;

  PodSize(long heapMiB, long overheadMiB, long cpuMillicores) {
    this.heapMiB = heapMiB;
    this.overheadMiB = overheadMiB;
    this.cpuMillicores = cpuMillicores;
  }

  boolean covers(PodSize other) {
    return heapMiB >= other.heapMiB && overheadMiB >= other.overheadMiB && cpuMillicores >= other.cpuMillicores;
  }

  PodSize atLeast(PodSize other) {
    return new PodSize(Math.max(heapMiB, other.heapMiB), Math.max(overheadMiB, other.overheadMiB),
        Math.max(cpuMillicores, other.cpuMillicores));
  }

  PodSize memory() {
    return new PodSize(heapMiB, overheadMiB, 0);
  }

  PodSize withMemoryOf(PodSize other) {
    return new PodSize(other.heapMiB, other.overheadMiB, cpuMillicores);
  }

  long memoryMiB() {
    return heapMiB + overheadMiB;
  }

  String describeMemory() {
    return "heapMiB=" + heapMiB + " overheadMiB=" + overheadMiB;
  }

  String describe() {
    return describeMemory() + " cpuMillicores=" + cpuMillicores;
  }
}
