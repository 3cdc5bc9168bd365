package rightsizer.plugin;

import org.apache.spark.ExceptionFailure;
import org.apache.spark.ExecutorLostFailure;
import org.apache.spark.FetchFailed;
import org.apache.spark.TaskFailedReason;
import org.apache.spark.executor.TaskMetrics;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerApplicationEnd;
import org.apache.spark.scheduler.SparkListenerBlockManagerAdded;
import org.apache.spark.scheduler.SparkListenerBlockManagerRemoved;
import org.apache.spark.scheduler.SparkListenerEvent;
import org.apache.spark.scheduler.SparkListenerExecutorMetricsUpdate;
import org.apache.spark.scheduler.SparkListenerExecutorRemoved;
import org.apache.spark.scheduler.SparkListenerStageCompleted;
import org.apache.spark.scheduler.SparkListenerStageSubmitted;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.scheduler.SparkListenerTaskStart;
import org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart;

/**
 * Passes Spark's events to the supervisor. It shares the queue of dynamic allocation, which the event log
 * can't hold up and which spares the driver a thread woken twice for each task. So it must not wait.
 */
final class Listener extends SparkListener {
  private final Supervisor supervisor;

  Listener(Supervisor supervisor) {
    this.supervisor = supervisor;
  }

  @Override
  public void onTaskStart(SparkListenerTaskStart event) {
    try {
      supervisor.taskTime.started(event.taskInfo().taskId(), event.taskInfo().launchTime());
    } catch (Throwable error) {
      supervisor.switchOff("onTaskStart", error);
    }
  }

  @Override
  public void onTaskEnd(SparkListenerTaskEnd event) {
    try {
      supervisor.taskTime.ended(event.taskInfo().taskId(), event.taskInfo().finishTime());
      // A map task whose output is lost ends a second time, with no metrics.
      TaskMetrics metrics = event.taskMetrics();
      if (metrics != null) {
        supervisor.diskUse.written(event.taskInfo().executorId(),
            metrics.shuffleWriteMetrics().bytesWritten() + metrics.diskBytesSpilled());
      }
      boolean lost = event.reason() instanceof ExecutorLostFailure;
      if (lost || event.reason() instanceof ExceptionFailure || event.reason() instanceof FetchFailed) {
        supervisor.taskFailed(event.stageId() + "/" + event.taskInfo().partitionId(), event.taskInfo().executorId(),
            (TaskFailedReason) event.reason(), lost);
      }
    } catch (Throwable error) {
      supervisor.switchOff("onTaskEnd", error);
    }
  }

  @Override
  public void onStageSubmitted(SparkListenerStageSubmitted event) {
    try {
      boolean inQuery = event.properties() != null && event.properties().getProperty("spark.sql.execution.id") != null;
      supervisor.stageSubmitted(event.stageInfo(), inQuery);
    } catch (Throwable error) {
      supervisor.switchOff("onStageSubmitted", error);
    }
  }

  @Override
  public void onStageCompleted(SparkListenerStageCompleted event) {
    try {
      supervisor.stageCompleted(event.stageInfo().stageId());
    } catch (Throwable error) {
      supervisor.switchOff("onStageCompleted", error);
    }
  }

  /** An executor is added a moment earlier, but only now can blocks move to it. */
  @Override
  public void onBlockManagerAdded(SparkListenerBlockManagerAdded event) {
    try {
      supervisor.executorArrived(event.blockManagerId().executorId());
    } catch (Throwable error) {
      supervisor.switchOff("onBlockManagerAdded", error);
    }
  }

  @Override
  public void onBlockManagerRemoved(SparkListenerBlockManagerRemoved event) {
    try {
      supervisor.executorDisconnected(event.blockManagerId().executorId());
    } catch (Throwable error) {
      supervisor.switchOff("onBlockManagerRemoved", error);
    }
  }

  @Override
  public void onExecutorRemoved(SparkListenerExecutorRemoved event) {
    try {
      supervisor.executorRemoved(event.executorId(), event.reason());
    } catch (Throwable error) {
      supervisor.switchOff("onExecutorRemoved", error);
    }
  }

  /** A heartbeat, with the executor's peaks for each stage that it runs. */
  @Override
  public void onExecutorMetricsUpdate(SparkListenerExecutorMetricsUpdate event) {
    try {
      SparkInternals.list(event.executorUpdates().values()).stream()
          .mapToLong(peaks -> peaks.getMetricValue("MinorGCTime") + peaks.getMetricValue("MajorGCTime")).max()
          .ifPresent(millis -> supervisor.gcTimeSeen(event.execId(), millis));
    } catch (Throwable error) {
      supervisor.switchOff("onExecutorMetricsUpdate", error);
    }
  }

  @Override
  public void onOtherEvent(SparkListenerEvent event) {
    try {
      if (event instanceof SparkListenerSQLExecutionStart) {
        SparkListenerSQLExecutionStart start = (SparkListenerSQLExecutionStart) event;
        supervisor.queryStarted(start.executionId(), start.physicalPlanDescription());
      }
    } catch (Throwable error) {
      supervisor.switchOff("onOtherEvent", error);
    }
  }

  @Override
  public void onApplicationEnd(SparkListenerApplicationEnd event) {
    try {
      supervisor.spot.reportArrivals();
    } catch (Throwable error) {
      supervisor.switchOff("onApplicationEnd", error);
    }
  }
}
