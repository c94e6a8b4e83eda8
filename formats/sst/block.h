#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "cairn/bytes.h"

// The blocks of RocksDB's SST files, in versions 2 to 5 of its block-based table format.
//
//  stored block = contents, perhaps compressed; the compression's number; a checksum of both
//  contents     = entry*, the offset of each restart, [hash index], the number of restarts
//  entry        = bytes shared with the previous key, bytes not shared, size of the value,
//                 the rest of the key, the value
//
// A restart is an entry that shares nothing, so that a search can begin there. Anything that does
// not fit this layout is a `damaged` error.

namespace cairn::detail::sst {

/// The compression's number and the checksum.
inline constexpr std::size_t kBlockTrailerBytes = 5;

/// The checksums that Flink's and Cairn's files have, with RocksDB's numbers.
enum class ChecksumKind : std::uint8_t { crc32c = 1, xxh3 = 4 };

/// Reads an integer that is stored with seven bits in each byte, the lowest bits first.
std::uint64_t read_long_varint(ByteReader& in);

inline std::uint64_t read_varint(ByteReader& in) {
  const bool is_one_byte = !in.rest().empty() && static_cast<std::uint8_t>(in.rest()[0]) < 0x80;
  return is_one_byte ? in.read<std::uint8_t>() : read_long_varint(in);
}

inline std::uint32_t read_little_endian32(ByteReader& in) {
  return __builtin_bswap32(in.read<std::uint32_t>());
}

/// Checks a stored block, and returns its contents, which point into `stored` or into `buffer`.
std::string_view unpack_block(std::string_view stored, ChecksumKind checksum, std::string& buffer);

/// RocksDB ends each key of a data block with its kind and its sequence number.
inline constexpr std::size_t kKeySuffixBytes = 8;

/// A stored block's place in its file, including its trailer.
struct Extent {
  static Extent read(ByteReader& in) {
    const std::uint64_t offset = read_varint(in);
    return {offset, read_varint(in) + kBlockTrailerBytes};
  }

  [[nodiscard]] std::uint64_t end() const { return offset + size; }
  friend bool operator==(const Extent&, const Extent&) = default;

  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// How the entries of a block are written. The defaults are those of a data block.
struct EntryEncoding {
  std::size_t key_suffix_bytes = kKeySuffixBytes;

  /// An index block may leave out the sizes of its values. An entry that shares bytes of its key
  /// then has only the change in its block's size.
  bool has_value_sizes = true;
};

/// Steps through the entries of a block, whose contents must not move meanwhile.
class BlockReader {
 public:
  /// Moves to just before an entry from which `next` reaches all keys that are not below `from`.
  void open(std::string_view contents, EntryEncoding encoding, std::string_view from = {});

  // These two move to the next entry, and return false if there is none.

  /// For a block that has the sizes of its values.
  bool next() {
    if (in_.rest().empty()) {
      return false;
    }
    const std::uint64_t shared = read_varint(in_);
    const std::uint64_t not_shared = read_varint(in_);
    const std::uint64_t value_bytes = read_varint(in_);
    continue_key(shared, in_.read_bytes(not_shared));
    value_ = in_.read_bytes(value_bytes);
    return true;
  }

  /// For an index block. `extent` must be that of the previous entry, if there was one.
  bool next_in_index(Extent& extent);

  [[nodiscard]] std::string_view key() const {
    return {full_key_.view().data(), full_key_.size() - encoding_.key_suffix_bytes};
  }
  [[nodiscard]] std::string_view key_suffix() const {
    return full_key_.view().substr(key().size());
  }
  [[nodiscard]] std::string_view value() const { return value_; }

 private:
  void continue_key(std::size_t shared, std::string_view rest) {
    if (shared > full_key_.size() || shared + rest.size() < encoding_.key_suffix_bytes)
        [[unlikely]] {
      fail_for_key();
    }
    full_key_.truncate(shared);
    full_key_.write_bytes(rest);
  }
  [[noreturn]] static void fail_for_key();

  EntryEncoding encoding_;
  ByteReader in_{""};
  ByteWriter full_key_;
  std::string_view value_;
};

}  // namespace cairn::detail::sst
