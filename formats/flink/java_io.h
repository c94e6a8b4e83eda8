#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "cairn/bytes.h"

namespace cairn::detail::flink {

/// The longest name that Cairn accepts. Escaping triples a byte at worst, and Java's limit is
/// 65,535 bytes.
inline constexpr std::size_t kMaxNameBytes = 16384;

/// Java's writeUTF: a 16-bit length, then each UTF-16 unit on its own in modified UTF-8.
void write_utf(std::string_view text, ByteWriter& out);
std::string read_utf(ByteReader& in);

}  // namespace cairn::detail::flink
