#include "formats/sst/block.h"

#include <lz4.h>
#include <snappy.h>

#include "formats/base/checksum.h"
#include "formats/base/fail.h"
#include "formats/base/key_start.h"

namespace cairn::detail::sst {
namespace {

enum class Compression : std::uint8_t { none = 0, snappy = 1, lz4 = 4 };

/// Neither format can make more than this many bytes out of one.
constexpr std::size_t kGreatestExpansion = 256;

std::uint32_t block_checksum(std::string_view with_compression, ChecksumKind kind) {
  if (kind == ChecksumKind::crc32c) {
    return masked_crc32c(with_compression);
  }
  const auto compression = static_cast<std::uint8_t>(with_compression.back());
  with_compression.remove_suffix(1);
  return static_cast<std::uint32_t>(checksum_of(with_compression)) ^ (compression * 0x6B9083D9U);
}

/// Both formats start with the size of the result.
std::string_view decompress(std::string_view packed, Compression compression, std::string& buffer) {
  ByteReader in(packed);
  const std::uint64_t size = read_varint(in);
  bool done = size / kGreatestExpansion <= packed.size() && size <= LZ4_MAX_INPUT_SIZE;
  if (done && buffer.size() < size) {
    buffer.resize(size);
  }
  if (done && compression == Compression::snappy) {
    done = snappy::RawUncompress(packed.data(), packed.size(), buffer.data());
  } else if (done) {
    done = LZ4_decompress_safe(in.rest().data(), buffer.data(), static_cast<int>(in.rest().size()),
                               static_cast<int>(size)) == static_cast<int>(size);
  }
  if (!done) {
    fail(ErrorKind::damaged, "a block cannot be decompressed");
  }
  return {buffer.data(), size};
}

/// Removes the last `count` bytes from `bytes`, and returns a reader of them.
ByteReader take_end(std::string_view& bytes, std::size_t count) {
  if (count > bytes.size()) {
    fail(ErrorKind::damaged, "a block is too short for its parts");
  }
  bytes.remove_suffix(count);
  return ByteReader({bytes.data() + bytes.size(), count});
}

/// The two parts of a block's contents.
struct BlockParts {
  explicit BlockParts(std::string_view contents) : entries(contents) {
    constexpr std::uint32_t kHasHashIndex = 1U << 31;
    ByteReader end = take_end(entries, 4);
    const std::uint32_t count = read_little_endian32(end);
    if ((count & kHasHashIndex) != 0) {
      take_end(entries, __builtin_bswap16(take_end(entries, 2).read<std::uint16_t>()));
    }
    restarts = take_end(entries, std::size_t{4} * (count & ~kHasHashIndex)).rest();
  }

  [[nodiscard]] std::size_t restart_count() const { return restarts.size() / 4; }

  /// The entries from a restart on.
  [[nodiscard]] ByteReader from_restart(std::size_t restart) const {
    ByteReader offset(restarts.substr(4 * restart));
    ByteReader in(entries);
    in.read_bytes(read_little_endian32(offset));
    return in;
  }

  std::string_view entries;
  std::string_view restarts;
};

}  // namespace

std::uint64_t read_long_varint(ByteReader& in) {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const auto byte = in.read<std::uint8_t>();
    number |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) {
      return number;
    }
  }
  fail(ErrorKind::damaged, "a number in a block has more than 64 bits");
}

std::string_view unpack_block(std::string_view stored, ChecksumKind checksum, std::string& buffer) {
  std::string_view packed = stored;
  ByteReader trailer = take_end(packed, kBlockTrailerBytes);
  const auto compression = static_cast<Compression>(trailer.read<std::uint8_t>());
  if (read_little_endian32(trailer) !=
      block_checksum(stored.substr(0, packed.size() + 1), checksum)) {
    fail(ErrorKind::damaged, "a block does not match its checksum");
  }
  if (compression == Compression::none) {
    return packed;
  }
  if (compression != Compression::snappy && compression != Compression::lz4) {
    fail(ErrorKind::damaged, "a block has the unknown compression {}",
         static_cast<int>(compression));
  }
  return decompress(packed, compression, buffer);
}

void BlockReader::open(std::string_view contents, EntryEncoding encoding, std::string_view from) {
  const BlockParts parts(contents);
  const auto starts_below = [&](std::size_t restart) {
    ByteReader in = parts.from_restart(restart);
    read_varint(in);
    const std::uint64_t key_bytes = read_varint(in);
    if (encoding.has_value_sizes) {
      read_varint(in);
    }
    return compare_keys(in.read_bytes(key_bytes - encoding.key_suffix_bytes), from) < 0;
  };
  std::size_t first = 0;
  for (std::size_t end = from.empty() ? 0 : parts.restart_count(); end - first > 1;) {
    const std::size_t middle = (first + end) / 2;
    (starts_below(middle) ? first : end) = middle;
  }
  encoding_ = encoding;
  in_ = first > 0 ? parts.from_restart(first) : ByteReader(parts.entries);
  full_key_.clear();
}

bool BlockReader::next_in_index(Extent& extent) {
  if (in_.rest().empty()) {
    return false;
  }
  if (encoding_.has_value_sizes) {
    next();
    ByteReader value(value_);
    extent = Extent::read(value);
    return true;
  }
  const std::uint64_t shared = read_varint(in_);
  continue_key(shared, in_.read_bytes(read_varint(in_)));
  if (shared == 0) {
    extent = Extent::read(in_);
  } else {
    // The block follows the previous one. The change in size has its sign in the lowest bit.
    const std::uint64_t change = read_varint(in_);
    extent = {extent.end(), extent.size + ((change >> 1) ^ (0 - (change & 1)))};
  }
  return true;
}

void BlockReader::fail_for_key() {
  fail(ErrorKind::damaged, "a key in a block does not fit the key before it");
}

}  // namespace cairn::detail::sst
