package cairn.flink;

import java.nio.ByteBuffer;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.ToIntFunction;

/**
 * The functions of bindings.cc. Each may throw a {@link CairnException}, or what a callback has
 * thrown. An object is an address, which its one owner must not use once it has freed it.
 */
final class Native {
  private Native() {}

  /** The function gets a byte that says whether it is a warning, and then the text. */
  static native void setLogger(Function<ByteBuffer, byte[]> logger, boolean verbose);

  static native long newBudget(long bytes);

  static native void freeBudget(long budget);

  /** Without a clock, it is the system's. */
  static native long openStore(byte[] spec, long budget, ByteBuffer shared, LongSupplier clock);

  static native void disposeStore(long store);

  static native int openState(
      long store,
      byte[] spec,
      ToIntFunction<ByteBuffer> measureElement,
      ToIntFunction<ByteBuffer> measureOldElement,
      ToIntFunction<ByteBuffer> measureAddress,
      Function<ByteBuffer, byte[]> convert);

  /** The request is in the shared buffer, unless it is given. */
  static native int execute(
      long store,
      int operation,
      int state,
      int keyGroup,
      int addressEnd,
      int mapKeyEnd,
      int end,
      byte[] longRequest);

  static native byte[] longReply(long store);

  static native byte[] metrics(long store);

  static native long capture(long store, long checkpointId);

  /** Waits. It gives a list of names and paths, and then the description. */
  static native byte[] capturedFiles(long capture);

  static native void freeCapture(long capture);

  static native long openScan(long store, byte[] states, boolean withValues);

  static native byte[] nextPage(long scan);

  static native void freeScan(long scan);
}
