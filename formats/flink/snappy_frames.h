#pragma once

#include <string>
#include <string_view>

// Snappy's framing format, which the Snappy library itself does not implement.

namespace cairn::detail::flink {

/// What every framed stream starts with.
inline constexpr std::string_view kSnappyStreamMarker{"\xFF\x06\x00\x00sNaPpY", 10};

/// Appends `plain` as chunks.
void append_snappy_chunks(std::string_view plain, std::string& out);

/// Takes one chunk from the front of `framed` and appends its plain bytes. Returns false, and
/// takes nothing, if the chunk is not all there.
bool take_snappy_chunk(std::string_view& framed, std::string& out);

}  // namespace cairn::detail::flink
