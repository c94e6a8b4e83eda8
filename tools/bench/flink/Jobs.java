import cairn.flink.CairnStateBackendFactory;
import java.nio.file.Paths;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.accumulators.LongCounter;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.types.Row;

/**
 * Whole jobs in a local Flink with one slot and a checkpoint every second.
 *
 * <p>Usage: Jobs rocksdb|cairn SHRINK DIRECTORY
 */
public final class Jobs {
  private Jobs() {}

  public static void main(String[] arguments) throws Exception {
    long divisor = Long.parseLong(arguments[1]);
    for (String job : List.of("job-window", "job-sql-join")) {
      long records = (job.equals("job-window") ? 6_000_000 : 2_000_000) / divisor;
      run(job, records / 5, arguments[0], arguments[2]); // This lets the JIT compile.
      JobExecutionResult result = run(job, records, arguments[0], arguments[2]);
      long rate = records * 1000 / result.getNetRuntime();
      System.out.printf("flink-%s\t%s\t%d\tops/s%n", arguments[0], job, rate);
      System.out.printf(
          "flink-%s\t%s\tx%d\tchecksum%n",
          arguments[0], job, result.<Long>getAccumulatorResult("checksum"));
    }
    System.exit(0);
  }

  private static JobExecutionResult run(String job, long records, String backend, String directory)
      throws Exception {
    Configuration config =
        Configuration.fromMap(
            Map.of(
                "state.backend.type",
                    backend.equals("cairn") ? CairnStateBackendFactory.class.getName() : backend,
                "state.backend.rocksdb.use-bloom-filter", "true",
                "taskmanager.memory.managed.size", "512m",
                "execution.checkpointing.interval", "1s",
                "execution.checkpointing.incremental", "true",
                "execution.checkpointing.dir", Paths.get(directory).toUri().toString(),
                "restart-strategy.type", "none",
                "rest.bind-port", "0"));
    for (String key :
        List.of(
            "rest.address", "rest.bind-address", "jobmanager.bind-host", "taskmanager.bind-host")) {
      config.setString(key, "127.0.0.1");
    }
    StreamExecutionEnvironment env = StreamExecutionEnvironment.createLocalEnvironment(1, config);
    DataStream<Long> results =
        job.equals("job-window") ? windowSums(env, records) : joinedRows(env, records);
    results.map(new Checksum()).sinkTo(new DiscardingSink<>());
    return env.execute(job);
  }

  private static long keyOf(long number, long keys) {
    return (number * 0x9E3779B97F4A7C15L >>> 32) % keys;
  }

  /** Twelve tumbling windows over uniform keys, with about five events in each pane. */
  private static DataStream<Long> windowSums(StreamExecutionEnvironment env, long events) {
    long keys = Math.max(events / 60, 1);
    return env.fromSequence(0, events - 1)
        .assignTimestampsAndWatermarks(
            WatermarkStrategy.<Long>forMonotonousTimestamps()
                .withTimestampAssigner((number, earlier) -> number))
        .map(
            number -> Tuple2.of(keyOf(number, keys), number),
            Types.<Tuple2<Long, Long>>TUPLE(Types.LONG, Types.LONG))
        .keyBy(event -> event.f0, Types.LONG)
        .window(TumblingEventTimeWindows.of(Duration.ofMillis(5 * keys)))
        .reduce((sum, event) -> Tuple2.of(sum.f0, sum.f1 + event.f1))
        .map(sum -> (sum.f0 + 1) * sum.f1, Types.LONG);
  }

  /** A regular join, which keeps both sides. Each has two rows for a key, on average. */
  private static DataStream<Long> joinedRows(StreamExecutionEnvironment env, long rows) {
    StreamTableEnvironment tables = StreamTableEnvironment.create(env);
    for (String side : List.of("orders", "payments")) {
      long first = side.equals("orders") ? 0 : rows / 2;
      tables.createTemporaryView(
          side,
          env.fromSequence(first, first + rows / 2 - 1)
              .map(
                  number -> Row.of(keyOf(number, rows / 4), number),
                  Types.ROW_NAMED(new String[] {"id", "amount"}, Types.LONG, Types.LONG)));
    }
    return tables
        .toDataStream(
            tables.sqlQuery(
                "SELECT o.amount * p.amount FROM orders o JOIN payments p ON o.id = p.id"))
        .map(row -> row.<Long>getFieldAs(0), Types.LONG);
  }

  private static final class Checksum extends RichMapFunction<Long, Long> {
    private static final long serialVersionUID = 1L;
    private final LongCounter sum = new LongCounter();

    @Override
    public void open(OpenContext context) {
      getRuntimeContext().addAccumulator("checksum", sum);
    }

    @Override
    public Long map(Long result) {
      sum.add(result);
      return result;
    }
  }
}
