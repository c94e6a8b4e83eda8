package cairn.flink;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import org.apache.flink.core.memory.DataOutputViewStreamWrapper;
import org.apache.flink.runtime.checkpoint.SnapshotType.SharingFilesStrategy;
import org.apache.flink.runtime.checkpoint.filemerging.FileMergingSnapshotManager;
import org.apache.flink.runtime.state.AsyncSnapshotCallable;
import org.apache.flink.runtime.state.CheckpointStateOutputStream;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.CheckpointedStateScope;
import org.apache.flink.runtime.state.IncrementalKeyedStateHandle.HandleAndLocalPath;
import org.apache.flink.runtime.state.IncrementalRemoteKeyedStateHandle;
import org.apache.flink.runtime.state.KeyedBackendSerializationProxy;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.PlaceholderStreamStateHandle;
import org.apache.flink.runtime.state.SnapshotResult;
import org.apache.flink.runtime.state.StateUtil;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.apache.flink.runtime.state.metainfo.StateMetaInfoSnapshot;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * One checkpoint or native savepoint of a backend. It is stored as one of Flink's RocksDB backend
 * is, with one more file for Cairn's checksums.
 */
final class Checkpoint extends AsyncSnapshotCallable<SnapshotResult<KeyedStateHandle>> {
  private static final int COPY_BYTES = 64 << 10;

  private final CairnKeyedBackend<?> backend;
  private final long id;
  private final CheckpointStreamFactory streams;
  private final CheckpointedStateScope scopeOfTables;
  private final KeyedBackendSerializationProxy<?> header;
  private final Map<String, StreamStateHandle> reusable;
  private final Capture capture;
  private final Queue<StreamStateHandle> uploaded = new ConcurrentLinkedQueue<>();

  /** Makes the cut, and returns at once. */
  Checkpoint(
      CairnKeyedBackend<?> backend,
      List<StateMetaInfoSnapshot> states,
      long id,
      CheckpointStreamFactory streams,
      SharingFilesStrategy sharing) {
    this.backend = backend;
    this.id = id;
    this.streams = streams;
    scopeOfTables =
        sharing == SharingFilesStrategy.NO_SHARING ? CheckpointedStateScope.EXCLUSIVE : CheckpointedStateScope.SHARED;
    header = new KeyedBackendSerializationProxy<>(backend.getKeySerializer(), states, false);
    reusable = backend.sharedFiles.begin(id, sharing, streams);
    capture = backend.store.capture(id);
  }

  @Override
  protected SnapshotResult<KeyedStateHandle> callInternal() throws Exception {
    try {
      KeyedStateHandle handle = store();
      if (snapshotCloseableRegistry.isClosed()) {
        throw new CancellationException();
      }
      return SnapshotResult.of(handle);
    } catch (Exception | Error failure) {
      uploaded.forEach(StateUtil::discardStateObjectQuietly);
      throw failure;
    }
  }

  @Override
  protected void cleanupProvidedResources() {
    capture.close();
  }

  private KeyedStateHandle store() throws IOException {
    StreamStateHandle meta =
        upload(CheckpointedStateScope.EXCLUSIVE, out -> header.write(new DataOutputViewStreamWrapper(out)));
    Map<String, Path> files = new TreeMap<>();
    byte[] description = capture.awaitFiles(files);

    Map<String, StreamStateHandle> stored = new ConcurrentHashMap<>(reusable);
    stored.keySet().retainAll(files.keySet());
    List<StreamStateHandle> reused = new ArrayList<>(stored.values());
    Transfers.forEach(files.keySet().stream().filter(name -> !reusable.containsKey(name)).collect(Collectors.toList()),
        name -> stored.put(name, uploadFile(files.get(name), isTable(name) ? scopeOfTables : CheckpointedStateScope.EXCLUSIVE)));

    List<HandleAndLocalPath> shared = new ArrayList<>();
    List<HandleAndLocalPath> own = new ArrayList<>();
    for (String name : files.keySet()) {
      StreamStateHandle handle = stored.get(name);
      (isTable(name) ? shared : own).add(HandleAndLocalPath.of(reusable.containsKey(name) ? placeholderFor(handle) : handle, name));
    }
    own.add(HandleAndLocalPath.of(
        upload(CheckpointedStateScope.EXCLUSIVE, out -> out.write(description)), Capture.DESCRIPTION_FILE));
    stored.keySet().removeIf(name -> !isTable(name));
    backend.sharedFiles.stored(id, stored);
    streams.reusePreviousStateHandle(reused);
    long uploadedBytes = uploaded.stream().mapToLong(StreamStateHandle::getStateSize).sum();
    return new IncrementalRemoteKeyedStateHandle(
        backend.identifier, backend.getKeyGroupRange(), id, shared, own, meta, uploadedBytes);
  }

  /** Only the names of these stand for their content. */
  private static boolean isTable(String name) {
    return name.endsWith(".sst");
  }

  /** Discarding a checkpoint that never completed leaves the file behind a placeholder alone. */
  private static StreamStateHandle placeholderFor(StreamStateHandle handle) {
    return new PlaceholderStreamStateHandle(
        handle.getStreamStateHandleID(), handle.getStateSize(), FileMergingSnapshotManager.isFileMergingHandle(handle));
  }

  private StreamStateHandle uploadFile(Path file, CheckpointedStateScope scope) throws IOException {
    return upload(scope, out -> {
      try (InputStream in = Files.newInputStream(file)) {
        IOUtils.copyBytes(in, out, COPY_BYTES, false);
      }
    });
  }

  private StreamStateHandle upload(CheckpointedStateScope scope, ThrowingConsumer<OutputStream, IOException> content)
      throws IOException {
    try (CheckpointStateOutputStream out = streams.createCheckpointStateOutputStream(scope)) {
      snapshotCloseableRegistry.registerCloseable(out);
      content.accept(out);
      if (!snapshotCloseableRegistry.unregisterCloseable(out)) {
        throw new IOException("The checkpoint has been cancelled.");
      }
      StreamStateHandle handle = out.closeAndGetHandle();
      uploaded.add(handle);
      return handle;
    }
  }
}
