package rightsizer.plugin;

import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.ScalaUDF;
import org.apache.spark.sql.catalyst.trees.TreeNode;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;

/** A plan's text shows a registered Scala or Java UDF as it shows Spark's own functions. Its tree tells them apart. */
final class NamedUdfs {
  private NamedUdfs() {}

  /** A line `udf:<name>` for each, as older Sparks wrote them. There are none if the query has already ended. */
  static String lines(long execution) {
    StringBuilder lines = new StringBuilder();
    QueryExecution query = SQLExecution.getQueryExecution(execution);
    Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    Deque<Object> open = new ArrayDeque<>();
    if (query != null) {
      open.add(query.optimizedPlan());
    }
    while (!open.isEmpty()) {
      Object part = open.remove();
      if (part instanceof ScalaUDF && ((ScalaUDF) part).udfName().isDefined()) {
        lines.append("\nudf:").append(((ScalaUDF) part).udfName().get());
      }
      for (scala.collection.Iterator<?> each = partsOf(part); each.hasNext(); ) {
        Object inner = each.next();
        if (mayHoldExpressions(inner) && seen.add(inner)) {
          open.add(inner);
        }
      }
    }
    return lines.toString();
  }

  /** Not any product, since a local relation's rows are products too, and there may be millions. */
  private static boolean mayHoldExpressions(Object part) {
    return part instanceof TreeNode || part instanceof scala.collection.Iterable || part instanceof scala.Option
        || part instanceof scala.Tuple2;
  }

  private static scala.collection.Iterator<?> partsOf(Object part) {
    return part instanceof scala.collection.Iterable ? ((scala.collection.Iterable<?>) part).iterator()
        : ((scala.Product) part).productIterator();
  }
}
