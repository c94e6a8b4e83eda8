#pragma once

#include <array>
#include <compare>

#include "cairn/bytes.h"

namespace cairn::detail {

/// The first 16 bytes of a key as numbers. Where two differ, they are in the order of their keys.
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
    return a.high != b.high ? a.high < b.high : a.low < b.low;
  }

  std::uint64_t high = 0;
  std::uint64_t low = 0;
};

}  // namespace cairn::detail
