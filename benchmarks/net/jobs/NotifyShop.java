import org.apache.spark.sql.api.java.UDF1;

/** A UDF that a job registers by name. */
public final class NotifyShop implements UDF1<Long, Long> {
  private static final long serialVersionUID = 1;

  @Override
  public Long call(Long order) {
    return order;
  }
}
