#pragma once

#include <cstddef>
#include <string>

namespace cairn::detail {

inline constexpr std::size_t kUniqueIdLength = 32;

/// 128 random bits in hex.
std::string unique_id();

}  // namespace cairn::detail
