#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace cairn::detail {

/// The hash by which a table finds an address. Its seed is random, so that no input can be made to
/// collide. The table stores no hash beside a small entry, and computes it again to move the entry.
class AddressHash {
 public:
  AddressHash();

  [[gnu::always_inline]] std::uint32_t operator()(std::string_view address) const {
    const std::size_t size = address.size();
    if (size > 33 || size % 8 > 1) {
      return of_any(address);
    }
    // These are the commonest addresses: 8-byte numbers, and the one byte of "no namespace". They
    // are read in the pieces in which they were just written, because a load that spans two stores
    // stalls until all earlier instructions have completed.
    std::uint64_t hash = seed_;
    for (std::size_t i = 0; i + 8 <= size; i += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, address.data() + i, sizeof word);
      hash = mix(hash ^ word);
    }
    const std::uint64_t last = size % 8 == 0 ? 0x100 : static_cast<std::uint8_t>(address.back());
    return static_cast<std::uint32_t>(mix(hash ^ last));
  }

 private:
  static std::uint64_t mix(std::uint64_t bits) {
    const __uint128_t product = __uint128_t{bits} * 0x9E3779B97F4A7C15U;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  }

  [[nodiscard]] std::uint32_t of_any(std::string_view address) const;

  std::uint64_t seed_;
};

/// An address within its key group, with its hash.
struct HashedAddress {
  std::string_view bytes;
  std::uint32_t hash = 0;
};

}  // namespace cairn::detail
