package cairn.flink;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.runtime.state.CompositeKeySerializationUtils;

/** How the keys and namespaces of one state are stored: as in Flink's RocksDB backend. */
final class Addresses<K, N> {
  final TypeSerializer<K> keys;
  final TypeSerializer<N> namespaces;
  final boolean withLengths;

  Addresses(TypeSerializer<K> keys, TypeSerializer<N> namespaces) {
    this.keys = keys;
    this.namespaces = namespaces;
    withLengths = CompositeKeySerializationUtils.isAmbiguousKeyPossible(keys, namespaces);
  }

  K readKey(DataInputDeserializer in) throws IOException {
    return CompositeKeySerializationUtils.readKey(keys, in, withLengths);
  }

  N readNamespace(DataInputDeserializer in) throws IOException {
    return CompositeKeySerializationUtils.readNamespace(namespaces, in, withLengths);
  }

  /** The length of the address that a stored key starts with, after its key group. */
  int measure(ByteBuffer storedKey) {
    byte[] bytes = new byte[storedKey.remaining()];
    storedKey.get(bytes);
    DataInputDeserializer in = new DataInputDeserializer(bytes);
    try {
      readKey(in);
      readNamespace(in);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    return in.getPosition();
  }
}
