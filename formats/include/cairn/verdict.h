#pragma once

#include <cstdint>

namespace cairn {

/// What a filter decides about a stored value.
enum class Verdict : std::uint8_t { keep, drop, replace };

}  // namespace cairn
