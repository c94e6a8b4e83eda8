#pragma once

#include <string>
#include <string_view>

#include "engine/rocksdb/direct/indexed_file.h"
#include "formats/cairn/change.h"

namespace cairn::detail {

/// Reads blocks, and remembers the last one. While the blocks follow each other, it reads ahead.
class BlockBuffer {
 public:
  /// The contents are valid until the next call.
  std::string_view contents_of(const IndexedFile& file, sst::Extent block);

  /// Frees the memory if a large value has made it grow.
  void trim();

 private:
  std::uint64_t file_id_ = 0;  // 0 while the members below are not valid
  sst::Extent read_;
  std::string read_bytes_;
  std::size_t reads_in_a_row_ = 0;
  sst::Extent block_;
  std::string_view contents_;
  std::string unpacked_;
};

/// Steps through the data blocks of a file, by its index.
class BlockFinder {
 public:
  /// Moves to the first block that may have a key that is not below `from`. This and `next` return
  /// false at the end. Without a `whole_index`, it reads the partition of the index that it needs.
  bool seek(const IndexedFile& file, const sst::BlockIndex* whole_index, std::string_view from);
  bool next();

  [[nodiscard]] sst::Extent extent() const { return extent_; }

  /// No key of the block is above its separator, and no key of a later block is below it.
  [[nodiscard]] std::string_view separator() const {
    return in_partition_ ? partition_.key() : index_->separator(position_);
  }

 private:
  bool enter(std::string_view from);

  const IndexedFile* file_ = nullptr;
  const sst::BlockIndex* index_ = nullptr;
  bool in_partition_ = false;  // whether `index_` lists partitions, and not data blocks
  std::size_t position_ = 0;   // in `index_`
  BlockBuffer buffer_;
  sst::BlockReader partition_;
  sst::Extent extent_;
};

/// Steps through the entries of one file. A key may come several times, the newest version first.
/// Fails with `io` or `damaged`. A cursor can be used again, and keeps its last block for that.
class FileCursor {
 public:
  FileCursor() = default;
  FileCursor(const FileCursor&) = delete;
  FileCursor& operator=(const FileCursor&) = delete;

  /// Moves to the first entry that is not below `from`. The cursor then reads no block that can
  /// only have keys above `last`. It returns false at the end, which may come after keys above
  /// `last`. The arguments must outlive this use of the cursor.
  bool seek(const IndexedFile& file, const sst::BlockIndex* whole_index, std::string_view from,
            std::string_view last);

  /// Moves to the next entry, and returns false at the end.
  bool next() { return block_.next() || next_from_later_blocks(); }

  [[nodiscard]] std::string_view key() const { return block_.key(); }
  [[nodiscard]] std::string_view value() const { return block_.value(); }
  [[nodiscard]] Change::Kind kind() const;

  void trim() { buffer_.trim(); }

 private:
  bool next_from_later_blocks();

  const IndexedFile* file_ = nullptr;
  std::string_view last_;
  BlockFinder finder_;
  BlockBuffer buffer_;
  sst::BlockReader block_;
};

}  // namespace cairn::detail
