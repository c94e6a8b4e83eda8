import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalMap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.data.serializer.InternalRowSerializer;
import org.apache.paimon.fs.Path;
import org.apache.paimon.fs.local.LocalFileIO;
import org.apache.paimon.options.ExpireConfig;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;
import org.apache.paimon.schema.Schema;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.FileStoreTableFactory;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.BatchTableWrite;
import org.apache.paimon.table.sink.BatchWriteBuilder;
import org.apache.paimon.table.source.ReadBuilder;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeChecks;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.RowType;

/**
 * Paimon's own reader and writer.
 *
 * <pre>
 * read TABLE...             prints each as a line of JSON
 * check-filters TABLE...    prints the rows that a filter for one of their values does not find
 * select TABLE WRITERS      prints the id of each row with its writer
 * create|create-with-key|open TABLE [write FIRST COUNT | compact | expire]...
 * </pre>
 */
public final class PaimonTool {
  public static void main(String[] arguments) throws Exception {
    List<String> rest = List.of(arguments).subList(1, arguments.length);
    switch (arguments[0]) {
      case "read" -> {
        for (String directory : rest) {
          FileStoreTable table = open(directory);
          StringJoiner rows = new StringJoiner(",", "[", "]");
          read(table, List.of()).forEach(row -> rows.add(json(row, table.rowType())));
          System.out.println(rows);
        }
      }
      case "check-filters" -> {
        for (String directory : rest) {
          checkFilters(open(directory));
        }
      }
      case "select" -> {
        FileStoreTable table = open(rest.get(0));
        var selector = table.newWriteSelector().orElseThrow();
        for (InternalRow row : read(table, List.of())) {
          System.out.println(
              row.getLong(0) + " " + selector.select(row, Integer.parseInt(rest.get(1))));
        }
      }
      default -> change(arguments[0], rest.iterator());
    }
    System.exit(0);
  }

  private static FileStoreTable open(String directory) {
    return FileStoreTableFactory.create(LocalFileIO.create(), new Path(directory));
  }

  private static List<InternalRow> read(FileStoreTable table, List<Predicate> filters)
      throws Exception {
    ReadBuilder builder = table.newReadBuilder().withFilter(filters);
    List<InternalRow> rows = new ArrayList<>();
    InternalRowSerializer copier = new InternalRowSerializer(table.rowType());
    builder
        .newRead()
        .createReader(builder.newScan().plan())
        .forEachRemaining(row -> rows.add(copier.copy(row)));
    return rows;
  }

  /** Wrong statistics or a wrong bucket make a filter skip the file. */
  private static void checkFilters(FileStoreTable table) throws Exception {
    RowType type = table.rowType();
    PredicateBuilder where = new PredicateBuilder(type);
    for (InternalRow row : read(table, List.of())) {
      List<Predicate> all = new ArrayList<>();
      for (int i = 0; i < type.getFieldCount(); i++) {
        Object value = InternalRow.createFieldGetter(type.getTypeAt(i), i).getFieldOrNull(row);
        if (!(value instanceof InternalArray
            || value instanceof InternalMap
            || value instanceof InternalRow)) {
          all.add(value == null ? where.isNull(i) : where.equal(i, value));
          requireRow(table, row, all.subList(all.size() - 1, all.size()));
        }
      }
      requireRow(table, row, all);
    }
  }

  private static void requireRow(FileStoreTable table, InternalRow row, List<Predicate> filters)
      throws Exception {
    if (read(table, filters).stream().noneMatch(found -> found.getLong(0) == row.getLong(0))) {
      System.out.println(table.name() + " lacks row " + row.getLong(0) + " under " + filters);
    }
  }

  private static String json(Object value, DataType type) {
    if (value instanceof InternalRow row) {
      List<DataType> types = ((RowType) type).getFieldTypes();
      StringJoiner fields = new StringJoiner(",", "[", "]");
      for (int i = 0; i < types.size(); i++) {
        fields.add(
            json(InternalRow.createFieldGetter(types.get(i), i).getFieldOrNull(row), types.get(i)));
      }
      return fields.toString();
    }
    if (type instanceof MapType types && value instanceof InternalMap map) {
      Iterator<String> values = elements(map.valueArray(), types.getValueType()).iterator();
      return elements(map.keyArray(), types.getKeyType()).stream()
          .map(key -> "[" + key + "," + values.next() + "]")
          .toList()
          .toString();
    }
    if (value instanceof InternalArray array) {
      return elements(array, ((ArrayType) type).getElementType()).toString();
    }
    if (value instanceof Timestamp time) {
      BigDecimal millis =
          BigDecimal.valueOf(time.getMillisecond())
              .add(BigDecimal.valueOf(time.getNanoOfMillisecond(), 6));
      return millis
          .movePointRight(DataTypeChecks.getPrecision(type) - 3)
          .toBigIntegerExact()
          .toString();
    }
    if (value instanceof Decimal decimal) {
      return '"' + decimal.toBigDecimal().toPlainString() + '"';
    }
    if (value instanceof byte[] bytes) {
      return '"' + new String(bytes, StandardCharsets.UTF_8) + '"';
    }
    return value instanceof BinaryString ? "\"" + value + '"' : String.valueOf(value);
  }

  private static List<String> elements(InternalArray array, DataType type) {
    List<String> all = new ArrayList<>();
    for (int i = 0; i < array.size(); i++) {
      all.add(json(InternalArray.createElementGetter(type).getElementOrNull(array, i), type));
    }
    return all;
  }

  private static void change(String how, Iterator<String> words) throws Exception {
    String directory = words.next();
    if (!how.equals("open")) {
      Schema.Builder schema =
          Schema.newBuilder()
              .column("id", DataTypes.BIGINT())
              .column("part", DataTypes.VARCHAR(2))
              .column("value", DataTypes.BIGINT())
              .partitionKeys("part")
              .options(Map.of("bucket", "3", "bucket-key", "id"));
      new SchemaManager(LocalFileIO.create(), new Path(directory))
          .createTable((how.equals("create") ? schema : schema.primaryKey("id", "part")).build());
    }
    FileStoreTable table = open(directory);
    while (words.hasNext()) {
      switch (words.next()) {
        case "write" -> write(table, Long.parseLong(words.next()), Long.parseLong(words.next()));
        case "compact" -> compact(table);
        case "expire" ->
            table
                .newExpireSnapshots()
                .config(
                    ExpireConfig.builder()
                        .snapshotRetainMin(1)
                        .snapshotRetainMax(1)
                        .snapshotMaxDeletes(1000)
                        .build())
                .expire();
        default -> throw new IllegalArgumentException("an unknown step");
      }
    }
  }

  /** In several commits, so that there is something to compact. */
  private static void write(FileStoreTable table, long first, long count) throws Exception {
    for (long start = first; start < first + count; start += count / 4) {
      BatchWriteBuilder builder = table.newBatchWriteBuilder();
      try (BatchTableWrite writer = builder.newWrite();
          BatchTableCommit committer = builder.newCommit()) {
        for (long id = start; id < start + count / 4; id++) {
          writer.write(GenericRow.of(id, BinaryString.fromString("p" + id % 2), 0L));
        }
        committer.commit(writer.prepareCommit());
      }
    }
  }

  private static void compact(FileStoreTable table) throws Exception {
    BatchWriteBuilder builder = table.newBatchWriteBuilder();
    try (BatchTableWrite writer = builder.newWrite();
        BatchTableCommit committer = builder.newCommit()) {
      for (var bucket : table.newSnapshotReader().bucketEntries()) {
        writer.compact(bucket.partition(), bucket.bucket(), true);
      }
      committer.commit(writer.prepareCommit());
    }
    if (table.snapshotManager().latestSnapshot().commitKind()
        != org.apache.paimon.Snapshot.CommitKind.COMPACT) {
      throw new IllegalStateException("nothing was compacted");
    }
  }
}
