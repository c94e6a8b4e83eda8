#pragma once

#include <memory>

namespace rocksdb {
class MemoryAllocator;
}

namespace cairn::detail {

/// An allocator for RocksDB's block cache, whose blocks any thread loads and evicts. It hands the
/// memory of an evicted block to the next block. The C library would keep that memory for the
/// thread that had allocated it, and so take the process over its budget.
std::shared_ptr<rocksdb::MemoryAllocator> make_block_recycler();

}  // namespace cairn::detail
