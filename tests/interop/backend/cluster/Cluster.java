import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A JobManager and its TaskManagers, each a process of its own that listens on loopback only. */
final class Cluster implements AutoCloseable {
  private static final String HOST = "127.0.0.1";

  private final Path directory;
  private final int restPort = freePort();
  private final List<Process> processes = new ArrayList<>();

  Cluster(Path directory) throws Exception {
    this.directory = directory;
    List<String> config =
        new ArrayList<>(
            List.of(
                "state.backend.type: cairn.flink.CairnStateBackendFactory",
                "rest.port: " + restPort,
                "jobmanager.rpc.port: " + freePort(),
                "io.tmp.dirs: " + Files.createDirectories(directory.resolve("tmp")),
                "web.tmpdir: " + directory.resolve("tmp"),
                "heartbeat.interval: 500ms",
                "taskmanager.numberOfTaskSlots: 2",
                "taskmanager.cpu.cores: 1"));
    for (String key :
        List.of(
            "rest.address",
            "rest.bind-address",
            "jobmanager.rpc.address",
            "jobmanager.bind-host",
            "taskmanager.host",
            "taskmanager.bind-host")) {
      config.add(key + ": " + HOST);
    }
    for (String part :
        List.of(
            "task.heap.size",
            "task.off-heap.size",
            "framework.heap.size",
            "framework.off-heap.size",
            "managed.size",
            "network.min",
            "network.max",
            "jvm-metaspace.size",
            "jvm-overhead.min",
            "jvm-overhead.max")) {
      config.add("taskmanager.memory." + part + ": 64m");
    }
    Files.write(directory.resolve("config.yaml"), config);
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
    start("org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint");
  }

  Process startTaskManager() throws IOException {
    return start("org.apache.flink.runtime.taskexecutor.TaskManagerRunner");
  }

  StreamExecutionEnvironment client(Map<String, String> options) {
    return StreamExecutionEnvironment.createRemoteEnvironment(
        HOST, restPort, Configuration.fromMap(options));
  }

  /** The JobManager is 0. */
  String log(int process) {
    try {
      return new String(
          Files.readAllBytes(directory.resolve(process + ".log")), StandardCharsets.UTF_8);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  @Override
  public synchronized void close() {
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }

  private synchronized Process start(String main) throws IOException {
    processes.add(
        new ProcessBuilder(
                "java",
                "-Xmx512m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-Dlog4j2.level=INFO",
                "--add-opens=java.base/java.util=ALL-UNNAMED",
                "-Djava.io.tmpdir=" + directory.resolve("tmp"),
                "-cp",
                System.getProperty("java.class.path"),
                main,
                "--configDir",
                directory.toString())
            .directory(directory.toFile())
            .redirectErrorStream(true)
            .redirectOutput(directory.resolve(processes.size() + ".log").toFile())
            .start());
    return processes.get(processes.size() - 1);
  }

  private static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getByName(HOST))) {
      return socket.getLocalPort();
    }
  }
}
