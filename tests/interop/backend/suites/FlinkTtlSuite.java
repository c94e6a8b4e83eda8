package cairn.suites;

import cairn.flink.CairnStateBackend;
import org.apache.flink.runtime.state.CheckpointStorage;
import org.apache.flink.runtime.state.StateBackend;
import org.apache.flink.runtime.state.storage.JobManagerCheckpointStorage;
import org.apache.flink.runtime.state.ttl.StateBackendTestContext;
import org.apache.flink.runtime.state.ttl.TtlStateTestBase;
import org.apache.flink.runtime.state.ttl.TtlTimeProvider;

/** Flink's own tests of state with a time to live. */
class FlinkTtlSuite extends TtlStateTestBase {
  @Override
  protected StateBackendTestContext createStateBackendTestContext(TtlTimeProvider time) {
    return new StateBackendTestContext(time) {
      @Override
      protected StateBackend createStateBackend() {
        return new CairnStateBackend();
      }

      @Override
      protected CheckpointStorage createCheckpointStorage() {
        return new JobManagerCheckpointStorage();
      }
    };
  }

  /** Its snapshots are incremental checkpoints, which keep what has not been cleaned up yet. */
  @Override
  public boolean isSavepoint() {
    return false;
  }
}
