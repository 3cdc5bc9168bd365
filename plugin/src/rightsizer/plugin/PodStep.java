package rightsizer.plugin;

import org.apache.spark.deploy.k8s.SparkPod;
import org.apache.spark.deploy.k8s.features.KubernetesFeatureConfigStep;

/** The last feature step of every executor pod. It runs on the allocator's thread, and must not wait. */
public final class PodStep implements KubernetesFeatureConfigStep {
  /** Spark makes a step for each pod, by name, so this is the only way to reach it. */
  static volatile Supervisor supervisor;

  /** Spark calls this by reflection. */
  public PodStep() {}

  @Override
  public SparkPod configurePod(SparkPod pod) {
    Supervisor current = supervisor;
    if (current != null) {
      try {
        current.pods.configure(pod.pod().getSpec(), pod.container(), Supervisor.now());
        current.podSeen();
      } catch (Throwable error) {
        current.switchOff("configurePod", error);
      }
    }
    return pod;
  }
}
