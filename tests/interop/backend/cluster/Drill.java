import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;

/**
 * Usage: Drill DIRECTORY. Takes one job through a lost TaskManager and two rescales. It prints the
 * retained checkpoint, and then how many keys have exact state.
 */
public final class Drill {
  private final Path directory;
  private final Cluster cluster;

  private Drill(Path directory, Cluster cluster) {
    this.directory = directory;
    this.cluster = cluster;
  }

  public static void main(String[] arguments) {
    Path directory = Paths.get(arguments[0]);
    try (Cluster cluster = new Cluster(directory)) {
      try {
        new Drill(directory, cluster).run();
      } catch (Exception failure) {
        String log = cluster.log(0);
        System.err.println(log.substring(Math.max(0, log.length() - 20_000)));
        throw failure;
      }
    } catch (Exception failure) {
      failure.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  private void run() throws Exception {
    cluster.startTaskManager();
    Process victim = cluster.startTaskManager();
    await(() -> cluster.log(0).contains("Registering TaskManager"));
    JobClient job = submit(4, Map.of());
    awaitCheckpoints(job, 5);
    victim.destroyForcibly().waitFor();
    cluster.startTaskManager();
    String restoring = "Restoring job " + job.getJobID() + " from Checkpoint";
    await(() -> cluster.log(0).contains(restoring));
    awaitCheckpoints(job, 3);
    job.cancel().get();
    JobClient cancelled = job;
    await(() -> cancelled.getJobStatus().join() == JobStatus.CANCELED);

    String retained;
    try (Stream<Path> files = Files.walk(directory.resolve("checkpoints/" + job.getJobID()))) {
      retained =
          files
              .filter(file -> file.endsWith("_metadata"))
              .findFirst()
              .orElseThrow()
              .getParent()
              .toString();
    }
    System.out.println(retained);
    job = submit(3, restoring(retained, "NO_CLAIM"));
    awaitCheckpoints(job, 3);
    String savepoint =
        job.stopWithSavepoint(false, directory.toUri().toString(), SavepointFormatType.NATIVE)
            .get();

    job = submit(2, restoring(savepoint, "CLAIM"));
    awaitCheckpoints(job, 3);
    Files.createFile(directory.resolve("hurry"));
    JobExecutionResult result = job.getJobExecutionResult().get(5, TimeUnit.MINUTES);
    if (result.<Long>getAccumulatorResult("numbers") >= Tally.NUMBERS
        || !cluster.log(3).contains("restored key groups")) {
      throw new IllegalStateException("the job has started over, or not on Cairn");
    }
    System.out.println(result.<Long>getAccumulatorResult("exact keys") + " of " + Tally.KEYS);
  }

  private static Map<String, String> restoring(String path, String mode) {
    return Map.of(
        "execution.state-recovery.path", path, "execution.state-recovery.claim-mode", mode);
  }

  private JobClient submit(int parallelism, Map<String, String> more) throws Exception {
    Map<String, String> options =
        new HashMap<>(
            Map.of(
                "execution.checkpointing.interval", "300ms",
                "execution.checkpointing.dir", directory.resolve("checkpoints").toUri().toString(),
                "execution.checkpointing.externalized-checkpoint-retention",
                    "RETAIN_ON_CANCELLATION",
                "execution.checkpointing.data-inline-threshold", "1kb",
                "restart-strategy.type", "fixed-delay",
                "restart-strategy.fixed-delay.attempts", "20"));
    options.putAll(more);
    StreamExecutionEnvironment env = cluster.client(options).setParallelism(parallelism);
    File hurry = directory.resolve("hurry").toFile();
    env.fromSequence(0, Tally.NUMBERS - 1)
        .uid("numbers")
        .setParallelism(1)
        .filter(
            number -> {
              Thread.sleep(hurry.exists() ? 0 : 1);
              return true;
            })
        .setParallelism(1)
        .keyBy(number -> number % Tally.KEYS, Types.LONG)
        .process(new Tally())
        .uid("tally")
        .sinkTo(new DiscardingSink<>());
    return env.executeAsync();
  }

  private void awaitCheckpoints(JobClient job, int more) throws InterruptedException {
    Pattern completed = Pattern.compile("Completed checkpoint \\d+ for job " + job.getJobID());
    LongSupplier count = () -> completed.matcher(cluster.log(0)).results().count();
    long wanted = count.getAsLong() + more;
    await(() -> count.getAsLong() >= wanted);
  }

  private static void await(BooleanSupplier condition) throws InterruptedException {
    for (int waited = 0; !condition.getAsBoolean(); waited++) {
      if (waited == 1800) {
        throw new IllegalStateException("nothing has happened for three minutes");
      }
      Thread.sleep(100);
    }
  }
}
