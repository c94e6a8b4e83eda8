#pragma once

#include <cstddef>
#include <memory>

// The C library keeps freed memory for the thread that had allocated it, and puts off merging small
// pieces. This keeps the one from exceeding the budget, and the other from stalling an operation.

namespace rocksdb {
class MemoryAllocator;
}

namespace cairn::detail {

/// For a block cache, whose blocks any thread loads and evicts. It hands the memory of an evicted
/// block to the next one.
std::shared_ptr<rocksdb::MemoryAllocator> make_block_recycler();

/// Says that a table has given memory up for good. Once that is much, the system gets it back.
/// Thread-safe.
void note_given_up(std::size_t bytes);

/// Merges the small pieces that this thread has freed lately. A million at once would take 70 ms.
void merge_freed_memory();

}  // namespace cairn::detail
