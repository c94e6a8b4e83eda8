#include "formats/sst/file_layout.h"

#include <map>
#include <string>

// The footer leads to the index, and to a directory of the other blocks, one of which holds the
// file's properties.

namespace cairn::detail::sst {
namespace {

using NamedValues = std::map<std::string, std::string, std::less<>>;

constexpr std::size_t kSstFooterBytes = 53;
constexpr std::size_t kFooterExtentsBytes = 40;
constexpr std::string_view kSstMagic = "\xF7\xCF\xF4\x85\xB7\x41\xE2\x88";

enum class IndexKind : std::uint8_t { one_block = 0, partitioned = 2 };

NamedValues named_values_in(std::string_view stored_block, ChecksumKind checksum) {
  NamedValues values;
  std::string buffer;
  BlockReader entry;
  entry.open(unpack_block(stored_block, checksum, buffer), {.key_suffix_bytes = 0});
  while (entry.next()) {
    values.emplace(entry.key(), entry.value());
  }
  return values;
}

/// A property that is a number, or 0 if it is absent. The kind of index is stored in four bytes,
/// but reads the same.
std::uint64_t number_in(const NamedValues& properties, std::string_view name) {
  const auto found = properties.find(name);
  if (found == properties.end()) {
    return 0;
  }
  ByteReader in(found->second);
  return read_varint(in);
}

}  // namespace

std::optional<FileLayout> FileLayout::read(std::uint64_t file_bytes, const ReadBytes& read_bytes) {
  if (file_bytes < kSstFooterBytes) {
    return std::nullopt;
  }
  FileLayout layout;
  ByteReader footer(read_bytes({file_bytes - kSstFooterBytes, kSstFooterBytes}));
  layout.checksum = static_cast<ChecksumKind>(footer.read<std::uint8_t>());
  ByteReader extents(footer.read_bytes(kFooterExtentsBytes));
  const std::uint32_t version = read_little_endian32(footer);
  if (footer.rest() != kSstMagic || version < 2 || version > 5 ||
      (layout.checksum != ChecksumKind::xxh3 && layout.checksum != ChecksumKind::crc32c)) {
    return std::nullopt;
  }
  const Extent directory_extent = Extent::read(extents);
  layout.top_index = Extent::read(extents);

  NamedValues directory = named_values_in(read_bytes(directory_extent), layout.checksum);
  ByteReader properties_extent(directory["rocksdb.properties"]);
  NamedValues properties =
      named_values_in(read_bytes(Extent::read(properties_extent)), layout.checksum);
  const std::string& compression = properties["rocksdb.compression"];
  const auto kind =
      static_cast<IndexKind>(number_in(properties, "rocksdb.block.based.table.index.type"));
  if (directory.contains("rocksdb.compression_dict") || directory.contains("rocksdb.range_del") ||
      (compression != "LZ4" && compression != "Snappy" && compression != "NoCompression") ||
      (kind != IndexKind::one_block && kind != IndexKind::partitioned)) {
    return std::nullopt;
  }
  layout.is_partitioned = kind == IndexKind::partitioned;
  layout.index_encoding = {
      number_in(properties, "rocksdb.index.key.is.user.key") != 0 ? 0 : kKeySuffixBytes,
      number_in(properties, "rocksdb.index.value.is.delta.encoded") == 0};
  layout.entry_count = number_in(properties, "rocksdb.num.entries");
  layout.data_block_count = number_in(properties, "rocksdb.num.data.blocks");
  return layout;
}

}  // namespace cairn::detail::sst
