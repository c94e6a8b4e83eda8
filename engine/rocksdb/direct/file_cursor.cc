#include "engine/rocksdb/direct/file_cursor.h"

#include <algorithm>

#include "formats/base/fail.h"

namespace cairn::detail {
namespace {

/// The most that is read ahead.
constexpr std::size_t kLongestReadBytes = std::size_t{64} << 10;

}  // namespace

std::string_view BlockBuffer::contents_of(const IndexedFile& file, sst::Extent block) {
  const bool is_same_file = file_id_ == file.id;
  if (is_same_file && block == block_) {
    return contents_;
  }
  file_id_ = 0;
  const bool has_been_read = is_same_file && read_.offset <= block.offset &&
                             block.offset <= read_.end() &&
                             block.size <= read_.end() - block.offset;
  if (!has_been_read) {
    // The first two blocks are read singly, since most maps end in one of them.
    reads_in_a_row_ = is_same_file && block.offset == block_.end() ? reads_in_a_row_ + 1 : 0;
    const auto ahead = std::min<std::uint64_t>({reads_in_a_row_ / 2 * kLongestReadBytes / 8,
                                                kLongestReadBytes, file.bytes - block.offset});
    read_ = {block.offset, std::max(block.size, ahead)};
    file.read(read_, read_bytes_);
  }
  block_ = block;
  contents_ = file.unpack({read_bytes_.data() + (block.offset - read_.offset), block.size},
                          block.offset, unpacked_);
  file_id_ = file.id;
  return contents_;
}

void BlockBuffer::trim() {
  if (read_bytes_.size() + unpacked_.size() > 4 * kLongestReadBytes) {
    file_id_ = 0;
    std::string().swap(read_bytes_);
    std::string().swap(unpacked_);
  }
}

bool BlockFinder::seek(const IndexedFile& file, const sst::BlockIndex* whole_index,
                       std::string_view from) {
  file_ = &file;
  index_ = whole_index != nullptr ? whole_index : &file.top_index;
  in_partition_ = whole_index == nullptr && file.layout.is_partitioned;
  position_ = index_->find(from);
  return enter(from);
}

bool BlockFinder::next() {
  if (in_partition_ && partition_.next_in_index(extent_)) {
    return true;
  }
  ++position_;
  return enter({});
}

/// Moves to the first block at `position_` or later whose separator is not below `from`.
bool BlockFinder::enter(std::string_view from) {
  for (; position_ < index_->block_count(); ++position_) {
    if (!in_partition_) {
      extent_ = index_->extent(position_);
      return true;
    }
    partition_.open(buffer_.contents_of(*file_, index_->extent(position_)),
                    file_->layout.index_encoding, from);
    while (partition_.next_in_index(extent_)) {
      if (compare_keys(partition_.key(), from) >= 0) {
        return true;
      }
    }
  }
  return false;
}

bool FileCursor::seek(const IndexedFile& file, const sst::BlockIndex* whole_index,
                      std::string_view from, std::string_view last) {
  file_ = &file;
  last_ = last;
  if (!finder_.seek(file, whole_index, from)) {
    return false;
  }
  block_.open(buffer_.contents_of(file, finder_.extent()), {}, from);
  bool found = next();
  while (found && compare_keys(key(), from) < 0) {
    found = next();
  }
  return found;
}

Change::Kind FileCursor::kind() const {
  // These are the numbers of RocksDB's value types.
  switch (const auto type = static_cast<std::uint8_t>(block_.key_suffix().front())) {
    case 0:
    case 7:
      return Change::Kind::erase;
    case 1:
      return Change::Kind::put;
    case 2:
      return Change::Kind::append;
    default:
      fail(ErrorKind::damaged, "cannot read state: {} has an entry of the unknown type {}",
           file_->path, type);
  }
}

bool FileCursor::next_from_later_blocks() {
  while (finder_.separator() <= last_ && finder_.next()) {
    block_.open(buffer_.contents_of(*file_, finder_.extent()), {});
    if (block_.next()) {
      return true;
    }
  }
  return false;
}

}  // namespace cairn::detail
