package cairn.flink;

import java.io.IOException;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.stream.StreamSupport;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyGroupedInternalPriorityQueue;
import org.apache.flink.runtime.state.Keyed;
import org.apache.flink.util.CloseableIterator;
import org.apache.flink.util.FlinkRuntimeException;

/** Timers, in the order of their bytes. The head is cached, since Flink asks for it at every step. */
final class CairnQueue<T extends Keyed<?>> implements KeyGroupedInternalPriorityQueue<T> {
  private static final byte[] NO_ADDRESS = {};

  private final CairnKeyedBackend<?> backend;
  private final int number;
  private final TypeSerializer<T> serializer;
  private final Exchange exchange = new Exchange();
  private boolean knowsHead;
  private T head;

  CairnQueue(CairnKeyedBackend<?> backend, StateCatalog.Opened<?, ?, T> opened) {
    this.backend = backend;
    number = opened.number;
    serializer = opened.serializer;
  }

  @Override
  public T peek() {
    if (!knowsHead) {
      readHead(Operation.QUEUE_PEEK);
    }
    return head;
  }

  @Override
  public T poll() {
    T first = peek();
    if (first != null) {
      readHead(Operation.QUEUE_POP);
    }
    return first;
  }

  @Override
  public boolean add(T element) {
    return change(Operation.QUEUE_ADD, element);
  }

  @Override
  public boolean remove(T element) {
    return change(Operation.QUEUE_REMOVE, element);
  }

  @Override
  public boolean isEmpty() {
    return peek() == null;
  }

  /** It reads them all. */
  @Override
  public int size() {
    return execute(Operation.QUEUE_COUNT, 0, null);
  }

  @Override
  public void addAll(Collection<? extends T> elements) {
    if (elements != null) {
      elements.forEach(this::add);
    }
  }

  @Override
  public CloseableIterator<T> iterator() {
    return CloseableIterator.adapterForIterator(
        StreamSupport.stream(backend.getKeyGroupRange().spliterator(), false)
            .flatMap(group -> getSubsetForKeyGroup(group).stream())
            .iterator());
  }

  @Override
  public Set<T> getSubsetForKeyGroup(int keyGroup) {
    execute(Operation.QUEUE_GROUP, keyGroup, null);
    Set<T> elements = new LinkedHashSet<>();
    while (exchange.reply.skipBytes(Integer.BYTES) > 0) {
      elements.add(readElement());
    }
    return elements;
  }

  private boolean change(Operation operation, T element) {
    int keyGroup = KeyGroupRangeAssignment.assignToKeyGroup(element.getKey(), backend.getNumberOfKeyGroups());
    boolean isHead = execute(operation, keyGroup, element) != 0;
    knowsHead &= !isHead;
    return isHead;
  }

  private void readHead(Operation operation) {
    knowsHead = false;
    head = execute(operation, 0, null) < 0 ? null : readElement();
    knowsHead = true;
  }

  private int execute(Operation operation, int keyGroup, T element) {
    try {
      exchange.address(NO_ADDRESS, keyGroup);
      if (element != null) {
        serializer.serialize(element, exchange.request);
      }
    } catch (IOException failure) {
      throw new FlinkRuntimeException("Cannot serialize a timer.", failure);
    }
    return backend.store.execute(operation, number, exchange);
  }

  private T readElement() {
    try {
      return serializer.deserialize(exchange.reply);
    } catch (IOException failure) {
      throw new FlinkRuntimeException("Cannot deserialize a timer.", failure);
    }
  }
}
