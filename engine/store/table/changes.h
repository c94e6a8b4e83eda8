#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "engine/store/table/record.h"
#include "formats/entry_layout.h"

// Turns a frozen generation into writes.

namespace cairn::detail {

struct Change {
  enum class Kind : std::uint8_t { put, append, erase };

  Kind kind = Kind::put;
  std::string_view key = {};
  std::string_view value = {};
};

/// Whether the changes in these records come to more than `bytes`.
bool changes_exceed(std::span<Record* const> written, std::size_t bytes);

/// Visits the changes in one state's written records, in the order of their stored keys. No key
/// comes twice.
void for_each_change(std::span<Record* const> written, GroupPrefix prefix,
                     const std::function<void(const Change&)>& visit);

}  // namespace cairn::detail
