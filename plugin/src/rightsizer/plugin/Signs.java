package rightsizer.plugin;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/** Reads failures, stages and query plans by the wordings that Plan passes. The first match decides. */
final class Signs {
  private static final String HARMLESS = "-";
  private static final String CONTAINER = "container name: ";
  private static final int LONGEST_END = 20_000;

  private final Map<Pattern, String> causes = new LinkedHashMap<>();

  Signs(String encoded) {
    for (String line : new String(Base64.getUrlDecoder().decode(encoded), StandardCharsets.UTF_8).split("\n")) {
      String[] sign = line.split(" ", 2);
      if (sign.length == 2) {
        causes.put(Pattern.compile(sign[1]), sign[0]);
      } else if (!line.isEmpty()) {
        throw new IllegalArgumentException("A sign needs a name and a regular expression");
      }
    }
  }

  boolean isEmpty() {
    return causes.isEmpty();
  }

  Optional<String> lackOfMemory(String failure, String sparkContainer) {
    return cause(withoutSidecars(shortened(failure), sparkContainer));
  }

  /** The cause of the first line that isn't harmless. */
  Optional<String> inLines(String text) {
    return Arrays.stream(text.split("\\R")).map(line -> cause(shortened(line))).filter(Optional::isPresent)
        .map(Optional::get).findFirst();
  }

  private Optional<String> cause(String text) {
    for (Map.Entry<Pattern, String> sign : causes.entrySet()) {
      if (sign.getKey().matcher(text).find()) {
        return Optional.of(sign.getValue()).filter(cause -> !cause.equals(HARMLESS));
      }
    }
    return Optional.empty();
  }

  private static String shortened(String text) {
    return (text.length() <= 2 * LONGEST_END ? text
        : text.substring(0, LONGEST_END) + text.substring(text.length() - LONGEST_END)).toLowerCase(Locale.ROOT);
  }

  private static String withoutSidecars(String text, String sparkContainer) {
    String[] parts = text.split(CONTAINER);
    for (int i = 1; i < parts.length; i++) {
      if (parts[i].split("\\s", 2)[0].equals(sparkContainer)) {
        // The summary has the exit code of whichever container is listed first among those that ended.
        return parts[0].replaceFirst("exited with exit code.*", "") + parts[i];
      }
    }
    return text;
  }
}
