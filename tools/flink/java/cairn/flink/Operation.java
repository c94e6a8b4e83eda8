package cairn.flink;

/**
 * What {@link Store#execute} does, in the order of store.h. Those that read give a reply, or {@link
 * Store#ABSENT}.
 */
enum Operation {
  GET,
  PUT,
  CLEAR,

  /** Elements come and go with commas between them. */
  LIST_GET,
  LIST_ADD,
  LIST_PUT,
  LIST_CLEAR,

  /** It may also give {@link Store#NULL}. */
  MAP_GET,
  MAP_CONTAINS(false),
  MAP_PUT,
  MAP_PUT_NULL,
  MAP_REMOVE,
  MAP_CLEAR,
  MAP_IS_EMPTY(false),
  /** Keys and values, each after its length, and at the end a byte: whether more may follow. */
  MAP_PAGE,
  MAP_PAGE_AFTER,

  /**
   * These four give the key group's first element, or {@link Store#NULL} if it has none. Adding and
   * removing give that only if it has changed.
   */
  QUEUE_ADD,
  QUEUE_REMOVE,
  QUEUE_PEEK,
  QUEUE_POP,
  QUEUE_COUNT(false),
  /** The elements of a key group, each after its length. */
  QUEUE_GROUP;

  /** Otherwise the result is a number. */
  final boolean resultIsLength;

  Operation() {
    this(true);
  }

  Operation(boolean resultIsLength) {
    this.resultIsLength = resultIsLength;
  }
}
