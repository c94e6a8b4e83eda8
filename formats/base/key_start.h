#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <span>

#include "cairn/bytes.h"

namespace cairn::detail {

/// Compares for equality. For the usual short keys this is quicker than a call to memcmp, because
/// it reads whole words where they were probably just written as whole words.
[[gnu::always_inline]] inline bool same_bytes(std::string_view a, std::string_view b) {
  const std::size_t size = a.size();
  if (size != b.size() || size > 32 || size % 8 > 1) {
    return a == b;
  }
  for (std::size_t i = 0; i + 8 <= size; i += 8) {
    if (std::memcmp(a.data() + i, b.data() + i, 8) != 0) {
      return false;
    }
  }
  return size % 8 == 0 || a.back() == b.back();
}

/// The first 16 bytes of a key as numbers. If two starts differ, their order is that of the keys.
struct KeyStart {
  explicit KeyStart(std::string_view key) {
    std::array<std::uint64_t, 2> words{};
    if (key.size() >= sizeof words) {
      std::memcpy(words.data(), key.data(), sizeof words);
    } else if (key.size() >= sizeof high) {
      // The last eight bytes, without those that the first word has.
      std::memcpy(words.data(), key.data(), sizeof high);
      std::memcpy(&words[1], key.data() + key.size() - sizeof low, sizeof low);
      words[1] = big_endian(big_endian(words[1]) << 8 << (8 * (sizeof words - 1 - key.size())));
    } else {
      key.copy(reinterpret_cast<char*>(words.data()), key.size());
    }
    high = big_endian(words[0]);
    low = big_endian(words[1]);
  }

  friend bool operator==(const KeyStart&, const KeyStart&) = default;
  friend bool operator<(const KeyStart& a, const KeyStart& b) {
    // Without branches, which a search could not predict.
    return (static_cast<int>(a.high < b.high) |
            (static_cast<int>(a.high == b.high) & static_cast<int>(a.low < b.low))) != 0;
  }

  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

/// Compares as `std::string_view::compare` does. Keys that differ within their first 16 bytes need
/// no call to memcmp.
[[gnu::always_inline]] inline int compare_keys(std::string_view a, std::string_view b) {
  constexpr std::size_t kWordBytes = sizeof(std::uint64_t);
  if (const std::size_t common = std::min(a.size(), b.size()); common >= kWordBytes) {
    for (const std::size_t offset : {std::size_t{0}, std::min(common - kWordBytes, kWordBytes)}) {
      const auto word_of_a = ByteReader({a.data() + offset, kWordBytes}).read<std::uint64_t>();
      const auto word_of_b = ByteReader({b.data() + offset, kWordBytes}).read<std::uint64_t>();
      if (word_of_a != word_of_b) {
        return word_of_a < word_of_b ? -1 : 1;
      }
    }
  }
  return a.compare(b);
}

/// Returns how many of the positions below `count` satisfy `holds`. They must be the first ones.
/// Unlike std::partition_point, this search has no branch that depends on the data.
[[gnu::always_inline]] inline std::size_t partition_point(std::size_t count, const auto& holds) {
  std::size_t first = 0;
  for (std::size_t left = count; left > 1; left -= left / 2) {
    first += left / 2 * static_cast<std::size_t>(holds(first + (left / 2)));
  }
  return first + static_cast<std::size_t>(count > 0 && holds(first));
}

/// Returns how many of some sorted keys are below `key`, given their starts. `key_at(i)` is called
/// only where the starts are equal.
inline std::size_t count_below(std::span<const KeyStart> starts, std::string_view key,
                               const auto& key_at) {
  const KeyStart start(key);
  return partition_point(starts.size(), [&](std::size_t i) {
    return starts[i] == start ? key_at(i) < key : starts[i] < start;
  });
}

}  // namespace cairn::detail
