package rightsizer.plugin;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.fabric8.kubernetes.api.model.NodeAffinity;
import io.fabric8.kubernetes.api.model.NodeSelector;
import io.fabric8.kubernetes.api.model.NodeSelectorTerm;
import io.fabric8.kubernetes.api.model.PodSpec;
import io.fabric8.kubernetes.api.model.Toleration;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Which nodes a pod may run on, beside what the job itself says. Jackson fills the public fields. It uses the
 * Kubernetes client's setters, since builders that were compiled against Spark 3's don't link on Spark 4's.
 */
final class Placement {
  public Map<String, String> selector = new LinkedHashMap<>();
  public List<Toleration> tolerations = new ArrayList<>();
  /** Labels that the job's own selector and affinity no longer ask for. */
  public List<String> replaces = new ArrayList<>();

  static Placement decode(String encoded) throws IOException {
    Placement read = new ObjectMapper().readValue(Base64.getUrlDecoder().decode(encoded), Placement.class);
    if (read == null || read.selector == null || read.tolerations == null || read.replaces == null) {
      throw new IOException("A placement holds no null");
    }
    return read;
  }

  void addTo(PodSpec pod) {
    Map<String, String> labels = new LinkedHashMap<>();
    if (pod.getNodeSelector() != null) {
      labels.putAll(pod.getNodeSelector());
    }
    labels.keySet().removeAll(replaces);
    labels.putAll(selector);
    pod.setNodeSelector(labels);
    List<Toleration> all = copy(pod.getTolerations());
    all.addAll(tolerations);
    pod.setTolerations(all);
    if (!replaces.isEmpty() && pod.getAffinity() != null && pod.getAffinity().getNodeAffinity() != null) {
      relax(pod.getAffinity().getNodeAffinity());
    }
  }

  private void relax(NodeAffinity affinity) {
    NodeSelector required = affinity.getRequiredDuringSchedulingIgnoredDuringExecution();
    if (required != null) {
      // Terms are alternatives, so one that asks for nothing more allows every node. Kubernetes would read an
      // empty term as allowing none.
      for (NodeSelectorTerm term : copy(required.getNodeSelectorTerms())) {
        if (relaxesToNothing(term)) {
          affinity.setRequiredDuringSchedulingIgnoredDuringExecution(null);
        }
      }
    }
    if (affinity.getPreferredDuringSchedulingIgnoredDuringExecution() != null) {
      affinity.getPreferredDuringSchedulingIgnoredDuringExecution()
          .removeIf(each -> relaxesToNothing(each.getPreference()));
    }
  }

  private boolean relaxesToNothing(NodeSelectorTerm term) {
    return term.getMatchExpressions() != null
        && term.getMatchExpressions().removeIf(expression -> replaces.contains(expression.getKey()))
        && term.getMatchExpressions().isEmpty() && copy(term.getMatchFields()).isEmpty();
  }

  private static <T> List<T> copy(List<T> items) {
    return items == null ? new ArrayList<>() : new ArrayList<>(items);
  }
}
