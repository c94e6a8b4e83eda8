#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "formats/sst/block.h"

namespace cairn::detail::sst {

/// What the end of an SST file says of the rest. The file has its data blocks first. Its index is
/// one block, or is *partitioned*: the top block then lists other index blocks, and those list the
/// data blocks.
struct FileLayout {
  /// Returns exactly these bytes of the file, which are valid until the next call.
  using ReadBytes = std::function<std::string_view(Extent)>;

  /// The result is absent for a file that only RocksDB can read: one with range deletes, or with
  /// another format version, checksum, compression or kind of index than those that Cairn and Flink
  /// use by default.
  static std::optional<FileLayout> read(std::uint64_t file_bytes, const ReadBytes& read_bytes);

  ChecksumKind checksum = ChecksumKind::xxh3;
  Extent top_index = {};
  bool is_partitioned = false;
  EntryEncoding index_encoding = {};
  std::uint64_t entry_count = 0;
  std::uint64_t data_block_count = 0;
};

}  // namespace cairn::detail::sst
