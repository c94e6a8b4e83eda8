import cairn.flink.CairnStateBackend;
import java.io.File;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.RunnableFuture;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.state.State;
import org.apache.flink.api.common.state.StateDescriptor;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.Path;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.memory.MemoryManager;
import org.apache.flink.runtime.state.AbstractKeyedStateBackend;
import org.apache.flink.runtime.state.CheckpointStorageLocationReference;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyedStateBackendParametersImpl;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.LocalRecoveryConfig;
import org.apache.flink.runtime.state.SavepointResources;
import org.apache.flink.runtime.state.SavepointSnapshotStrategy;
import org.apache.flink.runtime.state.SharedStateRegistry;
import org.apache.flink.runtime.state.SharedStateRegistryImpl;
import org.apache.flink.runtime.state.SnapshotResult;
import org.apache.flink.runtime.state.SnapshotStrategyRunner;
import org.apache.flink.runtime.state.UncompressedStreamCompressionDecorator;
import org.apache.flink.runtime.state.VoidNamespace;
import org.apache.flink.runtime.state.VoidNamespaceSerializer;
import org.apache.flink.runtime.state.filesystem.FsCheckpointStreamFactory;
import org.apache.flink.runtime.state.heap.HeapKeyedStateBackendBuilder;
import org.apache.flink.runtime.state.heap.HeapPriorityQueueSetFactory;
import org.apache.flink.runtime.state.metrics.LatencyTrackingStateConfig;
import org.apache.flink.runtime.state.metrics.SizeTrackingStateConfig;
import org.apache.flink.runtime.state.ttl.TtlTimeProvider;
import org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackend.PriorityQueueStateType;
import org.apache.flink.state.rocksdb.PredefinedOptions;
import org.apache.flink.state.rocksdb.RocksDBKeyedStateBackendBuilder;
import org.apache.flink.state.rocksdb.RocksDBOptionsFactory;
import org.apache.flink.state.rocksdb.RocksDBPriorityQueueConfig;
import org.apache.flink.state.rocksdb.RocksDBResourceContainer;
import org.apache.flink.util.SimpleUserCodeClassLoader;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.DBOptions;
import org.rocksdb.LRUCache;
import org.rocksdb.RocksDB;

/** A keyed backend of Flink's, called directly, with checkpoints in a local directory. */
final class FlinkBackend {
  static final int GROUPS = 128;
  static final KeyGroupRange ALL = KeyGroupRange.of(0, GROUPS - 1);

  final AbstractKeyedStateBackend<Long> keyed;
  private final FsCheckpointStreamFactory streams;
  private final SharedStateRegistry registry = new SharedStateRegistryImpl();
  private static long lastId = 0;

  FlinkBackend(String kind, File directory, KeyGroupRange groups, List<KeyedStateHandle> from)
      throws Exception {
    Path stored = new Path(new File(directory, "stored").toURI());
    streams =
        new FsCheckpointStreamFactory(
            FileSystem.getLocalFileSystem(), stored, stored, 20480, 65536);
    File work = new File(directory, "work-" + UUID.randomUUID());
    keyed =
        switch (kind) {
          case "heap" -> onHeap(groups, from);
          case "cairn" -> onCairn(work, groups, from);
          default -> onRocksDb(work, groups, from);
        };
  }

  /** In a slot with as much managed memory as RocksDB has for its cache and its write buffers. */
  private static AbstractKeyedStateBackend<Long> onCairn(
      File work, KeyGroupRange groups, List<KeyedStateHandle> from) throws Exception {
    ClassLoader loader = FlinkBackend.class.getClassLoader();
    Map<String, Object> answers =
        Map.of(
            "getMemoryManager", MemoryManager.create(320L << 20, MemoryManager.DEFAULT_PAGE_SIZE),
            "getExecutionConfig", new ExecutionConfig(),
            "getUserCodeClassLoader", SimpleUserCodeClassLoader.create(loader));
    Environment slot =
        (Environment)
            Proxy.newProxyInstance(
                loader,
                new Class<?>[] {Environment.class},
                (self, method, arguments) -> answers.get(method.getName()));
    return new CairnStateBackend()
        .configure(new Configuration().set(CairnStateBackend.WORK_DIR, work.toString()), loader)
        .createKeyedStateBackend(
            new KeyedStateBackendParametersImpl<>(
                slot,
                null,
                "bench",
                LongSerializer.INSTANCE,
                GROUPS,
                groups,
                null,
                TtlTimeProvider.DEFAULT,
                new UnregisteredMetricsGroup(),
                (name, value) -> {},
                from,
                new CloseableRegistry(),
                1));
  }

  private static AbstractKeyedStateBackend<Long> onHeap(
      KeyGroupRange groups, List<KeyedStateHandle> from) throws Exception {
    return new HeapKeyedStateBackendBuilder<>(
            null,
            LongSerializer.INSTANCE,
            FlinkBackend.class.getClassLoader(),
            GROUPS,
            groups,
            new ExecutionConfig(),
            TtlTimeProvider.DEFAULT,
            LatencyTrackingStateConfig.disabled(),
            SizeTrackingStateConfig.disabled(),
            from,
            UncompressedStreamCompressionDecorator.INSTANCE,
            LocalRecoveryConfig.BACKUP_AND_RECOVERY_DISABLED,
            new HeapPriorityQueueSetFactory(groups, GROUPS, 128),
            true,
            new CloseableRegistry())
        .build();
  }

  private static AbstractKeyedStateBackend<Long> onRocksDb(
      File work, KeyGroupRange groups, List<KeyedStateHandle> from) throws Exception {
    RocksDB.loadLibrary();
    RocksDBResourceContainer options =
        new RocksDBResourceContainer(PredefinedOptions.DEFAULT, new Tuning());
    RocksDBKeyedStateBackendBuilder<Long> builder =
        new RocksDBKeyedStateBackendBuilder<>(
            "bench",
            FlinkBackend.class.getClassLoader(),
            work,
            options,
            name -> options.getColumnOptions(),
            null,
            LongSerializer.INSTANCE,
            GROUPS,
            groups,
            new ExecutionConfig(),
            LocalRecoveryConfig.BACKUP_AND_RECOVERY_DISABLED,
            RocksDBPriorityQueueConfig.buildWithPriorityQueueType(PriorityQueueStateType.ROCKSDB),
            TtlTimeProvider.DEFAULT,
            LatencyTrackingStateConfig.disabled(),
            SizeTrackingStateConfig.disabled(),
            new UnregisteredMetricsGroup(),
            (name, value) -> {},
            from,
            UncompressedStreamCompressionDecorator.INSTANCE,
            new CloseableRegistry());
    // The public way to this setting needs a whole task manager.
    Method incremental =
        builder.getClass().getDeclaredMethod("setEnableIncrementalCheckpointing", boolean.class);
    incremental.setAccessible(true);
    incremental.invoke(builder, true);
    return builder.build();
  }

  /** A 192 MiB block cache for all states, and 10-bit Bloom filters. */
  private static final class Tuning implements RocksDBOptionsFactory {
    private static final long serialVersionUID = 1L;
    private transient LRUCache cache;

    @Override
    public DBOptions createDBOptions(DBOptions options, Collection<AutoCloseable> toClose) {
      return options;
    }

    @Override
    public ColumnFamilyOptions createColumnOptions(
        ColumnFamilyOptions options, Collection<AutoCloseable> toClose) {
      if (cache == null) {
        cache = new LRUCache(192L << 20);
        toClose.add(cache);
      }
      return options.setTableFormatConfig(
          new BlockBasedTableConfig().setBlockCache(cache).setFilterPolicy(new BloomFilter(10)));
    }
  }

  <S extends State> S state(StateDescriptor<S, ?> descriptor) throws Exception {
    return keyed.getPartitionedState(
        VoidNamespace.INSTANCE, VoidNamespaceSerializer.INSTANCE, descriptor);
  }

  /** The part of a checkpoint that blocks the task, and the rest, which any thread may run. */
  final class Checkpoint {
    private final long id = ++lastId;
    private final RunnableFuture<SnapshotResult<KeyedStateHandle>> rest;

    Checkpoint() throws Exception {
      rest = keyed.snapshot(id, 0, streams, CheckpointOptions.forCheckpointWithDefaultLocation());
      new Thread(rest).start();
    }

    KeyedStateHandle complete() throws Exception {
      KeyedStateHandle handle = rest.get().getJobManagerOwnedSnapshot();
      handle.registerSharedStates(registry, id);
      keyed.notifyCheckpointComplete(id);
      return handle;
    }
  }

  KeyedStateHandle savepoint() throws Exception {
    SavepointResources<Long> resources = keyed.savepoint();
    CheckpointOptions canonical =
        new CheckpointOptions(
            SavepointType.savepoint(SavepointFormatType.CANONICAL),
            CheckpointStorageLocationReference.getDefault());
    RunnableFuture<SnapshotResult<KeyedStateHandle>> writing =
        new SnapshotStrategyRunner<>(
                "savepoint",
                new SavepointSnapshotStrategy<>(resources.getSnapshotResources()),
                new CloseableRegistry(),
                resources.getPreferredSnapshotExecutionType())
            .snapshot(++lastId, 0, streams, canonical);
    writing.run();
    return writing.get().getJobManagerOwnedSnapshot();
  }

  void close() {
    keyed.dispose();
  }
}
