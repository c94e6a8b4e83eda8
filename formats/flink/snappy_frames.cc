#include "formats/flink/snappy_frames.h"

#include <snappy.h>

#include <cstdint>

#include "cairn/error.h"
#include "formats/base/checksum.h"

namespace cairn::detail::flink {
namespace {

constexpr std::size_t kMaxPlainBytes = 65536;
constexpr std::size_t kHeaderBytes = 4;
constexpr std::size_t kChecksumBytes = 4;
constexpr char kCompressedChunk = 0;
constexpr char kStoredChunk = 1;

void append_little_endian(std::size_t value, std::size_t width, std::string& out) {
  for (std::size_t i = 0; i < width; ++i) {
    out += static_cast<char>(value >> (8 * i));
  }
}

std::uint32_t little_endian(std::string_view bytes) {
  std::uint32_t value = 0;
  for (auto byte = bytes.rbegin(); byte != bytes.rend(); ++byte) {
    value = (value << 8) | static_cast<unsigned char>(*byte);
  }
  return value;
}

/// Appends the plain bytes of a chunk. Returns false if the chunk is malformed.
bool append_plain(char type, std::string_view data, std::string& out) {
  if (type == kStoredChunk) {
    out += data;
    return true;
  }
  std::size_t length = 0;
  if (type != kCompressedChunk ||
      !snappy::GetUncompressedLength(data.data(), data.size(), &length) ||
      length > kMaxPlainBytes) {
    return false;
  }
  out.resize(out.size() + length);
  return snappy::RawUncompress(data.data(), data.size(), out.data() + out.size() - length);
}

}  // namespace

void append_snappy_chunks(std::string_view plain, std::string& out) {
  std::string compressed;
  while (!plain.empty()) {
    const std::string_view piece = plain.substr(0, kMaxPlainBytes);
    plain.remove_prefix(piece.size());
    const bool smaller = snappy::Compress(piece.data(), piece.size(), &compressed) < piece.size();
    const std::string_view data = smaller ? compressed : piece;
    out += smaller ? kCompressedChunk : kStoredChunk;
    append_little_endian(kChecksumBytes + data.size(), kHeaderBytes - 1, out);
    append_little_endian(masked_crc32c(piece), kChecksumBytes, out);
    out += data;
  }
}

bool take_snappy_chunk(std::string_view& framed, std::string& out) {
  if (framed.starts_with(kSnappyStreamMarker)) {
    framed.remove_prefix(kSnappyStreamMarker.size());
    return true;
  }
  if (framed.size() < kHeaderBytes) {
    return false;
  }
  const std::size_t length = little_endian(framed.substr(1, kHeaderBytes - 1));
  if (framed.size() - kHeaderBytes < length) {
    return false;
  }
  const std::string_view body = framed.substr(kHeaderBytes, length);
  const std::size_t start = out.size();
  if (length < kChecksumBytes || !append_plain(framed.front(), body.substr(kChecksumBytes), out) ||
      masked_crc32c(std::string_view(out).substr(start)) !=
          little_endian(body.substr(0, kChecksumBytes))) {
    throw Error(ErrorKind::damaged, "a compressed chunk is damaged");
  }
  framed.remove_prefix(kHeaderBytes + length);
  return true;
}

}  // namespace cairn::detail::flink
