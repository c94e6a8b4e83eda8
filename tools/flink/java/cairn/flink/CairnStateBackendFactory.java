package cairn.flink;

import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.runtime.state.StateBackendFactory;

/** What {@code state.backend.type} names. */
public final class CairnStateBackendFactory implements StateBackendFactory<CairnStateBackend> {
  /** Flink creates it by reflection. */
  public CairnStateBackendFactory() {}

  @Override
  public CairnStateBackend createFromConfig(ReadableConfig config, ClassLoader classLoader) {
    return new CairnStateBackend().configure(config, classLoader);
  }
}
