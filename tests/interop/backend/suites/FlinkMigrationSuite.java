package cairn.suites;

import cairn.flink.CairnStateBackend;
import java.util.List;
import org.apache.flink.runtime.state.CheckpointStorage;
import org.apache.flink.runtime.state.StateBackendMigrationTestBase;
import org.apache.flink.runtime.state.storage.FileSystemCheckpointStorage;
import org.apache.flink.testutils.junit.extensions.parameterized.Parameter;
import org.apache.flink.testutils.junit.extensions.parameterized.ParameterizedTestExtension;
import org.apache.flink.testutils.junit.extensions.parameterized.Parameters;
import org.junit.jupiter.api.extension.ExtendWith;

/** Flink's own tests of changed serializers. */
@ExtendWith(ParameterizedTestExtension.class)
class FlinkMigrationSuite extends StateBackendMigrationTestBase<CairnStateBackend> {
  @Parameter public String once;

  @Parameters
  public static List<String> once() {
    return List.of("");
  }

  @Override
  protected CairnStateBackend getStateBackend() {
    return new CairnStateBackend();
  }

  @Override
  protected CheckpointStorage getCheckpointStorage() {
    return new FileSystemCheckpointStorage(tempFolder.toUri());
  }
}
