import java.io.File;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ReducingState;
import org.apache.flink.api.common.state.ReducingStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeutils.base.DoubleSerializer;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyGroupedInternalPriorityQueue;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.internal.InternalKvState;
import org.apache.flink.streaming.api.operators.TimerHeapInternalTimer;
import org.apache.flink.streaming.api.operators.TimerSerializer;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;

/**
 * The workloads of cairn-bench on Flink's backends, step for step and with the same output.
 *
 * <p>Usage: Peer rocksdb|heap|cairn WORKLOAD SHRINK DIRECTORY
 */
public final class Peer {
  private static final LongSerializer LONG = LongSerializer.INSTANCE;

  private final String name;
  private final File directory;
  private final long divisor;
  private final boolean silent;
  private FlinkBackend backend;
  private long checksum;
  private long start;

  private Peer(String name, File directory, long divisor, boolean silent) {
    this.name = name;
    this.directory = directory;
    this.divisor = divisor;
    this.silent = silent;
  }

  public static void main(String[] arguments) throws Exception {
    String workload = arguments[1];
    long divisor = Long.parseLong(arguments[2]);
    File directory = new File(arguments[3]);
    // These let the JIT compile everything that is measured.
    for (int i = 0; i < 2; i++) {
      new Peer(arguments[0], directory, divisor * (workload.equals("large") ? 100 : 10), true)
          .run(workload);
    }
    System.gc();
    new Peer(arguments[0], directory, divisor, false).run(workload);
    for (String line : Files.readAllLines(Paths.get("/proc/self/status"))) {
      if (line.startsWith("VmHWM:")) {
        long mebibytes = Long.parseLong(line.replaceAll("\\D", "")) >> 10;
        System.out.printf("flink-%s\t%s\t%d\tMiB%n", arguments[0], workload, mebibytes);
      }
    }
    System.exit(0);
  }

  private void run(String workload) throws Exception {
    open(FlinkBackend.ALL, List.of());
    switch (workload) {
      case "value" -> value();
      case "list" -> list();
      case "map" -> map();
      case "count" -> count();
      case "window" -> window();
      case "large" -> large();
      default -> throw new IllegalArgumentException("there is no workload " + workload);
    }
    backend.close();
  }

  /** SplitMix64, as in cairn-bench. */
  private static final class Random {
    private long state;

    Random(long seed) {
      state = seed;
    }

    long next() {
      long bits = state += 0x9E3779B97F4A7C15L;
      bits = (bits ^ (bits >>> 30)) * 0xBF58476D1CE4E5B9L;
      bits = (bits ^ (bits >>> 27)) * 0x94D049BB133111EBL;
      return bits ^ (bits >>> 31);
    }

    long below(long limit) {
      return ((next() >>> 32) * limit) >>> 32;
    }
  }

  private void open(KeyGroupRange groups, List<KeyedStateHandle> from) throws Exception {
    backend = new FlinkBackend(name, directory, groups, from);
  }

  private long scaled(long full) {
    return Math.max(full / divisor, 1);
  }

  private long note(long read) {
    checksum = checksum * 31 + read;
    return read;
  }

  private void startTiming() {
    start = System.nanoTime();
  }

  private double milliseconds() {
    return (System.nanoTime() - start) / 1e6;
  }

  private void report(String measure, double number, String unit) {
    if (!silent) {
      System.out.printf(Locale.ROOT, "flink-%s\t%s\t%.4f\t%s%n", name, measure, number, unit);
      System.out.printf(
          "flink-%s\t%s\t%d\tchecksum%n",
          name, measure, (checksum >>> 32) ^ (checksum & 0xFFFFFFFFL));
    }
    checksum = 0;
  }

  private void reportRate(String measure, long operations) {
    report(measure, operations * 1000 / milliseconds(), "ops/s");
    startTiming();
  }

  private void readAll(ValueState<Long> state, long keys) throws Exception {
    for (long key = 0; key < keys; key++) {
      backend.keyed.setCurrentKey(key);
      note(state.value());
    }
  }

  private void value() throws Exception {
    long keys = scaled(500_000);
    long steps = scaled(2_000_000);
    Random random = new Random(1);
    ValueState<Long> state = backend.state(new ValueStateDescriptor<>("value", LONG));
    for (long key = 0; key < keys; key++) {
      backend.keyed.setCurrentKey(key);
      state.update(key * 7);
    }
    readAll(state, keys);
    startTiming();
    for (long step = 0; step < steps; step++) {
      backend.keyed.setCurrentKey(random.below(keys));
      note(state.value());
    }
    reportRate("value-get", steps);
    for (long step = 0; step < steps; step++) {
      backend.keyed.setCurrentKey(random.below(keys));
      state.update(step);
    }
    double time = milliseconds();
    readAll(state, keys);
    report("value-update", steps * 1000 / time, "ops/s");
  }

  private void list() throws Exception {
    long keys = scaled(500_000);
    long reads = scaled(1_000_000);
    Random random = new Random(2);
    ListState<Long> state = backend.state(new ListStateDescriptor<>("list", LONG));
    startTiming();
    for (long step = 0; step < 2 * reads; step++) {
      backend.keyed.setCurrentKey(random.below(keys));
      state.add(step);
    }
    reportRate("list-append", 2 * reads);
    for (long step = 0; step < reads; step++) {
      backend.keyed.setCurrentKey(random.below(keys));
      Iterable<Long> elements = state.get();
      for (long element : elements != null ? elements : List.<Long>of()) {
        note(element);
      }
    }
    reportRate("list-read", reads);
  }

  private void map() throws Exception {
    long keys = scaled(500_000);
    long steps = scaled(1_000_000);
    long iterations = scaled(300_000);
    Random random = new Random(3);
    MapState<Long, Double> state =
        backend.state(new MapStateDescriptor<>("map", LONG, DoubleSerializer.INSTANCE));
    for (long key = 0; key < keys; key++) {
      backend.keyed.setCurrentKey(key);
      for (long entry = 0; entry < 10; entry++) {
        state.put(entry, (double) (key + entry));
      }
    }
    startTiming();
    for (long step = 0; step < steps; step++) {
      backend.keyed.setCurrentKey(random.below(keys));
      note(state.get(random.below(10)).longValue());
    }
    reportRate("map-get", steps);
    for (long step = 0; step < iterations; step++) {
      backend.keyed.setCurrentKey(random.below(keys));
      long sum = 0;
      for (Map.Entry<Long, Double> entry : state.entries()) {
        sum += entry.getKey() + entry.getValue().longValue();
      }
      note(sum);
    }
    reportRate("map-iterate", iterations);
    for (long step = 0; step < steps; step++) {
      backend.keyed.setCurrentKey(random.below(keys));
      state.put(random.below(10), (double) step);
    }
    reportRate("map-put", steps);
  }

  private void count() throws Exception {
    int perCheckpoint = (int) scaled(1_000_000);
    Random random = new Random(4);
    int[] keys = new int[5 * perCheckpoint];
    for (int i = 0; i < keys.length; i++) {
      keys[i] = (int) Math.pow(scaled(10_000_000), (random.next() >>> 11) * 0x1p-53);
    }
    ValueState<Long> state = backend.state(new ValueStateDescriptor<>("value", LONG));
    FlinkBackend.Checkpoint pending = null;
    startTiming();
    for (int step = 0; step < keys.length; ) {
      for (int end = step + perCheckpoint; step < end; step++) {
        backend.keyed.setCurrentKey((long) keys[step]);
        Long count = state.value();
        state.update(note(count != null ? count : 0) + 1);
      }
      if (pending != null) {
        pending.complete();
      }
      pending = backend.new Checkpoint();
    }
    pending.complete();
    reportRate("count-skewed", keys.length);
  }

  /** It uses the state and the queue as WindowOperator and its timer service do. */
  private void window() throws Exception {
    long keys = scaled(100_000);
    long length = scaled(500_000);
    long events = scaled(3_000_000);
    Random random = new Random(5);
    TimeWindow.Serializer windows = new TimeWindow.Serializer();
    ReducingState<Long> sums =
        backend.keyed.getOrCreateKeyedState(
            windows, new ReducingStateDescriptor<>("sum", Long::sum, LONG));
    @SuppressWarnings("unchecked")
    InternalKvState<Long, TimeWindow, Long> scope = (InternalKvState<Long, TimeWindow, Long>) sums;
    KeyGroupedInternalPriorityQueue<TimerHeapInternalTimer<Long, TimeWindow>> timers =
        backend.keyed.create("timers", new TimerSerializer<>(LONG, windows));
    startTiming();
    for (long time = 0; time < events; time++) {
      TimeWindow window = new TimeWindow(time - time % length, time - time % length + length);
      backend.keyed.setCurrentKey(random.below(keys));
      scope.setCurrentNamespace(window);
      sums.add(time);
      timers.add(
          new TimerHeapInternalTimer<>(
              window.maxTimestamp(), backend.keyed.getCurrentKey(), window));
      for (var due = timers.peek();
          due != null && due.getTimestamp() <= time;
          due = timers.peek()) {
        backend.keyed.setCurrentKey(due.getKey());
        timers.poll();
        scope.setCurrentNamespace(due.getNamespace());
        checksum += sums.get() * (due.getKey() + 1);
        sums.clear();
      }
    }
    reportRate("window-timers", events);
  }

  private ValueState<byte[]> blobs() throws Exception {
    return backend.state(new ValueStateDescriptor<>("blob", BytePrimitiveArraySerializer.INSTANCE));
  }

  private byte[] read(ValueState<byte[]> state, long key) throws Exception {
    backend.keyed.setCurrentKey(key);
    byte[] value = state.value();
    note((value[0] & 0xFF) * 256 + (value[1] & 0xFF));
    return value;
  }

  private void change(long steps, Random random) throws Exception {
    ValueState<byte[]> state = blobs();
    for (long step = 0; step < steps; step++) {
      byte[] value = read(state, random.below(scaled(10_000_000)));
      value[0] = (byte) ~value[0];
      state.update(value);
    }
  }

  private KeyedStateHandle measureCheckpoint(String measure) throws Exception {
    startTiming();
    FlinkBackend.Checkpoint checkpoint = backend.new Checkpoint();
    double pause = milliseconds();
    KeyedStateHandle handle = checkpoint.complete();
    report(measure, milliseconds(), "ms");
    report(measure + "-pause", pause, "ms");
    return handle;
  }

  private void measureRestore(String measure, KeyGroupRange groups, List<KeyedStateHandle> from)
      throws Exception {
    backend.close();
    startTiming();
    open(groups, from);
    ValueState<byte[]> state = blobs();
    double time = milliseconds();
    Random random = new Random(8);
    for (int i = 0; i < 1000; i++) {
      long key = random.below(scaled(10_000_000));
      if (groups.contains(KeyGroupRangeAssignment.assignToKeyGroup(key, FlinkBackend.GROUPS))) {
        read(state, key);
      }
    }
    report(measure, time, "ms");
  }

  private void load(long keys) throws Exception {
    ValueState<byte[]> state = blobs();
    Random random = new Random(6);
    byte[] value = new byte[100];
    for (long key = 0; key < keys; key++) {
      for (int i = 0; i < 50; i += 5) {
        long bits = random.next();
        for (int at = i; at < i + 5; at++, bits >>>= 8) {
          value[at] = value[at + 50] = (byte) bits;
        }
      }
      backend.keyed.setCurrentKey(key);
      state.update(value);
    }
  }

  private void large() throws Exception {
    long keys = scaled(10_000_000);
    Random random = new Random(7);
    startTiming();
    load(keys);
    reportRate("large-load", keys);
    change(scaled(1_000_000), random);
    reportRate("large-update", scaled(1_000_000));
    measureCheckpoint("checkpoint-first");
    change(keys / 100, random);
    KeyedStateHandle whole = measureCheckpoint("checkpoint-delta");
    startTiming();
    KeyedStateHandle savepoint = backend.savepoint();
    report("savepoint-write", milliseconds(), "ms");
    measureRestore("savepoint-restore", FlinkBackend.ALL, List.of(savepoint));

    KeyGroupRange low = KeyGroupRange.of(0, 63);
    KeyGroupRange high = KeyGroupRange.of(64, 127);
    measureRestore("restore-half", low, List.of(whole.getIntersection(low)));
    KeyedStateHandle first = backend.new Checkpoint().complete();
    backend.close();
    open(high, List.of(whole.getIntersection(high)));
    measureRestore(
        "scale-in", FlinkBackend.ALL, List.of(first, backend.new Checkpoint().complete()));
  }
}
