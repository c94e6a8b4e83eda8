#pragma once

#include <algorithm>
#include <functional>
#include <span>

namespace cairn::detail {

/// Asks the processor for a cache line. The address need not be valid.
inline void prefetch_line(const void* address) {
  __builtin_prefetch(address);
  // Without this, GCC deletes a loop or a function that does nothing but prefetch.
  asm volatile("");
}

/// Visits items that point to places all over memory, and asks for each place a few items ahead.
template <typename Item>
void for_each_prefetched(std::span<Item> items, const auto& place_of, const auto& visit) {
  constexpr std::size_t kAhead = 12;
  for (std::size_t i = 0; i < items.size(); ++i) {
    const auto* place = reinterpret_cast<const char*>(
        std::invoke(place_of, items[std::min(i + kAhead, items.size() - 1)]));
    if (place != nullptr) {
      prefetch_line(place);
      prefetch_line(place + 32);
    }
    visit(items[i]);
  }
}

}  // namespace cairn::detail
