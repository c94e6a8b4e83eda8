package cairn.suites;

import cairn.flink.CairnStateBackend;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.runtime.state.CheckpointStorage;
import org.apache.flink.runtime.state.ConfigurableStateBackend;
import org.apache.flink.runtime.state.StateBackendTestBase;
import org.apache.flink.runtime.state.storage.FileSystemCheckpointStorage;
import org.apache.flink.runtime.state.storage.JobManagerCheckpointStorage;
import org.apache.flink.testutils.junit.extensions.parameterized.Parameter;
import org.apache.flink.testutils.junit.extensions.parameterized.ParameterizedTestExtension;
import org.apache.flink.testutils.junit.extensions.parameterized.Parameters;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Flink's own tests of a state backend, with checkpoints in memory and in files. */
@ExtendWith(ParameterizedTestExtension.class)
class FlinkBackendSuite extends StateBackendTestBase<CairnStateBackend> {
  @TempDir static Path directory;
  @Parameter public boolean inFiles;

  @Parameters(name = "in files: {0}")
  public static List<Boolean> storages() {
    return List.of(false, true);
  }

  @Override
  protected ConfigurableStateBackend getStateBackend() {
    return new CairnStateBackend();
  }

  @Override
  protected CheckpointStorage getCheckpointStorage() {
    return inFiles
        ? new FileSystemCheckpointStorage(directory.toUri(), 0)
        : new JobManagerCheckpointStorage();
  }

  @Override
  protected boolean isSerializerPresenceRequiredOnRestore() {
    return false;
  }

  @Override
  protected boolean supportsAsynchronousSnapshots() {
    return true;
  }

  @Override
  protected boolean isSafeToReuseKVState() {
    return true;
  }
}
