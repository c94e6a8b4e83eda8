#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "cairn/bytes.h"

namespace cairn::detail::flink {

/// The longest name that Cairn accepts. Escaping triples a byte at worst, and Java's limit is
/// 65,535 bytes.
inline constexpr std::size_t kMaxNameBytes = 16384;

/// Java's writeUTF: a 16-bit length, then each UTF-16 unit on its own in modified UTF-8.
void write_utf(std::string_view text, ByteWriter& out);
std::string read_utf(ByteReader& in);

/// Fails with `incompatible` on a version that another Flink could have written, and with
/// `damaged` on any other that is out of range.
void check_version(std::string_view of_what, std::int32_t found, std::int32_t oldest,
                   std::int32_t newest);

/// A 32-bit count, and that many of what `read` takes.
template <typename Read>
auto read_list(ByteReader& in, const Read& read) {
  std::vector<decltype(read(in))> items;
  for (std::size_t left = in.read_count(); left > 0; --left) {
    items.push_back(read(in));
  }
  return items;
}

}  // namespace cairn::detail::flink
